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
 * under it: no sync, no deletion. Changes to what is retained take turns on a lock of their own,
 * which is taken first.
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
  private final Object storage = new Object();
  private volatile WalTail tail = WalTail.startOf(0);
  private volatile Manifest manifest = Manifest.WHOLE;
  private volatile boolean retained;
  private volatile long followedUntilMs;
  private @Nullable Path hostDirectory;
  private @Nullable FileChannel arrivals;
  private boolean linkFailed;
  private boolean manifestUnsaved;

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
      long since = first.file() == 0 ? 0 : files.wal(first.file()).toFile().lastModified();
      manifest = new Manifest(first, first, since, false);
    }
    for (long version : files.known().tailMap(manifest.beginning.file()).keySet()) {
      try {
        events.load(version);
      } catch (IOException e) {
        LOG.error("Walfeed: events of {} may be lost: {}", name, e.getMessage());
        LogPosition place = events.endOf(LogPosition.at(version, 0));
        events.addUnsaved(new EventJournal.Record(place, 0, unobserved()));
      }
    }
    retained = true;
    Map.Entry<Long, WalFile> last =
        files.known().tailMap(manifest.beginning.file(), true).lastEntry();
    long lastVersion = last == null ? manifest.beginning.file() : last.getKey();
    // Unless the file can be measured, a reader must get to it and report it.
    tail = new WalTail(lastVersion, Long.MAX_VALUE, WalTail.SEALED, 0);
    if (last != null) {
      CrashSeal.sealIfOpen(last.getValue(), cache);
      LogPosition end = range().endOf(last.getValue());
      tail = new WalTail(lastVersion, end.offset(), WalTail.SEALED, (int) end.item());
    }
    for (long version : files.known().headMap(manifest.beginning.file()).keySet()) {
      files.delete(version);
    }
  }

  /** The host has opened the region's WAL, at a new file. */
  public void attach(Path directory, long version, Path file, long nowMs) {
    long expected = tail.file() + 1;
    boolean ranWithoutUs = retained && version > expected;
    synchronized (this) {
      hostDirectory = directory;
      linkFailed = ranWithoutUs;
    }
    rolled(version, file);
    if (ranWithoutUs) {
      LOG.warn("Walfeed: {} was open while the agent was not running", name);
      repair();
      sealEmptyFiles(expected, version);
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

  /** Starts to keep the WAL, from the tail on. A region that has left has nothing to keep. */
  public void retain(long nowMs) throws IOException {
    synchronized (storage) {
      if (!retained && linkFromTail(nowMs)) {
        saveManifest();
      }
    }
  }

  private synchronized boolean linkFromTail(long nowMs) throws IOException {
    if (hostDirectory == null) {
      return false;
    }
    LogPosition start = tail.position();
    Files.createDirectories(files.directory());
    try {
      files.linkFrom(start.file(), hostDirectory);
    } catch (IOException e) {
      files.deleteAll();
      throw e;
    }
    manifest = new Manifest(start, start, start.equals(LogPosition.ZERO) ? 0 : nowMs, false);
    retained = true;
    return true;
  }

  /** Deletes all that is retained. */
  public void release() throws IOException {
    synchronized (storage) {
      synchronized (this) {
        retained = false;
        closeArrivals();
      }
      manifestUnsaved = false;
      events.forgetBefore(Long.MAX_VALUE);
      pending.expire(Long.MAX_VALUE);
      files.deleteAll();
    }
  }

  /** The region has left this node. What is retained stays for those who have yet to read it. */
  void retire() throws IOException {
    synchronized (storage) {
      synchronized (this) {
        hostDirectory = null;
        closeArrivals();
      }
      Manifest old = manifest;
      manifest = new Manifest(old.beginning, old.completeFrom, old.completeSinceMs, true);
      if (retained) {
        saveManifest();
      }
    }
  }

  synchronized boolean isAttached() {
    return hostDirectory != null;
  }

  /** Deletes the files up to and including a sealed one. */
  public void evictThrough(WalFile last) throws IOException {
    synchronized (storage) {
      List<WalFile> evicted = List.copyOf(files.known().headMap(last.version(), true).values());
      if (evicted.isEmpty()) {
        return;
      }
      Manifest after = manifest;
      for (WalFile file : evicted) {
        after = without(file, after);
      }
      // Under the monitor, so that a repair in progress does not link these files again.
      synchronized (this) {
        manifest = after;
      }
      // The manifest first: after a crash, files that it still counted on would be missing.
      try {
        saveManifest();
      } catch (IOException e) {
        LOG.debug("Walfeed: deleting files to make room for {}", files.manifest(), e);
      }
      events.forgetBefore(after.beginning.file());
      for (WalFile file : evicted) {
        files.delete(file.version());
      }
      if (manifestUnsaved) {
        saveManifest();
      }
    }
  }

  private Manifest without(WalFile file, Manifest before) {
    LogPosition next = LogPosition.max(before.beginning, LogPosition.at(file.version() + 1, 0));
    try {
      LogPosition end = range().endOf(file);
      // A file that held nothing takes nothing from those who stood before it.
      if (!before.beginning.isBefore(end)) {
        return new Manifest(next, before.completeFrom, before.completeSinceMs, before.retired);
      }
      long since = Math.max(before.completeSinceMs, range().lastArrivalIn(file) + 1);
      return new Manifest(next, end, since, before.retired);
    } catch (IOException e) {
      LOG.warn("Walfeed: evicting {}, which is unreadable: {}", file.path(), e.getMessage());
      long since = Math.max(before.completeSinceMs, file.path().toFile().lastModified() + 1);
      return new Manifest(next, next, since, before.retired);
    }
  }

  private void saveManifest() throws IOException {
    manifestUnsaved = true;
    CheckedFile.replace(files.manifest(), manifest);
    manifestUnsaved = false;
  }

  /** Tries again what has failed: links, and saving events and the manifest. */
  public void repair() {
    try {
      synchronized (this) {
        if (linkFailed && retained && hostDirectory != null) {
          files.linkFrom(manifest.beginning.file(), hostDirectory);
          linkFailed = false;
        }
      }
      events.save();
      synchronized (storage) {
        if (manifestUnsaved) {
          saveManifest();
        }
      }
    } catch (IOException e) {
      LOG.error("Walfeed: cannot write to {}: {}", files.directory(), e.toString());
    }
  }

  /** The host's recovery takes a file with nothing in it for sealed, and gives it no footer. */
  private void sealEmptyFiles(long from, long until) {
    for (WalFile file : files.known().subMap(from, until).values()) {
      try {
        if (Files.size(file.path()) < SegmentFile.SMALLEST_WITH_ENTRY) {
          CrashSeal.sealIfOpen(file, cache);
        }
      } catch (IOException e) {
        LOG.error("Walfeed: cannot seal {}; its readers will stop there", file.path(), e);
      }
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
      closeArrivals();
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
