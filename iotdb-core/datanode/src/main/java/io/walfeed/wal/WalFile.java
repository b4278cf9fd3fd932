package io.walfeed.wal;

import io.walfeed.io.FixedRecordFile;
import io.walfeed.wal.SegmentFile.Boundary;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;

/** One WAL file, with a cache of what its readers have found out about it. */
public final class WalFile {
  public static final long UNKNOWN = -1;
  private static final long INDEX_INTERVAL_BYTES = 512 << 10;

  private final long version;
  private final Path path;

  /** A sparse index of the segments, by offset. */
  private final ConcurrentSkipListMap<Long, Boundary> segments =
      new ConcurrentSkipListMap<>(Map.of(0L, Boundary.FIRST));

  private volatile long sealedLength = UNKNOWN;

  /** The size on disk of a sealed file and the files beside it, once it has been measured. */
  public volatile long diskBytes = UNKNOWN;

  public WalFile(long version, Path path) {
    this.version = version;
    this.path = path;
  }

  public long version() {
    return version;
  }

  public Path path() {
    return path;
  }

  public Path checksumsPath() {
    return withSuffix(".crc");
  }

  public Path arrivalsPath() {
    return withSuffix(".arrivals");
  }

  private Path withSuffix(String suffix) {
    return path.resolveSibling(
        String.valueOf(path.getFileName()).replaceFirst("\\.wal$", "") + suffix);
  }

  /** Whether the agent has stored a checksum or an arrival time for this file. */
  boolean hasRecordedWrites() {
    return FixedRecordFile.hasRecords(checksumsPath())
        || FixedRecordFile.hasRecords(arrivalsPath());
  }

  /** The uncompressed length of a sealed file's entries, or {@link #UNKNOWN}. */
  public long sealedLength() {
    return sealedLength;
  }

  public void sealedLength(long length) {
    sealedLength = length;
  }

  Boundary segmentAtOrBefore(long offset) {
    return segments.floorEntry(offset).getValue();
  }

  public void segmentStartsAt(long offset, long physical) {
    if (offset - segments.floorKey(offset) >= INDEX_INTERVAL_BYTES) {
      segments.put(offset, new Boundary(physical, offset));
    }
  }
}
