package io.walfeed.log;

import io.walfeed.wal.WalTail;
import io.walfeed.wal.format.EntryGrammar;
import java.nio.ByteBuffer;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the origin of each entry from IoTDB's writers to the WAL file. IoTDB queues a region's
 * entries under one lock, so they reach the file in the order in which they were accepted.
 *
 * <p>Its monitor is never held during I/O.
 */
public final class OriginTracker {
  private static final Logger LOG = LoggerFactory.getLogger(OriginTracker.class);

  /**
   * How far this DataNode's own writes have got.
   *
   * @param lastIndex no write with a higher index has been sent to a replica in this run
   * @param writtenIndex every write up to this index is in the log
   * @param firstWriteMs when this run's first write began, by the monotonic clock
   */
  public record LocalWrites(long lastIndex, long writtenIndex, @Nullable Long firstWriteMs) {}

  private final InstantSource monotonic;

  /** One for each entry that is accepted and not yet written. */
  private final ArrayDeque<WriteOrigin> buffered = new ArrayDeque<>();

  private final Set<Integer> replicatingNodes = ConcurrentHashMap.newKeySet();
  private int lastNode = WriteOrigin.LOCAL;
  private boolean outOfStep;

  // IoTDB carries out a region's local writes one at a time.
  private volatile long lastIndex;
  private volatile boolean lastFailed;
  private volatile @Nullable Long firstWriteMs;

  OriginTracker(long lastIndex, InstantSource monotonic) {
    this.lastIndex = lastIndex;
    this.monotonic = monotonic;
  }

  public WriteOrigin localWriteBegins(long index) {
    if (firstWriteMs == null) {
      firstWriteMs = monotonic.millis();
    }
    return new WriteOrigin(WriteOrigin.LOCAL, index, lastFailed);
  }

  /** IoTDB replicates only a write that succeeds, and gives the index of another to the next. */
  public void localWriteEnded(WriteOrigin write, boolean succeeded) {
    if (lastFailed == succeeded) {
      lastFailed = !succeeded;
    }
    if (succeeded) {
      lastIndex = write.index();
    }
  }

  public synchronized LocalWrites localWrites() {
    long last = lastIndex;
    long written = last;
    for (WriteOrigin write : buffered) {
      if (write.node() == WriteOrigin.LOCAL && write.index() != WriteOrigin.NO_INDEX) {
        written = Math.min(last, write.index() - 1);
        break;
      }
    }
    return new LocalWrites(last, outOfStep ? 0 : written, firstWriteMs);
  }

  /** The DataNodes whose writes have arrived in this run. */
  public Set<Integer> replicatingNodes() {
    return replicatingNodes;
  }

  synchronized void accepted(WriteOrigin write) {
    if (!outOfStep) {
      buffered.add(write);
    }
    if (write.node() >= 0 && write.node() != lastNode) {
      lastNode = write.node();
      replicatingNodes.add(lastNode);
    }
  }

  synchronized void refused(WriteOrigin write) {
    buffered.removeLastOccurrence(write);
  }

  /** A wrong origin would hide a write from its stream, so none is recorded from now on. */
  synchronized void stop() {
    outOfStep = true;
    buffered.clear();
  }

  /**
   * The spans of the next entries. They count as buffered until {@link #written}.
   *
   * @param bytes those entries, if they are at hand
   */
  synchronized List<OriginSpan> spansOf(
      WalTail start, List<Integer> sizes, @Nullable ByteBuffer bytes) {
    if (outOfStep || buffered.size() < sizes.size()) {
      stop();
      return List.of();
    }
    List<OriginSpan> spans = new ArrayList<>();
    Iterator<WriteOrigin> writes = buffered.iterator();
    WriteOrigin first = buffered.element();
    WriteOrigin last = first;
    long spanStart = start.offset();
    long end = spanStart;
    for (int size : sizes) {
      WriteOrigin write = writes.next();
      if (write.node() >= 0
          && bytes != null
          && EntryGrammar.isLocalInsert(bytes, bytes.position() + (int) (end - start.offset()))) {
        LOG.error("Walfeed: a write of this DataNode was taken for a replicated one");
        stop();
        return List.of();
      }
      if (!continues(last, write) || end - spanStart > Integer.MAX_VALUE - size) {
        spans.add(OriginSpan.ofEntries(start.file(), spanStart, end, first, last.index()));
        spanStart = end;
        first = write;
      }
      last = write;
      end += size;
    }
    spans.add(OriginSpan.ofEntries(start.file(), spanStart, end, first, last.index()));
    return spans;
  }

  private static boolean continues(WriteOrigin last, WriteOrigin next) {
    return next.equals(last)
        || (next.node() == last.node() && next.index() == last.index() + 1 && !next.reusesIndex());
  }

  /** That many entries are in the log. */
  synchronized void written(int entries) {
    for (int left = Math.min(entries, buffered.size()); left > 0; left--) {
      buffered.remove();
    }
  }
}
