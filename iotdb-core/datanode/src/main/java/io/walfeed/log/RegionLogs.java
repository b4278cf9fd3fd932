package io.walfeed.log;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The logs of this node: one for each open region, and those kept from regions that have left. */
public final class RegionLogs {
  private static final Logger LOG = LoggerFactory.getLogger(RegionLogs.class);
  private static final SecureRandom RANDOM = new SecureRandom();

  private final Map<Path, Path> retentionRootOfWalRoot = new LinkedHashMap<>();
  private final SharedLogResources context;
  private final List<RegionLog> logs = new CopyOnWriteArrayList<>();
  private final Map<Integer, RegionTap> taps = new ConcurrentHashMap<>();

  public RegionLogs(Map<Path, Path> retentionRootOfWalRoot, SharedLogResources context) {
    retentionRootOfWalRoot.forEach(
        (walRoot, root) ->
            this.retentionRootOfWalRoot.put(
                walRoot.toAbsolutePath().normalize(), root.toAbsolutePath().normalize()));
    this.context = context;
  }

  public List<RegionLog> logs() {
    return logs;
  }

  public Collection<Path> roots() {
    return Set.copyOf(retentionRootOfWalRoot.values());
  }

  public @Nullable RegionTap tap(int region) {
    return taps.get(region);
  }

  /** The tap that feeds that log; null once the region has left. */
  public @Nullable RegionTap tapOf(RegionLog log) {
    RegionTap tap = taps.get(log.name().region());
    return tap != null && tap.log() == log ? tap : null;
  }

  /** Tries a hard link from each WAL folder, and returns a message for each that fails. */
  public List<String> probeLinks() {
    List<String> problems = new ArrayList<>();
    retentionRootOfWalRoot.forEach(
        (walRoot, root) -> {
          // Probe with a plain file, because IoTDB treats every folder in its WAL root as a region.
          Path probe = walRoot.resolve("walfeed-probe");
          Path link = root.resolve("probe");
          try {
            if (root.startsWith(walRoot)) {
              throw new IOException("the retention folder must lie outside the WAL folder");
            }
            Files.createDirectories(walRoot);
            Files.createDirectories(root);
            Files.deleteIfExists(link);
            Files.createLink(link, Files.write(probe, new byte[0]));
          } catch (IOException | UnsupportedOperationException e) {
            problems.add("cannot make hard links from " + walRoot + " in " + root + " (" + e + ")");
          } finally {
            probe.toFile().delete();
            link.toFile().delete();
          }
        });
    return problems;
  }

  /** Reads what earlier runs retained. This must come before IoTDB's own recovery. */
  public void recover() throws IOException {
    for (Path root : roots()) {
      if (!Files.isDirectory(root)) {
        continue;
      }
      try (DirectoryStream<Path> folders = Files.newDirectoryStream(root, Files::isDirectory)) {
        for (Path folder : folders) {
          RegionName name = RegionName.ofFolder(folder.getFileName().toString());
          if (name != null) {
            recover(new RegionLog(name, root, context), folder);
          } else {
            deleteIfDiscarded(folder);
          }
        }
      }
    }
  }

  private void recover(RegionLog log, Path folder) {
    logs.add(log);
    try {
      log.recover();
    } catch (IOException e) {
      LOG.error("Walfeed: cannot recover {}; its readers will stop at the damage", folder, e);
    }
  }

  private static void deleteIfDiscarded(Path folder) {
    try {
      RetainedFiles.deleteIfDiscarded(folder);
    } catch (IOException e) {
      LOG.warn(
          "Walfeed: cannot delete {}, which is no longer needed; remove it by hand", folder, e);
    }
  }

  /**
   * IoTDB has opened a region's WAL, with that file as its live one.
   *
   * @param lastIndex IoTDB's first write will have the search index after this
   * @param hasGroups whether any group exists. If so, a new region is retained from its first byte,
   *     until it is known whether a topic selects it.
   */
  public RegionTap opened(
      String database,
      int region,
      long version,
      long lastIndex,
      Path file,
      BooleanSupplier hasGroups,
      Runnable wakeSerializer) {
    Path directory = Objects.requireNonNull(file.toAbsolutePath().normalize().getParent());
    // Continue an earlier log only if IoTDB's file versions continue; otherwise retire it.
    RegionLog log = null;
    for (RegionLog earlier : logs) {
      if (earlier.name().region() == region && !earlier.isRetired()) {
        if (log == null
            && version > earlier.tail().file()
            && earlier.name().database().equals(database)) {
          log = earlier;
        } else {
          earlier.retire();
        }
      }
    }
    boolean isNew = log == null;
    if (log == null) {
      RegionName name = new RegionName(database, region, RANDOM.nextLong());
      log = new RegionLog(name, rootFor(directory), context);
    }
    log.attach(directory, version, lastIndex, file, context.clocks().wall().millis());

    RegionTap tap = new RegionTap(log, context, lastIndex, wakeSerializer);
    log.setTracker(tap.origins());
    taps.put(region, tap);
    if (isNew) {
      logs.add(log);
    }
    // Ask only once the log is in the list, so that a group that starts later finds it there.
    if (isNew && version == 0 && hasGroups.getAsBoolean()) {
      try {
        log.retainNew(file);
      } catch (IOException e) {
        LOG.error("Walfeed: cannot retain the first writes of {}: {}", log.name(), e.toString());
      }
    }
    return tap;
  }

  /** Null unless the region's WAL has been open in this run. */
  public @Nullable StrayWal openedAgain(int region) {
    RegionTap tap = taps.get(region);
    return tap == null ? null : new StrayWal(tap, context.clocks().wall());
  }

  /** IoTDB has deleted the region's WAL. */
  public void deleted(int region) {
    RegionTap tap = taps.remove(region);
    if (tap != null) {
      tap.closed();
      tap.log().retire();
    }
  }

  /** Once IoTDB has started, a region that it has not opened is gone. */
  public void retireUnopened() {
    logs.stream()
        .filter(log -> log.hostDirectory() == null && !log.isRetired())
        .forEach(RegionLog::retire);
  }

  /** Deletes a log's files, and forgets it if its region is gone. */
  public void release(RegionLog log) throws IOException {
    if (log.isRetired()) {
      logs.remove(log);
    }
    log.release();
  }

  private Path rootFor(Path directory) {
    for (Map.Entry<Path, Path> roots : retentionRootOfWalRoot.entrySet()) {
      if (roots.getKey().equals(directory.getParent())) {
        return roots.getValue();
      }
    }
    return retentionRootOfWalRoot.values().iterator().next();
  }
}
