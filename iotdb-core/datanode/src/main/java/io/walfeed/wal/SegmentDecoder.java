package io.walfeed.wal;

import static io.walfeed.wal.format.SegmentHeader.PLAIN_BYTES;

import io.walfeed.io.BufferPool;
import io.walfeed.wal.SegmentFile.Boundary;
import io.walfeed.wal.format.SegmentHeader;
import java.io.IOException;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;

/** Reads the content of one file's segments, decompresses it, and verifies its checksums. */
final class SegmentDecoder {
  /** Adjacent plain segments that are small are read together, up to this many bytes. */
  private static final int MERGED_BYTES = 128 << 10;

  private static final int SMALL_BYTES = MERGED_BYTES / 2;
  private static final LZ4SafeDecompressor LZ4 = LZ4Factory.fastestInstance().safeDecompressor();

  final SegmentFile segments;
  private final ReadCounters counters;
  private final SegmentChecksums checksums;

  SegmentDecoder(SegmentFile segments, ReadCounters counters) {
    this.segments = segments;
    this.counters = counters;
    this.checksums = new SegmentChecksums(segments.file.checksumsPath());
  }

  /** Reads the segment that starts there into an array from the pool. */
  DecodedSegment decode(Boundary start, long physicalEnd, BufferPool pool) throws IOException {
    SegmentHeader segment = segments.header(start, physicalEnd);
    checksums.refresh();
    DecodedSegment decoded;
    if (segment.isCompressed() || segment.length() > SMALL_BYTES) {
      byte[] bytes = segment.isCompressed() ? decompress(segment, pool) : readStored(segment, pool);
      if (checksums.isAltered(segment.offset(), bytes, 0, segment.length())) {
        throw checksumFailure(segment);
      }
      decoded = new DecodedSegment(bytes, segment.length(), start.offset(), segment.nextPhysical());
    } else {
      decoded = mergeSmall(segment, physicalEnd, pool);
    }
    segments.file.segmentStartsAt(decoded.end(), decoded.nextPhysical());
    return decoded;
  }

  private byte[] readStored(SegmentHeader segment, BufferPool pool) throws IOException {
    byte[] stored = pool.take(segment.storedLength());
    segments.readFully(segment.physicalBody(), stored, segment.storedLength());
    return stored;
  }

  private byte[] decompress(SegmentHeader segment, BufferPool pool) throws IOException {
    byte[] stored = readStored(segment, pool);
    try {
      int length = segment.length();
      byte[] bytes = pool.take(length);
      counters.decompressions().increment();
      if (LZ4.decompress(stored, 0, segment.storedLength(), bytes, 0, length) != length) {
        throw new LZ4Exception("too short");
      }
      return bytes;
    } catch (LZ4Exception e) {
      throw segments.damagedSegment(segment.physical(), "does not decompress");
    } finally {
      pool.give(stored);
    }
  }

  /** At a low rate each write has its own segment, so read many at once and drop their headers. */
  private DecodedSegment mergeSmall(SegmentHeader first, long physicalEnd, BufferPool pool)
      throws IOException {
    // A small segment often lies between large ones, whose bytes must not be read twice.
    long large = segments.nextLargeSegment(first, SMALL_BYTES);
    long end = Math.min(large < 0 ? first.physical() + MERGED_BYTES : large, physicalEnd);
    int available = (int) (end - first.physical());
    byte[] bytes = pool.take(available);
    segments.readFully(first.physical(), bytes, available);
    int at = 0;
    int length = 0;
    while (available - at > PLAIN_BYTES) {
      int size = SegmentHeader.plainLength(bytes, at);
      if (size <= 0 || size > available - at - PLAIN_BYTES) {
        break;
      }
      if (checksums.isAltered(first.offset() + length, bytes, at + PLAIN_BYTES, size)) {
        // The segments before it are delivered; the read that starts at it throws.
        if (length == 0) {
          throw checksumFailure(first);
        }
        break;
      }
      System.arraycopy(bytes, at + PLAIN_BYTES, bytes, length, size);
      length += size;
      at += PLAIN_BYTES + size;
    }
    if (length == 0) {
      throw segments.damagedSegment(first.physical(), "changed while it was read");
    }
    return new DecodedSegment(bytes, length, first.offset(), first.physical() + at);
  }

  private WalException checksumFailure(SegmentHeader segment) {
    return segments.damagedSegment(segment.physical(), "fails its checksum");
  }
}
