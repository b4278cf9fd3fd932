package io.walfeed.queue;

import io.walfeed.protocol.LogPosition;
import io.walfeed.transcode.EncodedBatch;

/** What the topic selects in {@code [from, to)}, which may be nothing. */
record EncodedRange(LogPosition from, LogPosition to, EncodedBatch payload) {}
