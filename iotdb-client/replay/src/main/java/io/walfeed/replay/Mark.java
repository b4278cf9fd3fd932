package io.walfeed.replay;

import io.walfeed.protocol.LogPosition;

/**
 * The progress in one stream.
 *
 * @param position all before it is applied
 * @param epoch the group's, when the replay last agreed with it
 * @param arrivalMs the latest among the changes applied
 */
record Mark(LogPosition position, long epoch, long arrivalMs) {}
