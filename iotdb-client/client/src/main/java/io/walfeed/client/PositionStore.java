package io.walfeed.client;

import java.util.Collection;
import java.util.Map;

/**
 * A program's own store, which keeps each stream's position in the same transaction as the data.
 * See {@link WalfeedConsumer#subscribe(String, PositionStore)}.
 */
public interface PositionStore {
  /**
   * Shuts out the earlier readers of these streams. Once this returns, the store must ignore the
   * changes and positions of each stream whose {@link Position#epoch} is below its token. It must
   * keep the highest token that it has been given, since calls may come out of order.
   */
  void fence(Map<RegionStream, Long> tokens);

  /** The stored position of every stream that has one, whichever member stored it. */
  Collection<Position> positions();
}
