/**
 * Reads a range from IoTDB by query into the target, where the feed does not describe it: when that
 * happens, and what it may erase. Not an API.
 */
@NullMarked
package io.walfeed.replay.backfill;

import org.jspecify.annotations.NullMarked;
