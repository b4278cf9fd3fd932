package io.walfeed.broker;

import com.google.common.collect.Iterables;
import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.log.RegionLog;
import io.walfeed.log.Regions;
import io.walfeed.log.RetainedRange;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.WalFile;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Lets go of retained WAL: by the topics' wishes, and past the node's limits by force. */
final class Retention {
  private static final Logger LOG = LoggerFactory.getLogger(Retention.class);
  private static final int AUTO_FLOOR_PERCENT = 6;

  /** Deleting takes time, and a seek or a new group may be waiting for the lock. */
  static final int MOST_FILES_TRIMMED_AT_ONCE = 32;

  /** A log's oldest file that may be evicted. */
  private record Candidate(RegionLog log, WalFile file, boolean committed, long modifiedMs) {}

  /** Of the file system that has the least room above its floor. */
  record Disk(long freeBytes, long floorBytes) {}

  private final Regions regions;
  private final Subscriptions subscriptions;
  private final Settings settings;
  private final InstantSource clock;

  Retention(Regions regions, Subscriptions subscriptions, Settings settings, InstantSource clock) {
    this.regions = regions;
    this.subscriptions = subscriptions;
    this.settings = settings;
    this.clock = clock;
  }

  void enforce() {

    for (RegionLog log : regions.logs()) {
      try {
        log.restoreIfRemoved(clock.millis());
      } catch (IOException e) {
        LOG.error("Walfeed: cannot restore the retained WAL of {}: {}", log.name(), e.toString());
      }
      log.flush();
    }
    synchronized (subscriptions) {
      for (RegionLog log : regions.logs()) {
        try {
          trim(log);
        } catch (IOException e) {
          LOG.error("Walfeed: cannot delete the retained WAL of {}: {}", log.name(), e.toString());
        }
      }
      // The default of a mistyped limit could cost a group its data.
      if (settings.problems().isEmpty()) {
        enforceCap();
      }
      regions.roots().forEach(root -> enforceFloor(root, diskOf(root)));
    }
  }

  private void trim(RegionLog log) throws IOException {
    if ((!log.isRetained() && !log.isRetired())
        || subscriptions.isWantedByNewGroup(log)
        || isKeptAsItIs(log)) {
      return;
    }
    List<Subscription> readers = readersOf(log);
    LogPosition needed = neededFrom(log, readers);
    if (readers.isEmpty()
        || !log.isRetained()
        || (log.isRetired() && !needed.isBefore(log.tail().position()))) {
      release(log, readers);
      return;
    }
    RetainedRange range = log.range();
    List<WalFile> committed =
        range.sealedFiles().stream().takeWhile(file -> isCommitted(log, file, needed)).toList();
    long bytes = committed.stream().mapToLong(range::diskBytes).sum();
    WalFile last = null;
    for (WalFile file : Iterables.limit(committed, MOST_FILES_TRIMMED_AT_ONCE)) {
      if (isWanted(readers, bytes, clock.millis() - modifiedMs(file))) {
        break;
      }
      bytes -= range.diskBytes(file);
      last = file;
    }
    if (last != null) {
      log.evictThrough(last);
    }
  }

  /**
   * The usual case, which the first reader that is asked mostly settles, however many there are.
   */
  private boolean isKeptAsItIs(RegionLog log) {
    if (log.isRetired()) {
      return false;
    }
    RetainedRange range = log.range();
    WalFile oldest = Iterables.getFirst(range.sealedFiles(), null);
    long bytes = range.sealedFiles().stream().mapToLong(range::diskBytes).sum();
    long ageMs = oldest == null ? 0 : clock.millis() - modifiedMs(oldest);
    return subscriptions.all().stream()
        .filter(one -> one.wants(log))
        .anyMatch(
            one ->
                oldest == null
                    || isWanted(List.of(one), bytes, ageMs)
                    || !isCommitted(log, oldest, one.neededFrom(log)));
  }

  private void release(RegionLog log, List<Subscription> readers) throws IOException {
    Optional<WalFile> step =
        log.range().sealedFiles().stream().skip(MOST_FILES_TRIMMED_AT_ONCE - 1).findFirst();
    if (step.isPresent()) {
      log.evictThrough(step.get());
      return;
    }
    boolean saved = true;
    for (Subscription reader : readers) {
      saved &= reader.finish(log);
    }
    if (saved) {
      regions.release(log);
      readers.forEach(reader -> reader.forget(log));
    }
  }

  private static boolean isWanted(List<Subscription> readers, long bytes, long ageMs) {
    return readers.stream()
        .anyMatch(one -> bytes <= one.topic.retentionBytes() && ageMs < one.topic.retentionMs());
  }

  private List<Subscription> readersOf(RegionLog log) {
    return subscriptions.all().stream().filter(one -> one.wants(log)).toList();
  }

  private static LogPosition neededFrom(RegionLog log, List<Subscription> readers) {
    return readers.stream()
        .map(reader -> reader.neededFrom(log))
        .reduce(log.tail().position(), LogPosition::min);
  }

  private static boolean isCommitted(RegionLog log, WalFile file, LogPosition needed) {
    if (file.version() != needed.file()) {
      return file.version() < needed.file();
    }
    try {
      return !needed.isBefore(log.range().endOf(file));
    } catch (IOException damaged) {
      return false;
    }
  }

  private void enforceCap() {
    Setting cap = Setting.RETENTION_MAX_SIZE_IN_BYTES;
    evict(retainedBytes() - settings.get(cap), candidate -> true, cap);
  }

  /** The disk is measured once: some file systems show freed space only seconds later. */
  void enforceFloor(Path root, Disk disk) {
    evict(
        disk.floorBytes - disk.freeBytes,
        candidate -> candidate.file.path().startsWith(root) && freesSpace(candidate.file),
        Setting.RETENTION_MIN_FREE_DISK_IN_BYTES);
  }

  private void evict(long excessBytes, Predicate<Candidate> helps, Setting limit) {
    for (long freed = 0; freed < excessBytes; ) {
      Optional<Candidate> next =
          regions.logs().stream()
              .flatMap(log -> candidateOf(log).stream())
              .filter(helps)
              .min(
                  Comparator.comparing((Candidate candidate) -> !candidate.committed)
                      .thenComparingLong(Candidate::modifiedMs));
      if (next.isEmpty()) {
        return;
      }
      Candidate victim = next.get();
      if (!victim.committed) {
        LOG.warn(
            "Walfeed: past {}, so {} goes though a group has not committed it",
            limit.key(),
            victim.file.path());
      }
      freed += victim.log.range().diskBytes(victim.file);
      try {
        victim.log.evictThrough(victim.file);
      } catch (IOException e) {
        LOG.error("Walfeed: cannot evict {}: {}", victim.file.path(), e.toString());
        return;
      }
    }
  }

  private Optional<Candidate> candidateOf(RegionLog log) {
    return log.range().sealedFiles().stream()
        .findFirst()
        .map(
            file ->
                new Candidate(
                    log,
                    file,
                    isCommitted(log, file, neededFrom(log, readersOf(log))),
                    modifiedMs(file)));
  }

  private static long modifiedMs(WalFile file) {
    return file.path().toFile().lastModified();
  }

  /** While the host has its own link to a file, deleting ours would lose data and gain nothing. */
  private static boolean freesSpace(WalFile file) {
    try {
      return (int) Files.getAttribute(file.path(), "unix:nlink") <= 1;
    } catch (IOException | UnsupportedOperationException | IllegalArgumentException unknown) {
      return true;
    }
  }

  long retainedBytes() {
    return regions.logs().stream().mapToLong(log -> log.range().diskBytes()).sum();
  }

  Disk tightestDisk() {
    return regions.roots().stream()
        .map(this::diskOf)
        .min(Comparator.comparingLong(disk -> disk.freeBytes - disk.floorBytes))
        .orElse(new Disk(0, 0));
  }

  private Disk diskOf(Path root) {
    // A folder that someone has removed is made again on the disk of its parent.
    File folder = root.toAbsolutePath().toFile();
    while (!folder.exists() && folder.getParentFile() != null) {
      folder = folder.getParentFile();
    }
    long total = folder.getTotalSpace();
    long auto = total / 100 * AUTO_FLOOR_PERCENT;
    long floor = total == 0 ? 0 : settings.get(Setting.RETENTION_MIN_FREE_DISK_IN_BYTES, auto);
    return new Disk(folder.getUsableSpace(), floor);
  }
}
