package io.walfeed.queue;

import io.walfeed.protocol.LogPosition;
import io.walfeed.transcode.EncodedBatch;

/**
 * A batch on its way to a member, whose reply must pass its array to {@link SharedBatches#sent}.
 *
 * @param id new for each delivery, also of the same range
 */
public record DeliveredBatch(
    long id, long epoch, LogPosition from, LogPosition to, EncodedBatch payload) {
  DeliveredBatch with(EncodedBatch samePayload) {
    return new DeliveredBatch(id, epoch, from, to, samePayload);
  }
}
