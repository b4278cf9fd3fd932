package io.walfeed.log;

import io.walfeed.io.CheckedFile;
import io.walfeed.io.DurableFiles;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.WalFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The disk work of a {@link RegionLog}: it links, saves and deletes the files of its folder.
 *
 * <p>Its monitor is held across that I/O, and is taken before the log's. IoTDB's writers and WAL
 * threads never take it: they mark what is dirty, and a background thread writes it.
 */
final class RetainedStorage {
  private static final Logger LOG = LoggerFactory.getLogger(RetainedStorage.class);
  private static final int LINK_ATTEMPTS = 10;

  private final RegionLog log;
  private final RetainedFiles files;
  private final SideFileBuffer sideFiles;
  private final Executor background;
  private final AtomicBoolean flushScheduled = new AtomicBoolean();
  private final AtomicBoolean linksMissing = new AtomicBoolean();
  private final AtomicBoolean directoryDirty = new AtomicBoolean();
  private final AtomicBoolean manifestDirty = new AtomicBoolean();
  private volatile RetainedStart start = new RetainedStart(LogPosition.ZERO, LogPosition.ZERO, 0);
  private volatile List<WalRun> runs = List.of();
  private volatile @Nullable String failure;
  private boolean folderIsDurable;

  RetainedStorage(
      RegionLog log, RetainedFiles files, SideFileBuffer sideFiles, Executor background) {
    this.log = log;
    this.files = files;
    this.sideFiles = sideFiles;
    this.background = background;
  }

  RetainedStart start() {
    return start;
  }

  List<WalRun> runs() {
    return runs;
  }

  void addRun(WalRun run) {
    runs = WalRun.append(runs, run);
    markManifestDirty();
  }

  @Nullable String failure() {
    return failure;
  }

  /** Reads the manifest of an earlier run, or rebuilds it. */
  Manifest load() throws IOException {
    files.load();
    try {
      Manifest stored = Manifest.read(files.manifest());
      start = stored.start();
      runs = Objects.requireNonNullElse(stored.runs(), List.of());
      return stored;
    } catch (IOException e) {
      LogPosition first = LogPosition.at(files.known().isEmpty() ? 0 : files.known().firstKey(), 0);
      // Missing is normal for a new region: the manifest is saved just after the first link.
      if (first.file() > 0 || !(e instanceof NoSuchFileException)) {
        LOG.error("Walfeed: rebuilding the damaged {} from the WAL files", files.manifest(), e);
      }
      long since = first.file() == 0 ? 0 : files.wal(first.file()).toFile().lastModified();
      start = new RetainedStart(first, first, since);
      markManifestDirty();
      return Manifest.of(start, false, Map.of(), runs);
    }
  }

  /** Runs on IoTDB's thread, which could otherwise delete the file before it is linked. */
  void link(long version, Path hostFile) {
    try {
      files.link(version, hostFile);
      directoryDirty.set(true);
    } catch (IOException e) {
      LOG.error(
          "Walfeed: cannot link {}; retrying, but its data is lost if IoTDB deletes it first",
          hostFile,
          e);
      markLinksMissing();
    }
  }

  void markLinksMissing() {
    linksMissing.set(true);
  }

  void markManifestDirty() {
    manifestDirty.set(true);
  }

  void flushSoon() {
    if (!flushScheduled.get() && flushScheduled.compareAndSet(false, true)) {
      background.execute(
          () -> {
            flushScheduled.set(false);
            flush();
          });
    }
  }

  /** Writes all that is dirty. What fails stays dirty, for the next flush. */
  synchronized void flush() {
    if (!log.isRetained()) {
      return;
    }
    try {
      Path host = log.hostDirectory();
      if (host != null) {
        writeIfDirty(linksMissing, () -> linkFrom(start.beginning().file(), host));
      }
      sideFiles.save();
      if (!log.events().isSaved()) {
        log.events().save();
        markManifestDirty();
      }
      writeIfDirty(manifestDirty, this::writeManifest);
      writeIfDirty(directoryDirty, () -> DurableFiles.syncDirectory(files.directory()));
      failure = null;
    } catch (IOException e) {
      if (failure == null) {
        LOG.error("Walfeed: cannot write to {}: {}", files.directory(), e.toString());
      }
      failure = "cannot write to " + files.directory() + ": " + e;
    }
  }

  private interface DiskWrite {
    void run() throws IOException;
  }

  private static void writeIfDirty(AtomicBoolean dirty, DiskWrite write) throws IOException {
    if (dirty.getAndSet(false)) {
      try {
        write.run();
      } catch (IOException e) {
        dirty.set(true);
        throw e;
      }
    }
  }

  private void linkFrom(long version, Path hostDirectory) throws IOException {
    files.linkFrom(version, hostDirectory);
    directoryDirty.set(true);
  }

  private void writeManifest() throws IOException {
    CheckedFile.replace(
        files.manifest(), Manifest.of(start, log.isRetired(), log.events().savedCounts(), runs));
    if (!folderIsDurable) {
      DurableFiles.syncDirectory(files.directory().resolveSibling(""));
      folderIsDurable = true;
    }
  }

  private void saveManifest() throws IOException {
    markManifestDirty();
    writeIfDirty(manifestDirty, this::writeManifest);
  }

  /** Links the live file, and starts to retain at the tail once that lies in a linked file. */
  synchronized void retain(long nowMs) throws IOException {
    for (int attempt = 1; !log.isRetained(); attempt++) {
      Path host = log.hostDirectory();
      try {
        if (host == null) {
          files.deleteAll();
          return;
        }
        Files.createDirectories(files.directory());
        linkFrom(log.tail().file(), host);
        if (attempt > LINK_ATTEMPTS) {
          throw new IOException("the live WAL file of " + log.name() + " is not in " + host);
        }
      } catch (IOException e) {
        files.deleteAll();
        throw e;
      }
      log.retainFromTail(
          tail -> start = new RetainedStart(tail, tail, tail.equals(LogPosition.ZERO) ? 0 : nowMs));
      if (log.isRetained()) {
        deleteBeforeBeginning();
        saveManifest();
      }
    }
  }

  void deleteBeforeBeginning() throws IOException {
    for (long version : files.known().headMap(start.beginning().file()).keySet()) {
      files.delete(version);
    }
  }

  synchronized void release() throws IOException {
    log.stopRetaining();
    manifestDirty.set(false);
    failure = null;
    folderIsDurable = false;
    sideFiles.clear();
    log.events().forgetBefore(Long.MAX_VALUE);
    files.deleteAll();
  }

  synchronized void evictThrough(WalFile last) throws IOException {
    List<WalFile> evicted = List.copyOf(files.known().headMap(last.version(), true).values());
    if (evicted.isEmpty()) {
      return;
    }
    sideFiles.save();
    RetainedStart after = start;
    for (WalFile file : evicted) {
      after = afterEvicting(file, after);
    }
    start = after;
    // Save the manifest first, or after a crash the deleted files would count as missing.
    try {
      saveManifest();
    } catch (IOException e) {
      LOG.debug(
          "Walfeed: cannot save {}; retrying after the eviction has freed space",
          files.manifest(),
          e);
    }
    log.events().forgetBefore(after.beginning().file());
    deleteBeforeBeginning();
    writeIfDirty(manifestDirty, this::writeManifest);
  }

  private RetainedStart afterEvicting(WalFile file, RetainedStart before) {
    LogPosition next = LogPosition.max(before.beginning(), LogPosition.at(file.version() + 1, 0));
    RetainedRange range = log.range();
    try {
      LogPosition end = range.endOf(file);
      // Evicting an empty file does not move completeFrom.
      if (!before.beginning().isBefore(end)) {
        return new RetainedStart(next, before.completeFrom(), before.completeSinceMs());
      }
      return new RetainedStart(
          next, end, Math.max(before.completeSinceMs(), range.lastArrivalIn(file) + 1));
    } catch (IOException e) {
      LOG.warn("Walfeed: evicting {}, which is unreadable: {}", file.path(), e.getMessage());
      long since = Math.max(before.completeSinceMs(), file.path().toFile().lastModified() + 1);
      return new RetainedStart(next, next, since);
    }
  }

  /**
   * Recreates the folder if someone has removed or emptied it, from the files that IoTDB still has.
   * The rest counts as evicted, so the groups that needed it are told.
   *
   * @return whether events were lost that belong to the restored files
   */
  synchronized boolean restoreIfRemoved(long nowMs) throws IOException {
    WalFile live = files.known().get(log.tail().file());
    boolean emptied =
        manifestDirty.get() ? !Files.exists(files.directory()) : !Files.exists(files.manifest());
    if (!log.isRetained() || (!emptied && (live == null || Files.exists(live.path())))) {
      return false;
    }
    Path host = log.hostDirectory();
    NavigableMap<Long, Path> hostFiles =
        host == null ? new TreeMap<>() : RetainedFiles.scan(host, RetainedFiles.HOST_NAME);
    Files.createDirectories(files.directory());
    WalFile lastLost = null;
    for (WalFile file : files.known().values()) {
      Path original = hostFiles.get(file.version());
      if (Files.exists(file.path())) {
        continue;
      }
      if (original != null) {
        Files.createLink(file.path(), original);
        directoryDirty.set(true);
      } else if (host != null && live != null && file.version() >= live.version()) {
        throw new IOException("IoTDB is just renaming or deleting its WAL file " + file.version());
      } else {
        lastLost = file;
      }
    }
    if (!emptied) {
      return false;
    }
    LOG.error("Walfeed: {} was removed; making it again from the host's files", files.directory());
    folderIsDurable = false;
    if (lastLost != null) {
      evictThrough(lastLost);
      start = new RetainedStart(start.beginning(), start.completeFrom(), nowMs);
    }
    markManifestDirty();
    return log.events().rewriteRemovedFiles();
  }
}
