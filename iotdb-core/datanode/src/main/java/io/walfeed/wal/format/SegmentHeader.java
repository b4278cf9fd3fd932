package io.walfeed.wal.format;

import io.walfeed.common.BigEndian;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The start of a segment, which is what IoTDB's WAL buffer held when it was written out.
 *
 * <pre>
 * segment = 0x00, int length, bytes | 0x07, int storedLength, int length, lz4Bytes
 * </pre>
 *
 * @param physical where the header is in the file
 * @param offset where the content starts in the file's uncompressed bytes
 */
public record SegmentHeader(long physical, long offset, byte kind, int storedLength, int length) {
  public static final int PLAIN_BYTES = 5;
  public static final int LZ4_BYTES = 9;
  private static final byte PLAIN = 0;
  private static final byte LZ4 = 7;
  private static final int LZ4_BEST_RATIO = 255;

  /** Checks nothing. Null if the header needs more than the available bytes. */
  public static @Nullable SegmentHeader parse(
      byte[] b, int at, int available, long physical, long offset) {
    byte kind = b[at];
    if (available < (kind == LZ4 ? LZ4_BYTES : PLAIN_BYTES)) {
      return null;
    }
    int stored = BigEndian.getInt(b, at + 1);
    int length = kind == LZ4 ? BigEndian.getInt(b, at + PLAIN_BYTES) : stored;
    return new SegmentHeader(physical, offset, kind, stored, length);
  }

  /** The length that the header at that index claims, or 0 if it is not a plain segment's. */
  public static int plainLength(byte[] b, int at) {
    return b[at] == PLAIN ? BigEndian.getInt(b, at + 1) : 0;
  }

  /** A whole plain segment with that content. */
  public static ByteBuffer plainSegment(byte[] content, int length) {
    ByteBuffer segment = ByteBuffer.allocate(PLAIN_BYTES + length);
    return segment.put(PLAIN).putInt(length).put(content, 0, length).flip();
  }

  public boolean isCompressed() {
    return kind == LZ4;
  }

  /** A power cut can leave zeros where a segment was to be written. */
  public boolean isZeros() {
    return kind == PLAIN && storedLength == 0;
  }

  /** Why IoTDB cannot have written this header, or null if it can have. */
  public @Nullable String fault(int maxLength) {
    if (kind != PLAIN && kind != LZ4) {
      return "the unknown kind " + kind;
    }
    boolean possible =
        length > 0
            && length <= Math.min(maxLength, (long) storedLength * LZ4_BEST_RATIO)
            && storedLength <= length + length / LZ4_BEST_RATIO + 16L;
    return possible ? null : "an impossible length";
  }

  public long physicalBody() {
    return physical + (kind == LZ4 ? LZ4_BYTES : PLAIN_BYTES);
  }

  public long nextPhysical() {
    return physicalBody() + storedLength;
  }
}
