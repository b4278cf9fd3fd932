package io.walfeed.client;

import java.util.Set;

/**
 * Hears of the streams that a consumer gains and loses. It is called from within {@link
 * WalfeedConsumer#poll}, on that thread, and may use the consumer for anything but polling. What it
 * throws, the poll throws; the streams count as reported all the same.
 */
public interface StreamListener {
  /** The consumer reads these streams from now on. None of their changes has been returned yet. */
  default void onAssigned(Set<RegionStream> streams) {}

  /**
   * The consumer no longer reads these streams: they have gone to another member, or have ended.
   * That member does not wait for this call, and may already be reading them. It is not called for
   * {@link WalfeedConsumer#unassign} or on closing.
   *
   * <p>If a retired DataNode returns, its streams are assigned again. One that was given to {@link
   * WalfeedConsumer#assign} goes on where it was, unless it has been unassigned.
   */
  default void onRevoked(Set<RegionStream> streams) {}
}
