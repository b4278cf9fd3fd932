package io.walfeed.queue;

import io.walfeed.io.BufferPool;
import java.time.InstantSource;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.ToIntBiFunction;
import java.util.function.ToIntFunction;

/**
 * What all queues of a DataNode share.
 *
 * @param clock a monotonic one
 * @param deliveryIds never gives the same number twice
 * @param rewinds counts how often a queue has gone back: a seek, or a requeue. Apart from a new
 *     tail, only that can end a quiet period.
 */
public record QueueContext(
    InstantSource clock,
    BufferPool pool,
    LongSupplier deliveryIds,
    FramingRoom framingRoom,
    QueueLimits limits,
    SharedBatches batches,
    AtomicLong rewinds) {
  public QueueContext(
      InstantSource clock,
      BufferPool pool,
      LongSupplier deliveryIds,
      FramingRoom framingRoom,
      QueueLimits limits) {
    this(clock, pool, deliveryIds, framingRoom, limits, new SharedBatches(pool), new AtomicLong());
  }

  /**
   * The bytes to leave free around a batch of tablets, so that it can be framed without a copy.
   *
   * @param before by the database
   * @param after by the topic and the group
   */
  public record FramingRoom(ToIntFunction<String> before, ToIntBiFunction<String, String> after) {}

  /** The settings that queues obey. */
  public record QueueLimits(
      int batchTablets,
      int batchEntries,
      long batchDelayMs,
      long ackTimeoutMs,
      long inFlightBytes) {}
}
