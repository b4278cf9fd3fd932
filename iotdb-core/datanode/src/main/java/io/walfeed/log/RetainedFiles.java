package io.walfeed.log;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalFileList;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One region's folder of retained WAL.
 *
 * <pre>
 * region       see {@link Manifest}
 * N.wal        a hard link to IoTDB's file of version N
 * N.arrivals   see {@link ArrivalIndex}
 * N.origins    see {@link OriginIndex}
 * N.events     see {@link EventJournal}
 * N.crc        see {@link SegmentChecksums}
 * ID.intent    see {@link EventIntent}
 * </pre>
 */
final class RetainedFiles {
  static final Pattern RETAINED_NAME = Pattern.compile("(\\d{1,18})\\.wal");
  static final Pattern HOST_NAME = Pattern.compile("_(\\d{1,18})--?\\d+-\\d\\.wal");
  private static final String DISCARDED = ".discarded";
  private static final int LISTING_ATTEMPTS = 3;

  private final Path directory;
  private final ConcurrentSkipListMap<Long, WalFile> files = new ConcurrentSkipListMap<>();

  RetainedFiles(Path directory) {
    this.directory = directory;
  }

  Path directory() {
    return directory;
  }

  Path manifest() {
    return directory.resolve("region");
  }

  Path wal(long version) {
    return directory.resolve(version + ".wal");
  }

  Path arrivals(long version) {
    return file(version).arrivalsPath();
  }

  Path events(long version) {
    return directory.resolve(version + ".events");
  }

  Path origins(long version) {
    return directory.resolve(version + ".origins");
  }

  Path checksums(long version) {
    return file(version).checksumsPath();
  }

  /** The known file of that version, with what its readers have cached, or else a new one. */
  private WalFile file(long version) {
    WalFile known = files.get(version);
    return known != null ? known : new WalFile(version, wal(version));
  }

  /** The files that were linked or found at start, and have not been evicted. */
  NavigableMap<Long, WalFile> known() {
    return files;
  }

  /** Reads the directory. */
  WalFileList list() throws IOException {
    return new WalFileList(
        scan(directory, RETAINED_NAME).keySet().stream().map(this::file).toList());
  }

  void load() throws IOException {
    scan(directory, RETAINED_NAME).forEach((v, path) -> files.put(v, new WalFile(v, path)));
  }

  /** IoTDB's thread and the agent's may link the same file at once. */
  void link(long version, Path hostFile) throws IOException {
    if (!files.containsKey(version)) {
      try {
        Files.createLink(wal(version), hostFile);
      } catch (FileAlreadyExistsException e) {
        if (!Files.isSameFile(wal(version), hostFile)) {
          Files.delete(wal(version));
          Files.createLink(wal(version), hostFile);
        }
      }
      files.putIfAbsent(version, new WalFile(version, wal(version)));
    }
  }

  /** Links IoTDB's files from that version on, as far as it still has them. */
  void linkFrom(long firstVersion, Path hostDirectory) throws IOException {
    // IoTDB renames a file when it rolls, so a listing may miss it, or have its old name.
    for (int attempt = 1; ; attempt++) {
      try {
        for (var file : scan(hostDirectory, HOST_NAME).tailMap(firstVersion).entrySet()) {
          link(file.getKey(), file.getValue());
        }
        if (files.containsKey(firstVersion) || attempt == LISTING_ATTEMPTS) {
          return;
        }
      } catch (NoSuchFileException e) {
        if (attempt == LISTING_ATTEMPTS) {
          throw e;
        }
      }
    }
  }

  void delete(long version) throws IOException {
    Files.deleteIfExists(arrivals(version));
    Files.deleteIfExists(origins(version));
    Files.deleteIfExists(events(version));
    Files.deleteIfExists(checksums(version));
    Files.deleteIfExists(wal(version));
    files.remove(version);
  }

  /**
   * Renames the folder first, because after a crash a half-deleted one would look like data loss.
   */
  void deleteAll() throws IOException {
    files.clear();
    if (Files.exists(directory)) {
      Path discarded = directory.resolveSibling(directory.getFileName() + DISCARDED);
      deleteIfDiscarded(discarded);
      deleteIfDiscarded(Files.move(directory, discarded));
    }
  }

  static void deleteIfDiscarded(Path folder) throws IOException {
    if (folder.toString().endsWith(DISCARDED) && Files.exists(folder)) {
      MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }

  static NavigableMap<Long, Path> scan(Path folder, Pattern name) throws IOException {
    NavigableMap<Long, Path> found = new TreeMap<>();
    try (DirectoryStream<Path> paths = Files.newDirectoryStream(folder)) {
      for (Path path : paths) {
        Matcher matcher = name.matcher(path.getFileName().toString());
        if (matcher.matches()) {
          found.put(Long.parseLong(matcher.group(1)), path);
        }
      }
    } catch (NoSuchFileException e) {
      // A missing folder has no files.
    }
    return found;
  }
}
