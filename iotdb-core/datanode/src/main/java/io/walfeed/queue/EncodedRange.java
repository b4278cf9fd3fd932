package io.walfeed.queue;

import io.walfeed.protocol.LogPosition;
import io.walfeed.transcode.Payload;

/** What the topic selects in {@code [from, to)}, which may be nothing. */
record EncodedRange(LogPosition from, LogPosition to, Payload payload) {}
