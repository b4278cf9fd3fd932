package io.walfeed.transcode;

/**
 * When a batch is full.
 *
 * @param maxBytes bounds the payload, without its framing. Only a batch of one row, or of one
 *     change, can be larger.
 * @param maxTablets bounds the number of tablets or changes
 */
public record BatchLimits(int maxBytes, int maxTablets) {
  public BatchLimits {
    if (maxBytes < 1 || maxTablets < 1) {
      throw new IllegalArgumentException(
          "batch limits must be positive: " + maxBytes + " bytes, " + maxTablets + " tablets");
    }
  }
}
