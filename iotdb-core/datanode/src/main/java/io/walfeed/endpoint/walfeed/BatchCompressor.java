package io.walfeed.endpoint.walfeed;

import com.github.luben.zstd.Zstd;
import io.walfeed.endpoint.ReplyMemory;
import io.walfeed.io.BufferPool;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.transcode.EncodedBatch;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Compresses a batch that is about to be sent. Other groups may hold it, so it stays as it is. */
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

  /** The compressed bytes, which the reply then holds, or null if the batch goes as it is. */
  @Nullable ByteBuffer compress(
      EncodedBatch batch, MemoryBudget.Account memory, ReplyMemory reply) {
    int length = batch.length();
    if (unavailable || length < SMALLEST_BYTES || length > LARGEST_BYTES) {
      return null;
    }
    try {
      return compressThrough(pool.take((int) Zstd.compressBound(length)), batch, memory, reply);
    } catch (LinkageError e) {
      // It unpacks its native code into the temporary folder, from which that may not be run.
      unavailable = true;
      LOG.warn(
          "Walfeed: cannot load Zstandard, so batches are sent uncompressed: {}", e.toString());
      return null;
    }
  }

  private @Nullable ByteBuffer compressThrough(
      byte[] scratch, EncodedBatch batch, MemoryBudget.Account memory, ReplyMemory reply) {
    memory.adjust(scratch.length);
    try {
      int length =
          (int)
              Zstd.compressByteArray(
                  scratch, 0, scratch.length, batch.bytes(), batch.start(), batch.length(), LEVEL);
      if (length >= batch.length()) {
        return null;
      }
      byte[] compressed = pool.take(length);
      System.arraycopy(scratch, 0, compressed, 0, length);
      reply.replaceBatch(batch.bytes(), compressed);
      return ByteBuffer.wrap(compressed, 0, length).slice();
    } finally {
      memory.adjust(-scratch.length);
      pool.give(scratch);
    }
  }
}
