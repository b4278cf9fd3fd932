/**
 * The target's tables: their names and columns, how they are created and extended, and whether they
 * can still hold the rows. Not an API.
 */
@NullMarked
package io.walfeed.replay.schema;

import org.jspecify.annotations.NullMarked;
