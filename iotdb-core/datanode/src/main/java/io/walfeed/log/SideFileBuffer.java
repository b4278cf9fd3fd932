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
 * Buffers the arrival marks, origins and checksums from IoTDB's WAL thread until a background
 * thread appends them to {@code N.arrivals}, {@code N.origins} and {@code N.crc}. Its monitor is
 * never held during I/O. Losing some costs only precision and checking, so they are dropped if the
 * disk fails or falls far behind.
 */
final class SideFileBuffer {
  private static final Logger LOG = LoggerFactory.getLogger(SideFileBuffer.class);
  private static final int MOST_UNSAVED = 4096;

  /**
   * The latest saved marks and spans stay in memory, so that a reader at the tail need not open the
   * index.
   */
  private static final int SAVED_MARKS_KEPT = 32;

  private record InFile<T>(long version, T value) {}

  private interface Appender<T> {
    void append(Path path, List<T> values) throws IOException;
  }

  private final RetainedFiles files;
  private final List<InFile<ArrivalMark>> marks = new ArrayList<>();
  private final List<InFile<SegmentCrc>> checksums = new ArrayList<>();
  private final List<InFile<OriginSpan>> spans = new ArrayList<>();
  private int savedMarks;
  private int savedSpans;

  SideFileBuffer(RetainedFiles files) {
    this.files = files;
  }

  synchronized void add(long version, List<ArrivalMark> newMarks, List<OriginSpan> newSpans) {
    newMarks.forEach(mark -> add(marks, version, mark));
    newSpans.forEach(span -> add(spans, version, span));
  }

  synchronized void add(long version, SegmentCrc checksum) {
    add(checksums, version, checksum);
  }

  private static <T> void add(List<InFile<T>> to, long version, T value) {
    if (to.size() < MOST_UNSAVED) {
      to.add(new InFile<>(version, value));
    }
  }

  /** The file's latest marks. All earlier ones are on disk. */
  synchronized List<ArrivalMark> latestMarks(long version) {
    return ofFile(marks, version);
  }

  /** The file's latest spans. All earlier ones are on disk. */
  synchronized List<OriginSpan> latestSpans(long version) {
    return ofFile(spans, version);
  }

  private static <T> List<T> ofFile(List<InFile<T>> values, long version) {
    return values.stream().filter(one -> one.version == version).map(InFile::value).toList();
  }

  /** One thread at a time calls this or {@link #clear}. */
  void save() {
    List<InFile<ArrivalMark>> newMarks;
    List<InFile<OriginSpan>> newSpans;
    List<InFile<SegmentCrc>> newChecksums;
    synchronized (this) {
      newMarks = List.copyOf(marks.subList(savedMarks, marks.size()));
      newSpans = List.copyOf(spans.subList(savedSpans, spans.size()));
      newChecksums = List.copyOf(checksums);
      checksums.clear();
    }
    append(newMarks, files::arrivals, ArrivalIndex::append);
    append(newSpans, files::origins, OriginIndex::append);
    append(newChecksums, files::checksums, SegmentChecksums::append);
    synchronized (this) {
      savedMarks = keepLatest(marks, savedMarks + newMarks.size());
      savedSpans = keepLatest(spans, savedSpans + newSpans.size());
    }
  }

  /** Returns how many of the saved values are left. */
  private static int keepLatest(List<?> values, int saved) {
    int kept = Math.min(saved, SAVED_MARKS_KEPT);
    values.subList(0, saved - kept).clear();
    return kept;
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
    spans.clear();
    savedMarks = 0;
    savedSpans = 0;
  }
}
