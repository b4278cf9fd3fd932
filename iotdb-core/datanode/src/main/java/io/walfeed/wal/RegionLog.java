package io.walfeed.wal;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A region's WAL as the agent knows it: the retained files, the events between their entries, and
 * the tail. It outlives the host's files, and the region itself.
 *
 * <p>The host's sync thread moves the tail under this object's monitor, so nothing slow happens
 * under it: no sync, no deletion. Changes to what is retained are serialised by the caller.
 */
public final class RegionLog implements WalSource {
  private static final Logger LOG = LoggerFactory.getLogger(RegionLog.class);

  /**
   * The stored account of what is retained.
   *
   * @param beginning the first position that can be read
   * @param completeFrom at or before that: nothing lies between the two
   * @param completeSinceMs all that arrived from then on is retained
   */
  record Manifest(
      LogPosition beginning, LogPosition completeFrom, long completeSinceMs, boolean retired) {
    static final Manifest WHOLE = new Manifest(LogPosition.ZERO, LogPosition.ZERO, 0, false);

    Manifest {
      Objects.requireNonNull(beginning);
      Objects.requireNonNull(completeFrom);
    }
  }

  private final RegionName name;
  private final RetainedFiles files;
  private final SegmentCache cache;
  private final EventJournal events;
  private final PendingWindow pending;
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private volatile WalTail tail = WalTail.startOf(0);
  private volatile Manifest manifest = Manifest.WHOLE;
  private volatile boolean retained;
  private volatile long followedUntilMs;
  private @Nullable Path hostDirectory;
  private @Nullable FileChannel arrivals;
  private boolean linkFailed;

  public RegionLog(
      RegionName name, Path root, SegmentCache cache, PendingWindow.Allowance allowance) {
    this.name = name;
    this.cache = cache;
    files = new RetainedFiles(root.resolve(name.folder()));
    events = new EventJournal(files::events);
    pending = new PendingWindow(allowance);
  }

  public RegionName name() {
    return name;
  }

  @Override
  public WalTail tail() {
    return tail;
  }

  @Override
  public WalFileList listFiles() throws IOException {
    return files.list();
  }

  @Override
  public Path pathOf(long version) {
    return files.wal(version);
  }

  public EventJournal events() {
    return events;
  }

  public PendingWindow pending() {
    return pending;
  }

  public SegmentCache cache() {
    return cache;
  }

  public ArrivalIndex arrivals(long version) {
    return new ArrivalIndex(files.arrivals(version));
  }

  public RetainedRange range() {
    return new RetainedRange(this, files, manifest);
  }

  public LogPosition beginning() {
    return manifest.beginning;
  }

  public boolean isRetained() {
    return retained;
  }

  public boolean isRetired() {
    return manifest.retired;
  }

  /** Whether a file is known, without I/O, to have no entry at or after that offset. */
  public boolean isEndOfSealedFile(long version, long offset) {
    WalFile file = files.known().get(version);
    return file != null && file.sealedLength() == offset;
  }

  /** The listener runs on a host thread whenever the tail moves, and must return at once. */
  public void addListener(Runnable listener) {
    listeners.add(listener);
  }

  public void removeListener(Runnable listener) {
    listeners.remove(listener);
  }

  /** A consumer is waiting at the tail: keep new entries in memory, and flush them soon. */
  public void followUntil(long timeMs) {
    followedUntilMs = timeMs;
  }

  public boolean isFollowed(long nowMs) {
    return nowMs < followedUntilMs;
  }

  /** Reads the folder of an earlier run. This must come before the host's own recovery. */
  void recover() throws IOException {
    files.load();
    try {
      manifest = CheckedFile.read(files.manifest(), Manifest.class);
    } catch (IOException e) {
      LOG.error("Walfeed: {} is damaged, so its files speak for themselves", files.manifest(), e);
      LogPosition first = LogPosition.at(files.known().isEmpty() ? 0 : files.known().firstKey(), 0);
      manifest = new Manifest(first, first, 0, false);
    }
    for (long version : files.known().headMap(manifest.beginning.file()).keySet()) {
      files.delete(version);
    }
    for (long version : files.known().keySet()) {
      try {
        events.load(version);
      } catch (IOException e) {
        LOG.error("Walfeed: {} is damaged: {}", files.events(version), e.getMessage());
        LogPosition place = events.endOf(LogPosition.at(version, 0));
        events.addUnsaved(new EventJournal.Record(place, 0, unobserved()));
      }
    }
    retained = true;
    Map.Entry<Long, WalFile> last = files.known().lastEntry();
    long lastVersion = last == null ? manifest.beginning.file() : last.getKey();
    // Unless the file can be measured, a reader must get to it and report it.
    tail = new WalTail(lastVersion, Long.MAX_VALUE, WalTail.SEALED, 0);
    if (last != null) {
      CrashSeal.sealIfOpen(last.getValue(), cache);
      LogPosition end = range().endOf(last.getValue());
      tail = new WalTail(lastVersion, end.offset(), WalTail.SEALED, (int) end.item());
    }
  }

  /** The host has opened the region's WAL, at a new file. */
  public void attach(Path directory, long version, Path file, long nowMs) {
    boolean ranWithoutUs = retained && version > tail.file() + 1;
    synchronized (this) {
      hostDirectory = directory;
      linkFailed = ranWithoutUs;
    }
    rolled(version, file);
    if (ranWithoutUs) {
      LOG.warn("Walfeed: {} was open while the agent was not running", name);
      repair();
      record(unobserved(), nowMs);
    }
  }

  /** The host has sealed its file and created the next. */
  public void rolled(long version, Path file) {
    synchronized (this) {
      closeArrivals();
      if (retained) {
        WalFile sealed = files.known().get(tail.file());
        if (sealed != null && tail.physicalEnd() != WalTail.SEALED && version > tail.file()) {
          sealed.sealedLength(tail.offset());
        }
        try {
          files.link(version, file);
        } catch (IOException e) {
          LOG.error("Walfeed: cannot link {}; trying again until the host deletes it", file, e);
          linkFailed = true;
        }
      }
      tail = WalTail.startOf(version);
    }
    listeners.forEach(Runnable::run);
  }

  /**
   * The live file now holds whole entries up to these ends.
   *
   * @param entries all that was added, or null if that took several segments
   */
  public void appended(
      long offset,
      long physicalEnd,
      List<ArrivalIndex.Mark> marks,
      @Nullable ByteBuffer entries,
      long nowMs) {
    synchronized (this) {
      WalTail before = tail;
      WalFile live = retained ? files.known().get(before.file()) : null;
      if (live != null) {
        live.segmentStartsAt(offset, physicalEnd);
        appendArrivals(before.file(), marks);
        if (entries != null && isFollowed(nowMs)) {
          pending.offer(before.file(), before.offset(), entries, nowMs);
        }
      }
      tail = new WalTail(before.file(), offset, physicalEnd, 0);
    }
    listeners.forEach(Runnable::run);
  }

  /** Puts an event at the tail, durably if the disk allows. */
  public void record(Event event, long arrivalMs) {
    synchronized (this) {
      if (!retained) {
        return;
      }
      WalTail at = tail;
      events.add(new EventJournal.Record(at.position(), arrivalMs, event));
      tail = new WalTail(at.file(), at.offset(), at.physicalEnd(), at.events() + 1);
    }
    repair();
    listeners.forEach(Runnable::run);
  }

  /** Starts to keep the WAL, from the tail on. */
  public void retain(long nowMs) throws IOException {
    if (retained) {
      return;
    }
    Files.createDirectories(files.directory());
    synchronized (this) {
      LogPosition start = tail.position();
      files.linkFrom(start.file(), Objects.requireNonNull(hostDirectory));
      // A roll in progress links its new file itself, but may have hidden the old one from us.
      linkFailed = true;
      manifest = new Manifest(start, start, start.equals(LogPosition.ZERO) ? 0 : nowMs, false);
      retained = true;
    }
    CheckedFile.replace(files.manifest(), manifest);
  }

  /** Deletes all that is retained. */
  public void release() throws IOException {
    synchronized (this) {
      retained = false;
      closeArrivals();
    }
    events.forgetBefore(Long.MAX_VALUE);
    pending.expire(Long.MAX_VALUE);
    files.deleteAll();
  }

  /** The region has left this node. What is retained stays for those who have yet to read it. */
  void retire() throws IOException {
    Manifest old = manifest;
    synchronized (this) {
      hostDirectory = null;
      closeArrivals();
      manifest = new Manifest(old.beginning, old.completeFrom, old.completeSinceMs, true);
    }
    if (retained) {
      CheckedFile.replace(files.manifest(), manifest);
    }
  }

  synchronized boolean isAttached() {
    return hostDirectory != null;
  }

  /** Deletes the files up to and including a sealed one. */
  public void evictThrough(WalFile last) throws IOException {
    LogPosition beginning = LogPosition.at(last.version() + 1, 0);
    LogPosition completeFrom = beginning;
    long since = manifest.completeSinceMs;
    try {
      ArrivalIndex.Mark mark = arrivals(last.version()).last();
      since = Math.max(since, mark == null ? 0 : mark.timeMs() + 1);
      LogPosition end = range().endOf(last);
      // A file that held nothing takes nothing from those who stood before it.
      boolean empty = !manifest.beginning.isBefore(end);
      completeFrom = empty ? manifest.completeFrom : end;
    } catch (IOException e) {
      LOG.warn("Walfeed: evicting {}, which is unreadable: {}", last.path(), e.getMessage());
    }
    synchronized (this) {
      manifest = new Manifest(beginning, completeFrom, since, manifest.retired);
    }
    // Files first: on a full disk the manifest could not be written otherwise.
    for (long version : files.known().headMap(beginning.file(), false).keySet()) {
      files.delete(version);
    }
    events.forgetBefore(beginning.file());
    CheckedFile.replace(files.manifest(), manifest);
  }

  /** Tries again what has failed: links, and saving events. */
  public void repair() {
    try {
      synchronized (this) {
        if (linkFailed && retained && hostDirectory != null) {
          files.linkFrom(manifest.beginning.file(), hostDirectory);
          linkFailed = false;
        }
      }
      events.save();
    } catch (IOException e) {
      LOG.error("Walfeed: cannot write to {}: {}", files.directory(), e.toString());
    }
  }

  private Event unobserved() {
    return Event.ofRegion(Event.Kind.UNOBSERVED, name.database(), name.tableModel());
  }

  private void appendArrivals(long version, List<ArrivalIndex.Mark> marks) {
    try {
      if (arrivals == null) {
        arrivals = ArrivalIndex.openForAppend(files.arrivals(version));
      }
      ArrivalIndex.append(arrivals, marks);
    } catch (IOException e) {
      LOG.debug("Walfeed: these entries of {} will seem to have arrived earlier", name, e);
    }
  }

  synchronized void closeArrivals() {
    try {
      if (arrivals != null) {
        arrivals.close();
      }
    } catch (IOException e) {
      LOG.debug("Walfeed: cannot close the arrival index of {}", name, e);
    }
    arrivals = null;
  }
}
