/**
 * The replay's own tables in schema {@code _walfeed}: their format, their rows, and the locks that
 * give them one owner. Not an API.
 */
@NullMarked
package io.walfeed.replay.state;

import org.jspecify.annotations.NullMarked;
