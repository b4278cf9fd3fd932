package io.walfeed.log;

import io.walfeed.log.ArrivalIndex.ArrivalMark;
import io.walfeed.protocol.Event;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Receives the hooks in IoTDB's WAL buffer for one region, and updates its {@link RegionLog}.
 *
 * <p>It counts entries twice: as a writer queues them, and as they reach the file. That gives each
 * entry its arrival time, and lets a thread wait for all earlier writes, which is a <i>barrier</i>.
 */
public final class RegionTap {
  private static final Logger LOG = LoggerFactory.getLogger(RegionTap.class);
  private static final long BARRIER_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(20);

  /** From this entry on, entries arrived at this time. */
  private record ArrivalStamp(long entry, long timeMs) {}

  private final RegionLog log;
  private final InstantSource clock;
  private final InstantSource monotonic;
  private final FlushDeadline deadline;
  private final Runnable wakeSerializer;
  private final OriginTracker origins;
  private final ArrayDeque<ArrivalStamp> stamps = new ArrayDeque<>();
  private long accepted;
  private long written;
  private long writtenBytes;
  private long lastAcceptedMs;
  private long lastWrittenMs;
  private volatile int barriers;
  private volatile boolean buffering;

  /**
   * Makes a tap for a WAL that has no entries yet.
   *
   * @param wakeSerializer makes IoTDB's serializing thread call {@link #waitNanos} again
   * @param lastIndex IoTDB's first write will have the search index after this
   */
  RegionTap(RegionLog log, SharedLogResources context, long lastIndex, Runnable wakeSerializer) {
    this.log = log;
    this.clock = context.clocks().wall();
    this.monotonic = context.clocks().monotonic();
    this.deadline = new FlushDeadline(context.flushDeadlineMs());
    this.wakeSerializer = wakeSerializer;
    this.origins = new OriginTracker(lastIndex, monotonic);
  }

  public RegionLog log() {
    return log;
  }

  public OriginTracker origins() {
    return origins;
  }

  /** A writer is about to queue an entry that will reach the file. */
  public synchronized void entryAccepted(WriteOrigin write) {
    origins.accepted(write);
    // Every writer comes here, and a volatile read is cheaper than a volatile write.
    if (!buffering) {
      buffering = true;
    }
    if (log.isRetained()) {
      long now = clock.millis();
      if (now > lastAcceptedMs) {
        lastAcceptedMs = now;
        stamps.add(new ArrivalStamp(accepted, now));
      }
    }
    accepted++;
  }

  /** Undoes {@link #entryAccepted}: IoTDB did not queue the entry. */
  public synchronized void entryRefused(WriteOrigin write) {
    origins.refused(write);
    accepted--;
  }

  /** IoTDB's serializing thread has begun to gather a batch. */
  public void batchStarted(long nowNanos) {
    long entries;
    long bytes;
    synchronized (this) {
      entries = accepted;
      bytes = writtenBytes;
    }
    deadline.batchStarted(nowNanos, entries, bytes, log.isFollowed(monotonic.millis()));
  }

  /** How long IoTDB may wait for the batch's next entry, given what it would wait by itself. */
  public long waitNanos(long iotdbNanos) {
    if (barriers > 0) {
      return 0;
    }
    return log.isRetained()
        ? Math.min(iotdbNanos, deadline.remainingNanos(System.nanoTime()))
        : iotdbNanos;
  }

  /**
   * A batch has reached the file.
   *
   * @param sizes the size of each of its entries
   * @param lastSegment the whole batch, unless that was larger than IoTDB's buffer
   * @param offset the file's uncompressed length now
   */
  public void batchWritten(
      List<Integer> sizes, @Nullable ByteBuffer lastSegment, long offset, long physicalEnd) {
    long start = log.tail().offset();
    long end = start;
    List<ArrivalMark> marks = new ArrayList<>();
    long entry;
    long timeMs;
    ArrayDeque<ArrivalStamp> due = new ArrayDeque<>();
    synchronized (this) {
      entry = written;
      timeMs = lastWrittenMs;
      while (!stamps.isEmpty() && stamps.peek().entry < written + sizes.size()) {
        due.add(stamps.remove());
      }
    }
    for (int size : sizes) {
      long before = timeMs;
      while (!due.isEmpty() && due.peek().entry <= entry) {
        timeMs = due.remove().timeMs;
      }
      if (timeMs != before || end == 0) {
        marks.add(new ArrivalMark(end, timeMs));
      }
      entry++;
      end += size;
    }
    boolean intact = end == offset;
    if (!intact) {
      origins.stop();
      LOG.error(
          "Walfeed: IoTDB left a partial entry in the WAL of {}, near {}; readers may stop there",
          log.name(),
          log.tail());
    }
    boolean inOneSegment =
        intact && lastSegment != null && lastSegment.remaining() == offset - start;
    ByteBuffer entries = inOneSegment ? lastSegment : null;
    List<OriginSpan> spans =
        log.isRetained() ? origins.spansOf(log.tail(), sizes, entries) : List.of();
    log.appended(offset, physicalEnd, marks, spans, entries, monotonic.millis());
    origins.written(sizes.size());
    synchronized (this) {
      // After a failed write, count every entry as written, or barriers would wait for them.
      written = intact ? Math.min(accepted, entry) : accepted;
      writtenBytes += end - start;
      lastWrittenMs = timeMs;
      buffering = written < accepted;
      notifyAll();
    }
  }

  /** If false, the log has all that arrived before the call. It takes no lock. */
  public boolean isBuffering() {
    return buffering;
  }

  /** Nothing that is not yet in the log arrived before this time. */
  public synchronized long watermarkMs() {
    if (written >= accepted) {
      return clock.millis();
    }
    ArrivalStamp next = stamps.peek();
    return next != null && next.entry <= written ? next.timeMs : lastWrittenMs;
  }

  /** The deadline for an {@link #awaitWritten} that starts now, by {@link System#nanoTime}. */
  public static long barrierDeadline() {
    return System.nanoTime() + BARRIER_TIMEOUT_NANOS;
  }

  /** Returns once every entry accepted before the call is in the log. */
  public void awaitWritten(long deadlineNanos) throws IOException {
    long target;
    synchronized (this) {
      target = accepted;
      if (written >= target) {
        return;
      }
      barriers = barriers + 1;
    }
    try {
      wakeSerializer.run();

      synchronized (this) {
        while (written < Math.min(target, accepted)) {
          long left = deadlineNanos - System.nanoTime();
          if (left <= 0) {
            throw new IOException(
                "IoTDB has not flushed the WAL of " + log.name() + " in time; check its disk");
          }
          TimeUnit.NANOSECONDS.timedWait(this, left);
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("interrupted while waiting for the WAL of " + log.name(), e);
    } finally {
      synchronized (this) {
        barriers = barriers - 1;
      }
    }
  }

  /** IoTDB has closed the WAL: what has not been written by now never will be. */
  synchronized void closed() {
    written = accepted;
    buffering = false;
    notifyAll();
  }

  /**
   * IoTDB is about to delete or load. Consumers get the notices if the DataNode crashes meanwhile.
   */
  public EventIntent beginDeleteOrLoad(List<Event> notices) {
    return new EventIntent(this, notices);
  }

  /**
   * Records events after every write so far, if the region is retained.
   *
   * @return false if they are not on the disk yet
   */
  public boolean record(List<Event> events) {
    return record(events, WriteOrigin.UNINDEXED);
  }

  /** The same for events of that origin. Only a takeover delivers those of another DataNode. */
  public boolean record(List<Event> events, WriteOrigin origin) {
    if (!log.isRetained() || events.isEmpty()) {
      return true;
    }
    try {
      awaitWritten(barrierDeadline());
    } catch (IOException e) {
      LOG.error(
          "Walfeed: a delete or a load of {} may be delivered before earlier writes",
          log.name(),
          e);
    }
    return log.record(events, origin, clock.millis());
  }
}
