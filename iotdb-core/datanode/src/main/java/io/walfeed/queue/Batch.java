package io.walfeed.queue;

import io.walfeed.protocol.LogPosition;
import io.walfeed.wire.Payload;

/** What the topic selects in {@code [from, to)}, which may be nothing. */
record Batch(LogPosition from, LogPosition to, Payload payload) {}
