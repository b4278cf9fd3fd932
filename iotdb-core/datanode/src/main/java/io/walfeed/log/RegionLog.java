package io.walfeed.log;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.SegmentCache;
import io.walfeed.wal.SegmentChecksums;
import io.walfeed.wal.SegmentFile;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalFileList;
import io.walfeed.wal.WalSource;
import io.walfeed.wal.WalTail;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A region's WAL as the agent knows it: the retained files, the events between their entries, and
 * the tail. It outlives the host's files, and the region itself.
 *
 * <p>The host's threads move the tail under this object's monitor, so no thread of ours does I/O
 * under it. That is left to {@link RetainedStorage}.
 */
public final class RegionLog implements WalSource {
  private static final Logger LOG = LoggerFactory.getLogger(RegionLog.class);

  /** Later than any event that a journal can have lost at one offset. */
  private static final int ITEM_AFTER_LOST_EVENTS = 1 << 30;

  private final RegionName name;
  private final RetainedFiles files;
  private final SegmentCache cache;
  private final EventJournal events;
  private final PendingWindow pending;
  private final SideFileBuffer sideFiles;
  private final RetainedStorage storage;
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private volatile WalTail tail = WalTail.startOf(0);
  private volatile boolean retained;
  private volatile boolean retired;
  private volatile long followedUntilMs;
  private volatile @Nullable Path hostDirectory;
  private List<Path> intentsOfLastRun = List.of();

  RegionLog(RegionName name, Path root, LogContext context) {
    this.name = name;
    cache = context.cache();
    files = new RetainedFiles(root.resolve(name.folder()));
    events = new EventJournal(files::events);
    pending = new PendingWindow(context.allowance());
    sideFiles = new SideFileBuffer(files);
    storage = new RetainedStorage(this, files, sideFiles, context.background());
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
    return new ArrivalIndex(
        files.arrivals(version),
        () -> {
          // The tail first: every mark before it has then been added.
          WalTail now = tail;
          long end = now.file() == version ? now.offset() : Long.MAX_VALUE;
          return new ArrivalIndex.Latest(sideFiles.latestMarks(version), end);
        });
  }

  public RetainedRange range() {
    return new RetainedRange(this, files, storage.manifest());
  }

  public LogPosition beginning() {
    return storage.manifest().beginning();
  }

  public boolean isRetained() {
    return retained;
  }

  public boolean isRetired() {
    return retired;
  }

  /** Why the folder cannot be written at present, if that is so. */
  public @Nullable String storageFailure() {
    return storage.failure();
  }

  /** Null unless the host has the region open. */
  @Nullable Path hostDirectory() {
    return hostDirectory;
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

  /**
   * A consumer is waiting at the tail: keep new entries in memory, and flush them soon. The time is
   * the monotonic clock's.
   */
  public void followUntil(long timeMs) {
    followedUntilMs = timeMs;
  }

  public boolean isFollowed(long nowMs) {
    return nowMs < followedUntilMs;
  }

  /** Reads the folder of an earlier run. This must come before the host's own recovery. */
  void recover() throws IOException {
    Manifest stored = storage.load();
    retired = stored.retired();
    retained = true;
    intentsOfLastRun = EventIntent.leftIn(files.directory());
    Map.Entry<Long, WalFile> last =
        files.known().tailMap(stored.beginning().file(), true).lastEntry();
    long lastVersion = last == null ? stored.beginning().file() : last.getKey();
    // Unless the file can be measured, a reader must get to it and report it.
    tail = new WalTail(lastVersion, Long.MAX_VALUE, WalTail.SEALED, 0);
    try {
      if (last != null) {
        CrashSeal.sealIfOpen(last.getValue(), cache);
      }
    } finally {
      for (long version = stored.beginning().file(); version <= lastVersion; version++) {
        recoverEvents(version, stored.eventCount(version));
      }
    }
    if (last != null) {
      LogPosition end = range().endOf(last.getValue());
      tail = new WalTail(lastVersion, end.offset(), WalTail.SEALED, (int) end.item());
    }
    if (events.counts().entrySet().stream()
        .anyMatch(file -> file.getValue() > stored.eventCount(file.getKey()))) {
      storage.oweManifest();
    }
    storage.deleteBeforeBeginning();
  }

  /**
   * A damaged journal is replaced by a notice at the end of its WAL file. Every group that could
   * have been owed one of its events has yet to pass that place.
   */
  private void recoverEvents(long version, long count) {
    try {
      events.load(version, count);
    } catch (IOException e) {
      LOG.error("Walfeed: events of {} may be lost: {}", name, e.getMessage());
      LogPosition end = events.endOf(LogPosition.at(version, 0));
      try {
        end = range().endOf(new WalFile(version, files.wal(version)));
      } catch (IOException unreadable) {
        LOG.debug("Walfeed: readers will stop at the damage to {}", files.wal(version), unreadable);
      }
      LogPosition place = new LogPosition(version, end.offset(), ITEM_AFTER_LOST_EVENTS);
      long lastWriteMs = files.wal(version).toFile().lastModified();
      events.addUnsaved(new EventJournal.Record(place, lastWriteMs, unobserved()));
    }
  }

  /** The host has opened the region's WAL, at a new file. */
  void attach(Path directory, long version, Path file, long nowMs) {
    long expected = tail.file() + 1;
    boolean ranWithoutUs = retained && version > expected;
    hostDirectory = directory;
    rolled(version, file);
    if (ranWithoutUs) {
      LOG.warn("Walfeed: {} was open while the agent was not running", name);
      storage.oweLinks();
      storage.flush();
      sealEmptyFiles(expected, version);
      record(List.of(unobserved()), nowMs);
    }
    for (Path intent : intentsOfLastRun) {
      if (record(EventIntent.noticesOf(intent, unobserved()), nowMs) && !intent.toFile().delete()) {
        LOG.warn("Walfeed: cannot delete {}, so its notice will come again", intent);
      }
    }
    intentsOfLastRun = List.of();
  }

  /** Retains a region that the host is creating, from its first byte. */
  void retainNew(Path file) throws IOException {
    synchronized (this) {
      Files.createDirectories(files.directory());
      storage.link(tail.file(), file);
      storage.oweManifest();
      retained = true;
    }
    storage.flushSoon();
  }

  /** The host has sealed its file and created the next. */
  public void rolled(long version, Path file) {
    synchronized (this) {
      if (retained) {
        WalFile sealed = files.known().get(tail.file());
        if (sealed != null && tail.physicalEnd() != WalTail.SEALED && version > tail.file()) {
          sealed.sealedLength(tail.offset());
        }
        storage.link(version, file);
      }
      tail = WalTail.startOf(version);
    }
    tailMoved();
  }

  /** The host has written those uncompressed bytes to the live file as one segment. */
  public void segmentWritten(long offset, ByteBuffer segment) {
    if (retained) {
      sideFiles.add(tail.file(), SegmentChecksums.Checksum.of(offset, segment));
    }
  }

  /**
   * The live file now holds whole entries up to these ends.
   *
   * @param entries all that was added, or null if that took several segments
   * @param nowMs by the monotonic clock
   */
  void appended(
      long offset,
      long physicalEnd,
      List<ArrivalIndex.Mark> marks,
      @Nullable ByteBuffer entries,
      long nowMs) {
    synchronized (this) {
      WalTail before = tail;
      if (retained) {
        sideFiles.add(before.file(), marks);
        WalFile live = files.known().get(before.file());
        if (live != null) {
          live.segmentStartsAt(offset, physicalEnd);
        }
        if (live != null && entries != null && isFollowed(nowMs)) {
          pending.offer(before.file(), before.offset(), entries, nowMs);
        }
      }
      tail = new WalTail(before.file(), offset, physicalEnd, 0);
    }
    tailMoved();
  }

  /** Puts events at the tail. Returns false if the disk has not taken them yet. */
  boolean record(List<Event> added, long arrivalMs) {
    synchronized (this) {
      if (!retained) {
        return true;
      }
      for (Event event : added) {
        WalTail at = tail;
        events.add(new EventJournal.Record(at.position(), arrivalMs, event));
        tail = new WalTail(at.file(), at.offset(), at.physicalEnd(), at.events() + 1);
      }
    }
    try {
      events.save();
      storage.oweManifest();
      return true;
    } catch (IOException e) {
      LOG.debug("Walfeed: the next flush of {} tries again, and reports this", name, e);
      return false;
    } finally {
      tailMoved();
    }
  }

  private void tailMoved() {
    listeners.forEach(Runnable::run);
    if (retained) {
      storage.flushSoon();
    }
  }

  /** Starts to keep the WAL, from the tail on. A region that has left has nothing to keep. */
  public void retain(long nowMs) throws IOException {
    if (!retained) {
      storage.retain(nowMs);
    }
  }

  /** Does nothing if the host has rolled to a file that is not linked. */
  synchronized void retainFromTail(Consumer<LogPosition> start) {
    if (files.known().containsKey(tail.file())) {
      start.accept(tail.position());
      retained = true;
    }
  }

  synchronized void stopRetaining() {
    retained = false;
    pending.expire(Long.MAX_VALUE);
  }

  /** Deletes all that is retained. */
  public void release() throws IOException {
    storage.release();
  }

  /** The region has left this node. What is retained stays for those who have yet to read it. */
  void retire() {
    hostDirectory = null;
    retired = true;
    storage.oweManifest();
    storage.flushSoon();
  }

  /** Deletes the files up to and including a sealed one. */
  public void evictThrough(WalFile last) throws IOException {
    storage.evictThrough(last);
  }

  /** Writes what waits for the background thread, and tries again what has failed. */
  public void flush() {
    storage.flush();
  }

  /** Makes the folder again if it was removed while the DataNode ran. */
  public void restoreIfRemoved(long nowMs) throws IOException {
    if (storage.restoreIfRemoved(nowMs)) {
      record(List.of(unobserved()), nowMs);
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
}
