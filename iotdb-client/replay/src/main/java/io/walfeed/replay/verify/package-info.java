/** Compares every point in IoTDB with the target, and changes neither. Not an API. */
@NullMarked
package io.walfeed.replay.verify;

import org.jspecify.annotations.NullMarked;
