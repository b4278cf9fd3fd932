package io.walfeed.log;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.SegmentCache;
import io.walfeed.wal.SegmentChecksums;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalFileList;
import io.walfeed.wal.WalSource;
import io.walfeed.wal.WalTail;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A region's WAL as the agent knows it: the retained files, the events between their entries, and
 * the tail. It outlives IoTDB's files, and the region itself. A log is <i>retained</i> while a
 * group needs it, and <i>retired</i> once its region has left this node.
 *
 * <p>IoTDB's threads take this object's monitor to move the tail, so the agent's threads never do
 * I/O while they hold it. That is left to {@link RetainedStorage}.
 */
public final class RegionLog implements WalSource {
  private static final Logger LOG = LoggerFactory.getLogger(RegionLog.class);

  private final RegionName name;
  private final RetainedFiles files;
  private final SegmentCache cache;
  private final EventJournal events;
  private final PendingWindow pending;
  private final SideFileBuffer sideFiles;
  private final RetainedStorage storage;
  private final LogRecovery recovery;
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private volatile WalTail tail = WalTail.startOf(0);
  private volatile boolean retained;
  private volatile boolean retired;
  private final AtomicLong followedUntilMs = new AtomicLong();
  private volatile @Nullable Path hostDirectory;
  private volatile @Nullable OriginTracker tracker;

  RegionLog(RegionName name, Path root, SharedLogResources context) {
    this.name = name;
    cache = context.cache();
    files = new RetainedFiles(root.resolve(name.folder()));
    events = new EventJournal(files::events);
    pending = new PendingWindow(context.pendingLimit());
    sideFiles = new SideFileBuffer(files);
    storage = new RetainedStorage(this, files, sideFiles, context.background());
    recovery = new LogRecovery(this, files, storage, context.writesWaitForWal());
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
          // Read the tail first: the marks of all entries before it are then in the buffer.
          WalTail now = tail;
          long end = now.file() == version ? now.offset() : Long.MAX_VALUE;
          return new ArrivalIndex.LatestMarks(sideFiles.latestMarks(version), end);
        });
  }

  public OriginIndex origins() {
    return new OriginIndex(this, files, sideFiles);
  }

  /** Of a log whose region had left before this run, it has the end of the last file. */
  public OriginTracker.LocalWrites localWrites() {
    OriginTracker known = tracker;
    long last = recovery.lastLocalIndex();
    return known != null ? known.localWrites() : new OriginTracker.LocalWrites(last, last, null);
  }

  void setTracker(OriginTracker ofTap) {
    tracker = ofTap;
  }

  /** The latest runs of the DataNode, oldest first. The last is the present one. */
  public List<WalRun> runs() {
    return storage.runs();
  }

  public RetainedRange range() {
    return new RetainedRange(this, files, storage.start());
  }

  public LogPosition beginning() {
    return storage.start().beginning();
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

  /** IoTDB's WAL folder of the region; null unless it has the region open. */
  @Nullable Path hostDirectory() {
    return hostDirectory;
  }

  /** Whether a file is known, without I/O, to have no entry at or after that offset. */
  public boolean isEndOfSealedFile(long version, long offset) {
    WalFile file = files.known().get(version);
    return file != null && file.sealedLength() == offset;
  }

  /**
   * The listener runs on one of IoTDB's threads whenever the tail moves, and must return at once.
   */
  public void addListener(Runnable listener) {
    listeners.add(listener);
  }

  public void removeListener(Runnable listener) {
    listeners.remove(listener);
  }

  /**
   * A consumer is waiting at the tail. Until that time of the monotonic clock, new entries are
   * flushed sooner and are copied to the pending window.
   */
  public void followUntil(long timeMs) {
    if (timeMs > followedUntilMs.get()) {
      followedUntilMs.accumulateAndGet(timeMs, Math::max);
    }
  }

  boolean isFollowed(long nowMs) {
    return nowMs < followedUntilMs.get();
  }

  /** Reads the folder of an earlier run. This must come before IoTDB's own recovery. */
  void recover() throws IOException {
    recovery.readFolder();
  }

  /** For {@link LogRecovery}: the folder exists, so the log is retained. */
  void recovered(boolean wasRetired) {
    retired = wasRetired;
    retained = true;
  }

  void recoveredTail(WalTail found) {
    tail = found;
  }

  /** IoTDB has opened the region's WAL, at a new file, and goes on after that search index. */
  void attach(Path directory, long version, long lastIndex, Path file, long nowMs) {
    storage.addRun(recovery.nextRun(version, lastIndex));
    long expected = tail.file() + 1;
    boolean ranWithoutAgent = retained && version > expected;
    hostDirectory = directory;
    rolled(version, file);
    if (ranWithoutAgent) {
      recovery.adoptUnseenFiles(expected, version, nowMs);
    }
    recovery.journalUnresolvedIntents(nowMs);
  }

  /** Retains a region that IoTDB is creating, from its first byte. */
  void retainNew(Path file) throws IOException {
    synchronized (this) {
      Files.createDirectories(files.directory());
      storage.link(tail.file(), file);
      storage.markManifestDirty();
      retained = true;
    }
    storage.flushSoon();
  }

  /** IoTDB has sealed its file and created the next. */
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

  /** IoTDB has written those uncompressed bytes to the live file as one segment. */
  public void segmentWritten(long offset, ByteBuffer segment) {
    if (retained) {
      sideFiles.add(tail.file(), SegmentChecksums.SegmentCrc.of(offset, segment));
    }
  }

  /**
   * The live file now holds whole entries up to these ends.
   *
   * @param entries the added bytes, or null if they took several segments
   * @param nowMs by the monotonic clock
   */
  void appended(
      long offset,
      long physicalEnd,
      List<ArrivalIndex.ArrivalMark> marks,
      List<OriginSpan> spans,
      @Nullable ByteBuffer entries,
      long nowMs) {
    synchronized (this) {
      WalTail before = tail;
      if (retained) {
        sideFiles.add(before.file(), marks, spans);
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

  /** Puts events at the tail. Returns false if they could not be saved yet. */
  public boolean record(List<Event> added, long arrivalMs) {
    return record(added, WriteOrigin.UNINDEXED, arrivalMs);
  }

  boolean record(List<Event> added, WriteOrigin origin, long arrivalMs) {
    synchronized (this) {
      if (!retained) {
        return true;
      }
      for (Event event : added) {
        WalTail at = tail;
        events.add(new EventJournal.JournaledEvent(at.position(), arrivalMs, event, origin));
        tail = new WalTail(at.file(), at.offset(), at.physicalEnd(), at.events() + 1);
      }
    }
    try {
      events.save();
      storage.markManifestDirty();
      return true;
    } catch (IOException e) {
      LOG.debug(
          "Walfeed: cannot save an event of {}; the next flush retries and reports it", name, e);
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

  /**
   * Starts retaining at the tail, unless IoTDB has meanwhile rolled to a file that is not linked.
   */
  synchronized void retainFromTail(Consumer<LogPosition> setStart) {
    if (files.known().containsKey(tail.file())) {
      setStart.accept(tail.position());
      retained = true;
    }
  }

  synchronized void stopRetaining() {
    retained = false;
    pending.expire(Long.MAX_VALUE);
  }

  /** Deletes all that is retained. */
  void release() throws IOException {
    storage.release();
  }

  /** The region has left this node. What is retained stays until its groups have read it. */
  void retire() {
    hostDirectory = null;
    retired = true;
    storage.markManifestDirty();
    storage.flushSoon();
  }

  /** Deletes the files up to and including a sealed one. */
  public void evictThrough(WalFile last) throws IOException {
    storage.evictThrough(last);
  }

  /** Does the pending disk work on this thread, and retries what has failed. */
  public void flush() {
    storage.flush();
  }

  /** Recreates the folder if it was removed while the DataNode ran. */
  public void restoreIfRemoved(long nowMs) throws IOException {
    if (storage.restoreIfRemoved(nowMs)) {
      record(List.of(unobserved()), nowMs);
    }
  }

  /** The notice that deletes and loads of this region may have gone unreported. */
  Event unobserved() {
    return Event.ofRegion(Event.Kind.UNOBSERVED, name.database(), name.tableModel());
  }
}
