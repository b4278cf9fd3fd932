package io.walfeed.log;

import io.walfeed.io.CheckedFile;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.WalFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The slow side of a {@link RegionLog}: it links, saves and deletes the files of its folder.
 *
 * <p>Its monitor is held across that I/O, and is taken before the log's. The host's threads never
 * take it: they note what is owed, and a background thread does it.
 */
final class RetainedStorage {
  private static final Logger LOG = LoggerFactory.getLogger(RetainedStorage.class);
  private static final int LINK_ATTEMPTS = 10;

  private final RegionLog log;
  private final RetainedFiles files;
  private final SideFileBuffer sideFiles;
  private final Executor background;
  private final AtomicBoolean flushScheduled = new AtomicBoolean();
  private final AtomicBoolean linksOwed = new AtomicBoolean();
  private final AtomicBoolean directoryUnsynced = new AtomicBoolean();
  private final AtomicBoolean manifestUnsaved = new AtomicBoolean();
  private volatile Manifest manifest = Manifest.of(LogPosition.ZERO, LogPosition.ZERO, 0);
  private volatile @Nullable String failure;
  private boolean folderIsDurable;

  RetainedStorage(
      RegionLog log, RetainedFiles files, SideFileBuffer sideFiles, Executor background) {
    this.log = log;
    this.files = files;
    this.sideFiles = sideFiles;
    this.background = background;
  }

  /** Only its range is current: the log and its journal know the rest. */
  Manifest manifest() {
    return manifest;
  }

  @Nullable String failure() {
    return failure;
  }

  /** Reads the manifest of an earlier run. */
  Manifest load() throws IOException {
    files.load();
    try {
      manifest = CheckedFile.read(files.manifest(), Manifest.class);
    } catch (IOException e) {
      LogPosition first = LogPosition.at(files.known().isEmpty() ? 0 : files.known().firstKey(), 0);
      // A new region's manifest is saved a moment after its first file is linked.
      if (first.file() > 0 || !(e instanceof NoSuchFileException)) {
        LOG.error("Walfeed: rebuilding the damaged {} from the WAL files", files.manifest(), e);
      }
      long since = first.file() == 0 ? 0 : files.wal(first.file()).toFile().lastModified();
      manifest = Manifest.of(first, first, since);
      manifestUnsaved.set(true);
    }
    return manifest;
  }

  /** On the host's thread, which could otherwise delete the file before we have a link to it. */
  void link(long version, Path hostFile) {
    try {
      files.link(version, hostFile);
      directoryUnsynced.set(true);
    } catch (IOException e) {
      LOG.error("Walfeed: cannot link {}; trying again until the host deletes it", hostFile, e);
      oweLinks();
    }
  }

  void oweLinks() {
    linksOwed.set(true);
  }

  void oweManifest() {
    manifestUnsaved.set(true);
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

  /** Writes all that is owed. What fails stays owed. */
  synchronized void flush() {
    if (!log.isRetained()) {
      return;
    }
    try {
      Path host = log.hostDirectory();
      if (host != null) {
        settle(linksOwed, () -> linkFrom(manifest.beginning().file(), host));
      }
      sideFiles.save();
      if (!log.events().isSaved()) {
        log.events().save();
        oweManifest();
      }
      settle(manifestUnsaved, this::writeManifest);
      settle(directoryUnsynced, () -> CheckedFile.syncDirectory(files.directory()));
      failure = null;
    } catch (IOException e) {
      if (failure == null) {
        LOG.error("Walfeed: cannot write to {}: {}", files.directory(), e.toString());
      }
      failure = "cannot write to " + files.directory() + ": " + e;
    }
  }

  private interface Write {
    void run() throws IOException;
  }

  private static void settle(AtomicBoolean owed, Write write) throws IOException {
    if (owed.getAndSet(false)) {
      try {
        write.run();
      } catch (IOException e) {
        owed.set(true);
        throw e;
      }
    }
  }

  private void linkFrom(long version, Path hostDirectory) throws IOException {
    files.linkFrom(version, hostDirectory);
    directoryUnsynced.set(true);
  }

  private void writeManifest() throws IOException {
    Manifest range = manifest;
    CheckedFile.replace(
        files.manifest(),
        new Manifest(
            range.beginning(),
            range.completeFrom(),
            range.completeSinceMs(),
            log.isRetired(),
            log.events().counts()));
    if (!folderIsDurable) {
      CheckedFile.syncDirectory(files.directory().resolveSibling(""));
      folderIsDurable = true;
    }
  }

  private void saveManifest() throws IOException {
    oweManifest();
    settle(manifestUnsaved, this::writeManifest);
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
          start ->
              manifest = Manifest.of(start, start, start.equals(LogPosition.ZERO) ? 0 : nowMs));
      if (log.isRetained()) {
        deleteBeforeBeginning();
        saveManifest();
      }
    }
  }

  void deleteBeforeBeginning() throws IOException {
    for (long version : files.known().headMap(manifest.beginning().file()).keySet()) {
      files.delete(version);
    }
  }

  synchronized void release() throws IOException {
    log.stopRetaining();
    manifestUnsaved.set(false);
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
    Manifest after = manifest;
    for (WalFile file : evicted) {
      after = without(file, after);
    }
    manifest = after;
    // The manifest first: after a crash, files that it still counted on would be missing.
    try {
      saveManifest();
    } catch (IOException e) {
      LOG.debug("Walfeed: deleting files to make room for {}", files.manifest(), e);
    }
    log.events().forgetBefore(after.beginning().file());
    deleteBeforeBeginning();
    settle(manifestUnsaved, this::writeManifest);
  }

  private Manifest without(WalFile file, Manifest before) {
    LogPosition next = LogPosition.max(before.beginning(), LogPosition.at(file.version() + 1, 0));
    RetainedRange range = log.range();
    try {
      LogPosition end = range.endOf(file);
      // Evicting an empty file does not move completeFrom.
      if (!before.beginning().isBefore(end)) {
        return Manifest.of(next, before.completeFrom(), before.completeSinceMs());
      }
      return Manifest.of(
          next, end, Math.max(before.completeSinceMs(), range.lastArrivalIn(file) + 1));
    } catch (IOException e) {
      LOG.warn("Walfeed: evicting {}, which is unreadable: {}", file.path(), e.getMessage());
      long since = Math.max(before.completeSinceMs(), file.path().toFile().lastModified() + 1);
      return Manifest.of(next, next, since);
    }
  }

  /**
   * Makes the folder again if someone has removed or emptied it, from the files that the host still
   * has. The rest counts as evicted, so the groups that needed it are told.
   *
   * @return whether events of the files that are left were lost
   */
  synchronized boolean restoreIfRemoved(long nowMs) throws IOException {
    WalFile live = files.known().get(log.tail().file());
    boolean emptied =
        manifestUnsaved.get() ? !Files.exists(files.directory()) : !Files.exists(files.manifest());
    if (!log.isRetained() || (!emptied && (live == null || Files.exists(live.path())))) {
      return false;
    }
    Path host = log.hostDirectory();
    NavigableMap<Long, Path> hosts =
        host == null ? new TreeMap<>() : RetainedFiles.scan(host, RetainedFiles.HOSTS);
    Files.createDirectories(files.directory());
    WalFile lastLost = null;
    for (WalFile file : files.known().values()) {
      Path original = hosts.get(file.version());
      if (Files.exists(file.path())) {
        continue;
      }
      if (original != null) {
        Files.createLink(file.path(), original);
        directoryUnsynced.set(true);
      } else if (host != null && live != null && file.version() >= live.version()) {
        throw new IOException("the host is renaming or deleting its file " + file.version());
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
      manifest = Manifest.of(manifest.beginning(), manifest.completeFrom(), nowMs);
    }
    oweManifest();
    return log.events().rewriteRemovedFiles();
  }
}
