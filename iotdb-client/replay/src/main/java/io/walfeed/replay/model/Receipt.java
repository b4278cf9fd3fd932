package io.walfeed.replay.model;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;

/**
 * Proof that a transaction applied {@code [first, next)} of a stream to some buckets of a table.
 * Since a bucket is applied in order, it also proves all that came before for those buckets,
 * however that was batched. {@code arrivalMs} is the latest arrival time among its changes.
 */
public record Receipt(TableId table, long buckets, Position first, Position next, long arrivalMs) {
  public RegionStream stream() {
    return first.stream();
  }
}
