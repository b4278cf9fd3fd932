package io.walfeed.log;

import io.walfeed.protocol.LogPosition;

/**
 * Where the retained part of a log starts.
 *
 * @param beginning the first position that can be read
 * @param completeFrom a reader at or after this has missed nothing. It is the end of the last
 *     evicted change, so no change lies between it and the beginning.
 * @param completeSinceMs all that arrived from then on is retained
 */
record RetainedStart(LogPosition beginning, LogPosition completeFrom, long completeSinceMs) {}
