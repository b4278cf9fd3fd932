package io.walfeed.queue;

import io.walfeed.protocol.LogPosition;
import io.walfeed.transcode.EncodedBatch;

/**
 * What the topic selects in {@code [from, to)}, which may be nothing.
 *
 * @param payloadEnd nothing is selected from here on, so a commit need not go further
 */
record EncodedRange(
    LogPosition from, LogPosition payloadEnd, LogPosition to, EncodedBatch payload) {}
