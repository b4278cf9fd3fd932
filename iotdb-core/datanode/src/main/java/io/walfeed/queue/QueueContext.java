package io.walfeed.queue;

import io.walfeed.io.BufferPool;
import java.time.InstantSource;
import java.util.function.LongSupplier;

/**
 * What all queues of a node have in common.
 *
 * @param clock is monotonic
 * @param deliveryIds never gives the same number twice
 */
public record QueueContext(
    InstantSource clock, BufferPool pool, LongSupplier deliveryIds, Limits limits) {
  /** The settings that queues obey. */
  public record Limits(
      int batchTablets,
      int batchEntries,
      long batchDelayMs,
      long ackTimeoutMs,
      long inFlightBytes) {}
}
