package io.walfeed.client;

import java.time.Instant;

/**
 * How far a consumer has got in one of its streams.
 *
 * @param position see {@link WalfeedConsumer#positions}
 * @param caughtUp polls have returned all that the DataNode had when it last answered. It is false
 *     while that DataNode is down.
 * @param watermark no change that is still to be returned arrived before this, by the DataNode's
 *     clock. It moves on in an idle stream too, every few seconds at least.
 */
public record StreamStatus(Position position, boolean caughtUp, Instant watermark) {}
