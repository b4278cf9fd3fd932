package io.walfeed.log;

import io.walfeed.protocol.LogPosition;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The bytes that were just written to a region's WAL file, so that readers at the tail need not
 * read them back. All of the region's queues share it. Any chunk may be dropped, since the file has
 * the same bytes.
 */
public final class PendingWindow {
  private static final int CHUNK_OVERHEAD_BYTES = 128;
  private static final long MAX_AGE_MS = 1000;

  /** Whole entries from that offset on. The array is never modified. */
  public record PendingBytes(long file, long offset, byte[] bytes, long writtenMs) {
    public boolean covers(long inFile, long wanted) {
      return inFile == file && wanted >= offset && wanted < offset + bytes.length;
    }
  }

  /** The node's memory for all windows, divided evenly among the regions that wrote lately. */
  public static final class NodeLimit {
    private final long limitBytes;
    private final AtomicLong used = new AtomicLong();
    private final AtomicInteger regions = new AtomicInteger();

    public NodeLimit(long limitBytes) {
      this.limitBytes = limitBytes;
    }

    public long usedBytes() {
      return used.get();
    }

    private boolean take(long cost) {
      return used.getAndUpdate(now -> now + cost > limitBytes ? now : now + cost) + cost
          <= limitBytes;
    }
  }

  private final NodeLimit limit;
  private final ConcurrentSkipListMap<LogPosition, PendingBytes> chunks =
      new ConcurrentSkipListMap<>();
  private volatile @Nullable PendingBytes oldest;
  private long bytes;
  private boolean claimsShare;
  private long lastOfferMs;

  PendingWindow(NodeLimit limit) {
    this.limit = limit;
  }

  public @Nullable PendingBytes find(long file, long offset) {
    PendingBytes first = oldest;
    if (first == null || file < first.file || (file == first.file && offset < first.offset)) {
      return null;
    }
    Map.Entry<LogPosition, PendingBytes> found = chunks.floorEntry(LogPosition.at(file, offset));
    return found != null && found.getValue().covers(file, offset) ? found.getValue() : null;
  }

  /** Copies the entries if there is room, dropping older ones to make it. */
  synchronized void offer(long file, long offset, ByteBuffer entries, long nowMs) {
    // Claim a share even if there is no room, so that the regions that fill the limit shrink.
    claimShare(true);
    lastOfferMs = nowMs;
    long cost = entries.remaining() + (long) CHUNK_OVERHEAD_BYTES;
    long share = limit.limitBytes / limit.regions.get();
    while (bytes > (cost > share ? share : share - cost)) {
      dropOldest();
    }
    if (cost <= share && limit.take(cost)) {
      byte[] copy = new byte[entries.remaining()];
      entries.duplicate().get(copy);
      chunks.put(LogPosition.at(file, offset), new PendingBytes(file, offset, copy, nowMs));
      sizeChanged(cost);
    }
  }

  public synchronized void expire(long nowMs) {
    for (PendingBytes first = oldest; first != null; first = oldest) {
      if (nowMs - first.writtenMs < MAX_AGE_MS) {
        return;
      }
      dropOldest();
    }
    claimShare(claimsShare && nowMs - lastOfferMs < MAX_AGE_MS);
  }

  private void claimShare(boolean claims) {
    if (claims != claimsShare) {
      claimsShare = claims;
      limit.regions.addAndGet(claims ? 1 : -1);
    }
  }

  private void dropOldest() {
    long cost = chunks.pollFirstEntry().getValue().bytes.length + (long) CHUNK_OVERHEAD_BYTES;
    limit.used.addAndGet(-cost);
    sizeChanged(-cost);
  }

  private void sizeChanged(long cost) {
    bytes += cost;
    oldest = chunks.isEmpty() ? null : chunks.firstEntry().getValue();
  }
}
