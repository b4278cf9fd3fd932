package io.walfeed.broker;

import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.CommitState;
import io.walfeed.wal.CheckedFile;
import io.walfeed.wal.RegionLog;
import io.walfeed.wal.RegionName;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The folder of progress files: one {@link CheckedFile} for each group and topic. */
final class ProgressStore {
  private static final String SUFFIX = ".progress";

  /**
   * A file's content. A region that is not listed is read from its very beginning.
   *
   * @param idleMs how long the group has had no member, counting only while the DataNode ran
   */
  record Stored(Registration registration, long idleMs, boolean expired, List<Stream> streams) {
    Stored {
      Objects.requireNonNull(registration, "registration is missing");
      streams = List.copyOf(streams);
    }

    static Stored blank(Registration registration) {
      return new Stored(registration, 0, false, List.of());
    }

    CommitState.Progress progressIn(RegionName region) {
      for (Stream stream : streams) {
        if (stream.region == region.region() && stream.incarnation == region.incarnation()) {
          return new CommitState.Progress(stream.epoch, stream.position);
        }
      }
      return new CommitState.Progress(0, LogPosition.ZERO);
    }
  }

  record Stream(int region, long incarnation, long epoch, LogPosition position) {
    Stream {
      Objects.requireNonNull(position, "position is missing");
    }

    static Stream of(RegionLog log, long epoch, LogPosition position) {
      return new Stream(log.name().region(), log.name().incarnation(), epoch, position);
    }
  }

  private final Path directory;

  ProgressStore(Path directory) {
    this.directory = directory;
  }

  Path pathOf(GroupKey key) {
    return directory.resolve(key.digest() + SUFFIX);
  }

  List<Path> files() throws IOException {
    List<Path> found = new ArrayList<>();
    if (Files.exists(directory)) {
      try (DirectoryStream<Path> files = Files.newDirectoryStream(directory, "*" + SUFFIX)) {
        files.forEach(found::add);
      }
    }
    return found;
  }

  Stored read(Path file) throws IOException {
    Stored stored = CheckedFile.read(file, Stored.class);
    if (!file.equals(pathOf(stored.registration.key()))) {
      throw new IOException("it holds the progress of " + stored.registration.key());
    }
    return stored;
  }

  void write(Stored stored) throws IOException {
    Files.createDirectories(directory);
    CheckedFile.replace(pathOf(stored.registration.key()), stored);
  }

  void delete(GroupKey key) throws IOException {
    Files.deleteIfExists(pathOf(key));
  }
}
