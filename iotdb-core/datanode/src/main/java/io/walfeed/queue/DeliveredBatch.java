package io.walfeed.queue;

import io.walfeed.protocol.LogPosition;
import io.walfeed.transcode.EncodedBatch;

/**
 * A batch on its way to a member, who now owns the payload.
 *
 * @param id new for each delivery, also of the same range
 */
public record DeliveredBatch(
    long id, long epoch, LogPosition from, LogPosition to, EncodedBatch payload) {}
