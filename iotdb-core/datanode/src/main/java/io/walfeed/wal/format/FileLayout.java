package io.walfeed.wal.format;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The layout of a WAL file, which has no checksums. It is <i>sealed</i> once it has a footer.
 *
 * <pre>
 * file      = "V2-WAL", segment*, [endMarker, footer, int footerLength, "V2-WAL"]
 * endMarker = a plain segment holding 0x82              see {@link SegmentHeader}
 * footer    = long firstSearchIndex, int n, int entrySize[n], [int m, long memTableId[m]]
 * </pre>
 *
 * The segments' contents, end to end, are the entries. One can span segments, but never files. A
 * subclass supplies the bytes.
 */
public abstract class FileLayout {
  private static final byte[] MAGIC = "V2-WAL".getBytes(US_ASCII);
  private static final byte[] END_MARKER = {0, 0, 0, 0, 1, (byte) 0x82};
  private static final int EMPTY_FOOTER_BYTES = 12;
  private static final int SIZES_READ_AT_ONCE = 8 << 10;

  /** Stands for the first search index in a footer that the agent wrote. */
  private static final long SEALED_BY_AGENT = Long.MIN_VALUE;

  public static final long FIRST_SEGMENT = MAGIC.length;
  public static final long SMALLEST_WITH_ENTRY =
      FIRST_SEGMENT + SegmentHeader.PLAIN_BYTES + EntryGrammar.PREFIX_BYTES;

  public abstract long size() throws IOException;

  protected abstract ByteBuffer read(long physical, int length) throws IOException;

  protected abstract IOException damaged(String cause);

  /** What precedes the segments. */
  public static ByteBuffer start() {
    return ByteBuffer.wrap(MAGIC).asReadOnlyBuffer();
  }

  /** What follows the segments when the agent seals a file whose entries have those int sizes. */
  public static ByteBuffer agentFooter(byte[] entrySizes) {
    return ByteBuffer.allocate(entrySizes.length + 64)
        .put(END_MARKER)
        .putLong(SEALED_BY_AGENT)
        .putInt(entrySizes.length / Integer.BYTES)
        .put(entrySizes)
        .putInt(EMPTY_FOOTER_BYTES + entrySizes.length)
        .put(MAGIC)
        .flip();
  }

  /** For a file of unknown origin. */
  public final void requireMagic() throws IOException {
    if (size() > 0 && (size() < MAGIC.length || !holds(0, MAGIC))) {
      throw damaged("it does not start with V2-WAL, as the WAL of a supported IoTDB does");
    }
  }

  protected final boolean holdsOnlyMagic() throws IOException {
    return size() == FIRST_SEGMENT && holds(0, MAGIC);
  }

  /** Where the segments of a sealed file end, or -1 if it is not sealed. */
  public final long sealedEnd() throws IOException {
    long size = size();
    long footerEnd = size - MAGIC.length - Integer.BYTES;
    if (footerEnd < FIRST_SEGMENT + END_MARKER.length + EMPTY_FOOTER_BYTES
        || !holds(0, MAGIC)
        || !holds(size - MAGIC.length, MAGIC)) {
      return -1;
    }
    int footerLength = read(footerEnd, Integer.BYTES).getInt();
    long marker = footerEnd - footerLength - END_MARKER.length;
    boolean sealed =
        footerLength >= EMPTY_FOOTER_BYTES && marker >= FIRST_SEGMENT && holds(marker, END_MARKER);
    return sealed ? marker : -1;
  }

  protected final boolean looksLikeEndMarker(SegmentHeader segment) throws IOException {
    return segment.length() == 1 && holds(segment.physical(), END_MARKER);
  }

  protected final boolean hasAgentFooter(long sealedEnd) throws IOException {
    return read(sealedEnd + END_MARKER.length, Long.BYTES).getLong() == SEALED_BY_AGENT;
  }

  /** The sum of the entry sizes in the footer. IoTDB's repair after a crash can get it wrong. */
  protected final long lengthByFooter(long sealedEnd) throws IOException {
    long sizes = sealedEnd + END_MARKER.length + EMPTY_FOOTER_BYTES;
    long end = sizes + (long) Integer.BYTES * read(sizes - Integer.BYTES, Integer.BYTES).getInt();
    if (end < sizes || end > size()) {
      throw damaged("its footer counts more entries than it holds");
    }
    long sum = 0;
    for (long at = sizes; at < end; at += SIZES_READ_AT_ONCE) {
      ByteBuffer part = read(at, (int) Math.min(SIZES_READ_AT_ONCE, end - at));
      while (part.hasRemaining()) {
        sum += part.getInt();
      }
    }
    return sum;
  }

  private boolean holds(long physical, byte[] expected) throws IOException {
    return read(physical, expected.length).equals(ByteBuffer.wrap(expected));
  }
}
