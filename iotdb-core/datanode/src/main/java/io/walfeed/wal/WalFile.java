package io.walfeed.wal;

import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;

/** One WAL file, with what its readers have learned about it. All of that can be rebuilt. */
public final class WalFile {
  public static final long UNKNOWN = -1;

  private static final long INDEX_INTERVAL_BYTES = 512 << 10;

  private final long version;
  private final Path path;

  /** Sparse: from an uncompressed offset to the place of the segment that starts there. */
  private final ConcurrentSkipListMap<Long, Long> segments =
      new ConcurrentSkipListMap<>(Map.of(0L, SegmentFile.FIRST_SEGMENT));

  private volatile long sealedLength = UNKNOWN;

  /** With its side files, once it is sealed. */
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

  /** The uncompressed length of a sealed file's entries, or {@link #UNKNOWN}. */
  public long sealedLength() {
    return sealedLength;
  }

  public void sealedLength(long length) {
    sealedLength = length;
  }

  Map.Entry<Long, Long> segmentAtOrBefore(long offset) {
    return segments.floorEntry(offset);
  }

  public void segmentStartsAt(long offset, long physical) {
    if (offset - segments.floorKey(offset) >= INDEX_INTERVAL_BYTES) {
      segments.put(offset, physical);
    }
  }
}
