package io.walfeed.log;

import io.walfeed.log.ArrivalIndex.ArrivalMark;
import io.walfeed.wal.SegmentChecksums;
import io.walfeed.wal.SegmentChecksums.SegmentCrc;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Buffers the arrival marks and checksums from IoTDB's WAL thread until a background thread appends
 * them to {@code N.arrivals} and {@code N.crc}. Its monitor is never held during I/O. Losing some
 * costs only precision and checking, so they are dropped if the disk fails or falls far behind.
 */
final class SideFileBuffer {
  private static final Logger LOG = LoggerFactory.getLogger(SideFileBuffer.class);
  private static final int MOST_UNSAVED = 4096;

  /**
   * The latest saved marks stay in memory, so that a reader at the tail need not open the index.
   */
  private static final int SAVED_MARKS_KEPT = 32;

  private record InFile<T>(long version, T value) {}

  private interface Appender<T> {
    void append(Path path, List<T> values) throws IOException;
  }

  private final RetainedFiles files;
  private final List<InFile<ArrivalMark>> marks = new ArrayList<>();
  private final List<InFile<SegmentCrc>> checksums = new ArrayList<>();
  private int savedMarks;

  SideFileBuffer(RetainedFiles files) {
    this.files = files;
  }

  synchronized void add(long version, List<ArrivalMark> added) {
    for (ArrivalMark mark : added) {
      if (marks.size() < MOST_UNSAVED) {
        marks.add(new InFile<>(version, mark));
      }
    }
  }

  synchronized void add(long version, SegmentCrc checksum) {
    if (checksums.size() < MOST_UNSAVED) {
      checksums.add(new InFile<>(version, checksum));
    }
  }

  /** The file's latest marks. All earlier ones are on disk. */
  synchronized List<ArrivalMark> latestMarks(long version) {
    return marks.stream().filter(mark -> mark.version == version).map(InFile::value).toList();
  }

  /** One thread at a time calls this or {@link #clear}. */
  void save() {
    List<InFile<ArrivalMark>> newMarks;
    List<InFile<SegmentCrc>> newChecksums;
    synchronized (this) {
      newMarks = List.copyOf(marks.subList(savedMarks, marks.size()));
      newChecksums = List.copyOf(checksums);
      checksums.clear();
    }
    append(newMarks, files::arrivals, ArrivalIndex::append);
    append(newChecksums, files::checksums, SegmentChecksums::append);
    synchronized (this) {
      int saved = savedMarks + newMarks.size();
      savedMarks = Math.min(saved, SAVED_MARKS_KEPT);
      marks.subList(0, saved - savedMarks).clear();
    }
  }

  private <T> void append(List<InFile<T>> values, LongFunction<Path> paths, Appender<T> appender) {
    values.stream()
        .filter(value -> files.known().containsKey(value.version))
        .collect(
            Collectors.groupingBy(
                InFile::version, Collectors.mapping(InFile::value, Collectors.toList())))
        .forEach(
            (version, ofFile) -> {
              try {
                appender.append(paths.apply(version), ofFile);
              } catch (IOException e) {
                LOG.debug("Walfeed: cannot append to {}", paths.apply(version), e);
              }
            });
  }

  synchronized void clear() {
    marks.clear();
    checksums.clear();
    savedMarks = 0;
  }
}
