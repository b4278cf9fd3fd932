package io.walfeed.queue;

import com.google.common.collect.RangeSet;
import io.walfeed.io.BufferPool;
import io.walfeed.log.RegionLog;
import io.walfeed.protocol.LogPosition;
import io.walfeed.topic.Topic;
import io.walfeed.transcode.EncodedBatch;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Lets groups that read the same range of a topic use one batch. A batch is known here only while a
 * queue or a reply holds it, and each of those counts it in full, so this adds nothing to the
 * budget.
 *
 * <p>Every batch's array goes back to the pool through this class. Nobody changes a batch's
 * payload, and only one reply at a time writes its framing around it.
 */
public final class SharedBatches {
  /** A smaller batch is made as quickly as it is found. */
  static final int SMALLEST_BYTES = 32 << 10;

  /** All that a batch's bytes depend on, apart from where it ends. */
  record BatchKey(
      RegionLog log,
      int origin,
      RangeSet<LogPosition> skipped,
      Topic topic,
      BatchSpec spec,
      int tailRoom,
      LogPosition from) {}

  private static final class Holders {
    final BatchKey key;
    final EncodedRange range;
    int count = 1;
    boolean framed;

    Holders(BatchKey key, EncodedRange range) {
      this.key = key;
      this.range = range;
    }
  }

  private final BufferPool pool;
  private final Map<BatchKey, Holders> byKey = new HashMap<>();
  private final IdentityHashMap<byte[], Holders> byArray = new IdentityHashMap<>();

  public SharedBatches(BufferPool pool) {
    this.pool = pool;
  }

  /**
   * A batch that another queue holds, and that ends by {@code until}. The caller now holds it too.
   */
  synchronized @Nullable EncodedRange find(BatchKey key, @Nullable LogPosition until) {
    Holders holders = byKey.get(key);
    if (holders == null || (until != null && until.isBefore(holders.range.to()))) {
      return null;
    }
    holders.count++;
    return holders.range;
  }

  /**
   * Offers a new batch to others. If one of them has made it meanwhile, the caller gets that one
   * instead, so that both go on from the same position.
   */
  EncodedRange share(BatchKey key, @Nullable LogPosition until, EncodedRange made) {
    if (made.payload().length() < SMALLEST_BYTES) {
      return made;
    }
    synchronized (this) {
      EncodedRange earlier = find(key, until);
      if (earlier != null) {
        pool.give(made.payload().bytes());
        return earlier;
      }
      Holders holders = new Holders(key, made);
      if (byKey.putIfAbsent(key, holders) == null) {
        byArray.put(made.payload().bytes(), holders);
      }
      return made;
    }
  }

  /**
   * The batch for a reply that writes its framing around it: a copy, if another reply is doing so.
   */
  EncodedBatch forFraming(EncodedBatch batch) {
    synchronized (this) {
      Holders holders = byArray.get(batch.bytes());
      if (holders == null) {
        return batch;
      }
      if (!holders.framed) {
        holders.framed = true;
        return batch;
      }
    }
    try {
      byte[] copy = pool.take(batch.bytes().length);
      System.arraycopy(batch.bytes(), batch.start(), copy, batch.start(), batch.length());
      return new EncodedBatch(copy, batch.start(), batch.end(), batch.items(), batch.tables());
    } finally {
      drop(batch.bytes());
    }
  }

  /** A queue lets go of a batch that it has not delivered. */
  synchronized void drop(byte[] array) {
    Holders holders = byArray.get(array);
    if (holders == null) {
      pool.give(array);
    } else if (--holders.count == 0) {
      byArray.remove(array);
      byKey.remove(holders.key);
      pool.give(array);
    }
  }

  /** A reply lets go of a batch. */
  public synchronized void sent(byte[] array) {
    Holders holders = byArray.get(array);
    if (holders != null) {
      holders.framed = false;
    }
    drop(array);
  }
}
