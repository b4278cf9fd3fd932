package io.walfeed.log;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import io.walfeed.wal.SideFiles;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalFileList;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One region's folder of retained WAL.
 *
 * <pre>
 * region       what has been retained; see {@link Manifest}
 * N.wal        a hard link to the host's file of version N
 * N.arrivals   see {@link ArrivalIndex}
 * N.events     see {@link EventJournal}
 * N.crc        see {@link SegmentChecksums}
 * ID.intent    see {@link EventIntent}
 * </pre>
 */
public final class RetainedFiles {
  static final Pattern OURS = Pattern.compile("(\\d{1,18})\\.wal");
  static final Pattern HOSTS = Pattern.compile("_(\\d{1,18})--?\\d+-\\d\\.wal");
  private static final String DISCARDED = ".discarded";
  private static final int ATTEMPTS = 3;

  private final Path directory;
  private final ConcurrentSkipListMap<Long, WalFile> files = new ConcurrentSkipListMap<>();

  public RetainedFiles(Path directory) {
    this.directory = directory;
  }

  Path directory() {
    return directory;
  }

  Path manifest() {
    return directory.resolve("region");
  }

  public Path wal(long version) {
    return directory.resolve(version + ".wal");
  }

  Path arrivals(long version) {
    return SideFiles.arrivalsOf(wal(version));
  }

  Path events(long version) {
    return directory.resolve(version + ".events");
  }

  Path checksums(long version) {
    return SideFiles.checksumsOf(wal(version));
  }

  /** The files that we linked or found at start, and have not deleted. */
  NavigableMap<Long, WalFile> known() {
    return files;
  }

  /** Reads the directory. */
  public WalFileList list() throws IOException {
    List<WalFile> found = new ArrayList<>();
    scan(directory, OURS)
        .forEach(
            (version, path) -> {
              WalFile known = files.get(version);
              found.add(known != null ? known : new WalFile(version, path));
            });
    return new WalFileList(found);
  }

  public void load() throws IOException {
    scan(directory, OURS).forEach((v, path) -> files.put(v, new WalFile(v, path)));
  }

  /** The host's thread and ours may link the same file at once. */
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

  /** Links the host's files from that version on, as far as it still has them. */
  void linkFrom(long firstVersion, Path hostDirectory) throws IOException {
    // The host renames a file when it rolls, so a listing may miss it, or have its old name.
    for (int attempt = 1; ; attempt++) {
      try {
        for (var file : scan(hostDirectory, HOSTS).tailMap(firstVersion).entrySet()) {
          link(file.getKey(), file.getValue());
        }
        if (files.containsKey(firstVersion) || attempt == ATTEMPTS) {
          return;
        }
      } catch (NoSuchFileException e) {
        if (attempt == ATTEMPTS) {
          throw e;
        }
      }
    }
  }

  void delete(long version) throws IOException {
    Files.deleteIfExists(arrivals(version));
    Files.deleteIfExists(events(version));
    Files.deleteIfExists(checksums(version));
    Files.deleteIfExists(wal(version));
    files.remove(version);
  }

  /** The folder is renamed first: after a crash, half of it would look like lost changes. */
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
      // No folder, no files.
    }
    return found;
  }
}
