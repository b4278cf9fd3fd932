package io.walfeed.group;

import com.google.common.collect.Iterables;
import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionLogs;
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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes retained WAL: committed files as the topics' retention allows, and any files once the
 * DataNode's size cap or free-disk floor is reached.
 */
public final class WalRetention {
  private static final Logger LOG = LoggerFactory.getLogger(WalRetention.class);
  private static final int AUTO_FLOOR_PERCENT = 6;

  /** Deleting takes time, and a seek or a new group may be waiting for the lock. */
  static final int MOST_FILES_TRIMMED_AT_ONCE = 32;

  /** A log's oldest file that may be evicted. */
  private record EvictionCandidate(RegionLog log, WalFile file, Need need, long modifiedMs) {}

  /** Why a file is kept, in the order in which files are evicted. */
  private enum Need {
    COMMITTED,
    FAILOVER,
    UNCOMMITTED
  }

  /** The free space of a file system, and the least that it should have. */
  public record DiskSpace(long freeBytes, long floorBytes) {}

  private final RegionLogs regions;
  private final SubscriptionRegistry subscriptions;
  private final Settings settings;
  private final InstantSource clock;

  public WalRetention(
      RegionLogs regions,
      SubscriptionRegistry subscriptions,
      Settings settings,
      InstantSource clock) {
    this.regions = regions;
    this.subscriptions = subscriptions;
    this.settings = settings;
    this.clock = clock;
  }

  public void enforce() {

    for (RegionLog log : regions.logs()) {
      try {
        log.restoreIfRemoved(clock.millis());
      } catch (IOException e) {
        LOG.error("Walfeed: cannot restore the retained WAL of {}: {}", log.name(), e.toString());
      }
      log.flush();
    }
    subscriptions.evict(this::evictRound);
  }

  private void evictRound() {
    for (RegionLog log : regions.logs()) {
      try {
        trim(log);
      } catch (IOException e) {
        LOG.error("Walfeed: cannot delete the retained WAL of {}: {}", log.name(), e.toString());
      }
    }
    // If a setting is mistyped, the cap may be at its default, which could evict uncommitted WAL.
    if (settings.problems().isEmpty()) {
      enforceCap();
    }
    regions.roots().forEach(root -> enforceFloor(root, diskOf(root)));
  }

  /** Deletes the WAL of one region that no group needs and no topic asks to keep. */
  private void trim(RegionLog log) throws IOException {
    if ((!log.isRetained() && !log.isRetired()) || subscriptions.isWantedByNewGroup(log)) {
      return;
    }
    // Usually any one reader shows that nothing can be deleted, which saves asking thousands.
    List<Subscription> first = readersOf(log).limit(1).toList();
    if (!log.isRetired() && !first.isEmpty() && lastDeletableFile(log, first) == null) {
      return;
    }
    List<Subscription> readers = readersOf(log).toList();
    if (readers.isEmpty()
        || !log.isRetained()
        || (log.isRetired() && !neededFrom(log, readers).isBefore(log.tail().position()))) {
      release(log, readers);
      return;
    }
    WalFile last = lastDeletableFile(log, readers);
    if (last != null) {
      log.evictThrough(last);
    }
  }

  private @Nullable WalFile lastDeletableFile(RegionLog log, List<Subscription> readers) {
    LogPosition needed = neededFrom(log, readers);
    RetainedRange range = log.range();
    List<WalFile> committed =
        range.sealedFiles().stream().takeWhile(file -> isCommitted(log, file, needed)).toList();
    long bytes = committed.stream().mapToLong(range::diskBytes).sum();
    WalFile last = null;
    for (WalFile file : Iterables.limit(committed, MOST_FILES_TRIMMED_AT_ONCE)) {
      if (isKeptByATopic(readers, bytes, clock.millis() - modifiedMs(file))) {
        break;
      }
      bytes -= range.diskBytes(file);
      last = file;
    }
    return last;
  }

  /** Stops retaining a region, over several rounds if it has many files. */
  private void release(RegionLog log, List<Subscription> readers) throws IOException {
    Optional<WalFile> step =
        log.range().sealedFiles().stream().skip(MOST_FILES_TRIMMED_AT_ONCE - 1).findFirst();
    if (step.isPresent()) {
      log.evictThrough(step.get());
      return;
    }
    boolean saved = true;
    for (Subscription reader : readers) {
      saved &= reader.streams().finish(log);
    }
    if (saved) {
      regions.release(log);
      readers.forEach(reader -> reader.streams().forget(log));
    }
  }

  private static boolean isKeptByATopic(List<Subscription> readers, long bytes, long ageMs) {
    return readers.stream()
        .anyMatch(
            one ->
                bytes <= one.topic().current().retentionBytes()
                    && ageMs < one.topic().current().retentionMs());
  }

  private Stream<Subscription> readersOf(RegionLog log) {
    return subscriptions.all().stream().filter(one -> one.reads(log));
  }

  private static LogPosition neededFrom(RegionLog log, List<Subscription> readers) {
    return readers.stream()
        .map(reader -> reader.progress().replicaFloorIn(log))
        .reduce(uncommittedFrom(log, readers), LogPosition::min);
  }

  private Need needFor(RegionLog log, WalFile file) {
    List<Subscription> readers = readersOf(log).toList();
    if (!isCommitted(log, file, uncommittedFrom(log, readers))) {
      return Need.UNCOMMITTED;
    }
    return isCommitted(log, file, neededFrom(log, readers)) ? Need.COMMITTED : Need.FAILOVER;
  }

  private static LogPosition uncommittedFrom(RegionLog log, List<Subscription> readers) {
    return readers.stream()
        .map(reader -> reader.streams().neededFrom(log))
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
  void enforceFloor(Path root, DiskSpace disk) {
    evict(
        disk.floorBytes - disk.freeBytes,
        candidate -> candidate.file.path().startsWith(root) && freesSpace(candidate.file),
        Setting.RETENTION_MIN_FREE_DISK_IN_BYTES);
  }

  private void evict(long excessBytes, Predicate<EvictionCandidate> helps, Setting limit) {
    for (long freed = 0; freed < excessBytes; ) {
      Optional<EvictionCandidate> next =
          regions.logs().stream()
              .flatMap(log -> candidateOf(log).stream())
              .filter(helps)
              .min(
                  Comparator.comparing(EvictionCandidate::need)
                      .thenComparingLong(EvictionCandidate::modifiedMs));
      if (next.isEmpty()) {
        return;
      }
      EvictionCandidate victim = next.get();
      if (victim.need != Need.COMMITTED) {
        LOG.warn(
            "Walfeed: the limit {} is reached, so {} is deleted although {}",
            limit.key(),
            victim.file.path(),
            victim.need == Need.FAILOVER
                ? "a failover would need it"
                : "a group has not committed it");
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

  private Optional<EvictionCandidate> candidateOf(RegionLog log) {
    return log.range().sealedFiles().stream()
        .findFirst()
        .map(file -> new EvictionCandidate(log, file, needFor(log, file), modifiedMs(file)));
  }

  private static long modifiedMs(WalFile file) {
    return file.path().toFile().lastModified();
  }

  /** While IoTDB has its own hard link to a file, deleting the agent's would free no space. */
  private static boolean freesSpace(WalFile file) {
    try {
      return (int) Files.getAttribute(file.path(), "unix:nlink") <= 1;
    } catch (IOException | UnsupportedOperationException | IllegalArgumentException unknown) {
      return true;
    }
  }

  public long retainedBytes() {
    return regions.logs().stream().mapToLong(log -> log.range().diskBytes()).sum();
  }

  public DiskSpace tightestDisk() {
    return regions.roots().stream()
        .map(this::diskOf)
        .min(Comparator.comparingLong(disk -> disk.freeBytes - disk.floorBytes))
        .orElse(new DiskSpace(0, 0));
  }

  private DiskSpace diskOf(Path root) {
    // A folder that was removed will be created again on the disk of its parent.
    File folder = root.toAbsolutePath().toFile();
    while (!folder.exists() && folder.getParentFile() != null) {
      folder = folder.getParentFile();
    }
    long total = folder.getTotalSpace();
    long auto = total / 100 * AUTO_FLOOR_PERCENT;
    long floor = total == 0 ? 0 : settings.get(Setting.RETENTION_MIN_FREE_DISK_IN_BYTES, auto);
    return new DiskSpace(folder.getUsableSpace(), floor);
  }
}
