package io.walfeed.broker;

import io.walfeed.io.CheckedFile;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionName;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.CommitState;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The folder of progress files: one {@link CheckedFile} for each group and topic. */
final class ProgressStore {
  private static final String SUFFIX = ".progress";

  /**
   * A file's content. A region that is not listed is read from its very beginning.
   *
   * @param idleMs how long the group has had no member, counting only while the DataNode ran
   * @param missedSinceMs if it has expired: when its oldest uncommitted change arrived, or 0
   * @param untoldGap changes that the group has gone on without, until a member has been told
   */
  record Stored(
      Registration registration,
      long idleMs,
      boolean expired,
      List<Stream> streams,
      long missedSinceMs,
      @Nullable String untoldGap) {
    Stored {
      Objects.requireNonNull(registration, "registration is missing");
      streams = List.copyOf(streams);
    }

    static Stored starting(
        Registration registration, List<Stream> streams, @Nullable String untoldGap) {
      return new Stored(registration, 0, false, streams, 0, untoldGap);
    }
  }

  /**
   * The group's place in one stream. The first release stored only the first four components.
   *
   * @param start where the group began
   * @param selectedEnd see {@link CommitState.Progress}
   * @param gone the region has left, and its WAL is no longer needed
   */
  record Stream(
      int region,
      long incarnation,
      long epoch,
      LogPosition position,
      String database,
      LogPosition start,
      LogPosition selectedEnd,
      boolean gone) {
    Stream {
      Objects.requireNonNull(position, "position is missing");
      database = Objects.requireNonNullElse(database, "");
      start = Objects.requireNonNullElse(start, LogPosition.ZERO);
      selectedEnd = Objects.requireNonNullElse(selectedEnd, position);
    }

    static Stream of(RegionLog log, LogPosition start, CommitState.Progress at) {
      RegionName name = log.name();
      return new Stream(
          name.region(),
          name.incarnation(),
          at.epoch(),
          at.position(),
          name.database(),
          start,
          at.selectedEnd(),
          false);
    }

    CommitState.Progress progress() {
      return new CommitState.Progress(epoch, position, selectedEnd);
    }

    Stream begunAt(LogPosition first) {
      return new Stream(region, incarnation, epoch, position, database, first, selectedEnd, gone);
    }

    Stream asGone() {
      return new Stream(region, incarnation, epoch, position, database, start, selectedEnd, true);
    }

    /** Gone with changes that may have come after the position. */
    Stream asLost() {
      LogPosition beyond = LogPosition.at(position.file() + 1, 0);
      return new Stream(region, incarnation, epoch, position, database, start, beyond, true);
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
