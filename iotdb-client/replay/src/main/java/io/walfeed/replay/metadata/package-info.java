/** Mirrors IoTDB's metadata in the target, and previews the tables that it calls for. */
@NullMarked
package io.walfeed.replay.metadata;

import org.jspecify.annotations.NullMarked;
