package io.walfeed.endpoint.walfeed;

import com.github.luben.zstd.Zstd;
import io.walfeed.io.BufferPool;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.transcode.EncodedBatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Compresses a batch that is about to be sent, within its own array. */
public final class BatchCompressor {
  private static final Logger LOG = LoggerFactory.getLogger(BatchCompressor.class);

  /** Higher levels gain little on readings, and take much more of the DataNode's time. */
  private static final int LEVEL = 1;

  /** A smaller batch fits in one packet anyway. */
  private static final int SMALLEST_BYTES = 1024;

  /** Only one very large row exceeds this. A second array for it would strain the budget. */
  private static final int LARGEST_BYTES = 4 << 20;

  private final BufferPool pool;
  private volatile boolean unavailable;

  public BatchCompressor(BufferPool pool) {
    this.pool = pool;
  }

  /** Returns the batch's new length. If that is the old one, the batch is as it was. */
  int compress(EncodedBatch batch, MemoryBudget.Account memory) {
    int length = batch.length();
    if (unavailable || length < SMALLEST_BYTES || length > LARGEST_BYTES) {
      return length;
    }
    try {
      return compressThrough(pool.take((int) Zstd.compressBound(length)), batch, memory);
    } catch (LinkageError e) {
      // It unpacks its native code into the temporary folder, from which that may not be run.
      unavailable = true;
      LOG.warn(
          "Walfeed: cannot load Zstandard, so batches are sent uncompressed: {}", e.toString());
      return length;
    }
  }

  private int compressThrough(byte[] scratch, EncodedBatch batch, MemoryBudget.Account memory) {
    memory.adjust(scratch.length);
    try {
      long compressed =
          Zstd.compressByteArray(
              scratch, 0, scratch.length, batch.bytes(), batch.start(), batch.length(), LEVEL);
      if (compressed >= batch.length()) {
        return batch.length();
      }
      System.arraycopy(scratch, 0, batch.bytes(), batch.start(), (int) compressed);
      return (int) compressed;
    } finally {
      memory.adjust(-scratch.length);
      pool.give(scratch);
    }
  }
}
