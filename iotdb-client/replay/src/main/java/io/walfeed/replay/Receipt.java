package io.walfeed.replay;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;

/**
 * Proof that a transaction applied {@code [first, next)} of a stream to some buckets of a table.
 * Since a bucket is applied in order, it also proves all that came before for those buckets,
 * however that was batched.
 *
 * @param arrivalMs the latest among its changes
 */
record Receipt(
    StreamId stream,
    TableId table,
    long buckets,
    LogPosition first,
    LogPosition next,
    long arrivalMs) {}
