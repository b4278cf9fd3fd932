package io.walfeed.wal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.walfeed.io.BufferPool;
import io.walfeed.wal.format.EntryGrammar;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.util.Map;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;
import org.jspecify.annotations.Nullable;

/**
 * An open WAL file, seen as segments. The format is the host's: big-endian, without checksums. Ours
 * are in {@link SegmentChecksums}.
 *
 * <pre>
 * file    = "V2-WAL" segment* [ endMarker footer int footerLength "V2-WAL" ]
 * segment = 0x00 int length bytes | 0x07 int storedLength int length lz4Bytes
 * endMarker = a plain segment holding 0x82
 * footer  = long firstSearchIndex, int n, int entrySize[n], [int m, long memTableId[m]]
 * </pre>
 *
 * Entries span segments at any byte, but never files. Every length is checked against the file
 * before anything is allocated for it.
 */
public final class SegmentFile implements Closeable {
  public static final byte[] MAGIC = "V2-WAL".getBytes(US_ASCII);
  public static final long FIRST_SEGMENT = MAGIC.length;
  public static final byte[] END_MARKER = {0, 0, 0, 0, 1, (byte) 0x82};
  public static final int EMPTY_FOOTER_BYTES = 12;

  /** Stands for the first search index in a footer that {@link CrashSeal} wrote. */
  public static final long SEALED_BY_US = Long.MIN_VALUE;

  public static final long SMALLEST_WITH_ENTRY = FIRST_SEGMENT + 5 + EntryGrammar.PREFIX_BYTES;

  private static final byte PLAIN = 0;
  private static final byte LZ4 = 7;
  private static final int PLAIN_HEADER = 5;
  private static final int LZ4_HEADER = 9;
  private static final int LZ4_BEST_RATIO = 255;
  private static final int RUN_BYTES = 128 << 10;
  private static final int WINDOW_BYTES = 8 << 10;

  /** The JDK keeps a direct buffer of the largest read for each thread, out of the host's quota. */
  private static final int LARGEST_READ = 256 << 10;

  private static final LZ4SafeDecompressor DECOMPRESSOR =
      LZ4Factory.fastestInstance().safeDecompressor();

  /** A segment's header. {@code physical} is where it stands, {@code offset} what it holds. */
  record Segment(long physical, long offset, byte kind, int storedLength, int length) {
    long body() {
      return physical + (kind == LZ4 ? LZ4_HEADER : PLAIN_HEADER);
    }

    long nextPhysical() {
      return body() + storedLength;
    }

    Place next() {
      return new Place(nextPhysical(), offset + length);
    }
  }

  /** Where a segment starts, or the last one ends. */
  public record Place(long physical, long offset) {}

  private final WalFile file;
  private final FileChannel channel;
  private final int maxSegmentBytes;
  private final ReadCounters counters;
  private final SegmentChecksums checksums;

  /** Saves a system call for each header where segments are tiny. */
  private final ByteBuffer window = ByteBuffer.allocate(WINDOW_BYTES).limit(0);

  private long windowStart;

  SegmentFile(WalFile file, int maxSegmentBytes, ReadCounters counters) throws IOException {
    this.file = file;
    this.maxSegmentBytes = maxSegmentBytes;
    this.counters = counters;
    checksums = new SegmentChecksums(SideFiles.checksumsOf(file.path()));
    try {
      channel = FileChannel.open(file.path());
    } catch (NoSuchFileException e) {
      throw new WalException("WAL file " + file.path() + " is missing");
    }
    counters.opens().increment();
  }

  WalFile file() {
    return file;
  }

  public long size() throws IOException {
    return channel.size();
  }

  /** Where the segments of a sealed file end, or -1 if it is not sealed. */
  public long sealedEnd() throws IOException {
    long size = size();
    long trailer = size - MAGIC.length - Integer.BYTES;
    if (trailer < FIRST_SEGMENT + END_MARKER.length + EMPTY_FOOTER_BYTES
        || !holds(0, MAGIC)
        || !holds(size - MAGIC.length, MAGIC)) {
      return -1;
    }
    int footerLength = read(trailer, Integer.BYTES).getInt();
    long marker = trailer - footerLength - END_MARKER.length;
    boolean sealed =
        footerLength >= EMPTY_FOOTER_BYTES && marker >= FIRST_SEGMENT && holds(marker, END_MARKER);
    return sealed ? marker : -1;
  }

  /** The agent has no use for this: it knows whose file it has. */
  public void requireMagic() throws IOException {
    if (size() > 0 && (size() < MAGIC.length || !holds(0, MAGIC))) {
      throw damaged("it does not start with V2-WAL, as the WAL of a supported IoTDB does");
    }
  }

  public long requireSealedEnd() throws IOException {
    long end = sealedEnd();
    if (end < 0 && !wasClosedEmpty()) {
      throw damaged("it is truncated, or its footer is unreadable");
    }
    return Math.max(end, FIRST_SEGMENT);
  }

  /**
   * From 2.0.8 the host closes a file that has no entries without a footer. What the agent saw
   * being written tells such a file from one that has been cut down to its first bytes.
   */
  private boolean wasClosedEmpty() throws IOException {
    return size() == FIRST_SEGMENT
        && holds(0, MAGIC)
        && (file.sealedLength() == 0 || file.sealedLength() == WalFile.UNKNOWN)
        && !SideFiles.hasNotedWrites(file.path());
  }

  boolean isSealedByUs() throws IOException {
    return !wasClosedEmpty()
        && read(requireSealedEnd() + END_MARKER.length, Long.BYTES).getLong() == SEALED_BY_US;
  }

  /** Whether the footer shows that it was written after a crash, by us or by the host. */
  public boolean isRepaired() throws IOException {
    return !wasClosedEmpty()
        && (isSealedByUs() || lengthByFooter(requireSealedEnd()) != sealedLength());
  }

  /** The sum of the entry sizes in the footer. The host's repair can get it wrong. */
  private long lengthByFooter(long sealedEnd) throws IOException {
    long sizes = sealedEnd + END_MARKER.length + EMPTY_FOOTER_BYTES;
    long end = sizes + (long) Integer.BYTES * read(sizes - Integer.BYTES, Integer.BYTES).getInt();
    if (end < sizes || end > size()) {
      throw damaged("its footer counts more entries than it holds");
    }
    long sum = 0;
    for (long at = sizes; at < end; at += WINDOW_BYTES) {
      ByteBuffer part = read(at, (int) Math.min(WINDOW_BYTES, end - at));
      while (part.hasRemaining()) {
        sum += part.getInt();
      }
    }
    return sum;
  }

  /** The uncompressed length of a sealed file. */
  public long sealedLength() throws IOException {
    if (file.sealedLength() == WalFile.UNKNOWN) {
      file.sealedLength(locate(Long.MAX_VALUE, requireSealedEnd()).offset());
    }
    return file.sealedLength();
  }

  /** Finds the segment that holds an offset, or the end, by headers alone. */
  public Place locate(long offset, long physicalEnd) throws IOException {
    Map.Entry<Long, Long> known = file.segmentAtOrBefore(offset);
    Place place = new Place(known.getValue(), known.getKey());
    while (place.physical < physicalEnd) {
      Segment segment = segment(place, physicalEnd);
      if (offset - segment.offset < segment.length) {
        break;
      }
      place = segment.next();
      file.segmentStartsAt(place.offset, place.physical);
    }
    return place;
  }

  /**
   * The end of the last whole segment of a file that is being written, or was when its process
   * died.
   *
   * @throws WalException if it goes on with what no crash leaves behind
   */
  public Place endOfWholeSegments() throws IOException {
    long size = size();
    Place place = new Place(FIRST_SEGMENT, 0);
    if (size < SMALLEST_WITH_ENTRY) {
      return place;
    }
    // What looks like the end marker is the last byte of an entry only if more entries follow.
    Place marker = null;
    while (place.physical < size) {
      Segment segment = header(place, size);
      if (segment == null || (segment.storedLength == 0 && segment.kind == PLAIN)) {
        break;
      }
      if (marker != null && (!isPossible(segment) || segment.length < EntryGrammar.PREFIX_BYTES)) {
        break;
      }
      if (requirePossible(segment).nextPhysical() > size) {
        break;
      }
      marker = segment.length == 1 && holds(place.physical, END_MARKER) ? place : null;
      place = segment.next();
    }
    return marker != null ? marker : place;
  }

  Segment segment(Place place, long physicalEnd) throws IOException {
    Segment segment = header(place, physicalEnd);
    if (segment == null || requirePossible(segment).nextPhysical() > physicalEnd) {
      throw damaged("the segment at byte " + place.physical + " runs past its end");
    }
    return segment;
  }

  /** Unchecked. Null if the header itself is cut short. */
  private @Nullable Segment header(Place place, long physicalEnd) throws IOException {
    long physical = place.physical;
    int wanted = (int) Math.min(LZ4_HEADER, physicalEnd - physical);
    if (physical < windowStart || physical + wanted > windowStart + window.limit()) {
      int length = (int) Math.min(WINDOW_BYTES, physicalEnd - physical);
      window.limit(0);
      readFully(physical, window.array(), length);
      window.limit(length);
      windowStart = physical;
    }
    int at = (int) (physical - windowStart);
    byte kind = window.get(at);
    if (wanted < (kind == LZ4 ? LZ4_HEADER : PLAIN_HEADER)) {
      return null;
    }
    int stored = window.getInt(at + 1);
    int length = kind == LZ4 ? window.getInt(at + PLAIN_HEADER) : stored;
    return new Segment(physical, place.offset, kind, stored, length);
  }

  private boolean isPossible(Segment segment) {
    return (segment.kind == PLAIN || segment.kind == LZ4)
        && segment.length > 0
        && segment.length <= Math.min(maxSegmentBytes, (long) segment.storedLength * LZ4_BEST_RATIO)
        && segment.storedLength <= segment.length + segment.length / LZ4_BEST_RATIO + 16L;
  }

  private Segment requirePossible(Segment segment) throws WalException {
    if (!isPossible(segment)) {
      String fault =
          segment.kind == PLAIN || segment.kind == LZ4
              ? "an impossible length"
              : "the unknown kind " + segment.kind;
      throw damaged("the segment at byte " + segment.physical + " has " + fault);
    }
    return segment;
  }

  public static ByteBuffer plainSegment(byte[] bytes, int length) {
    return ByteBuffer.allocate(PLAIN_HEADER + length)
        .put(PLAIN)
        .putInt(length)
        .put(bytes, 0, length)
        .flip();
  }

  /** Reads the block that starts there into an array from the pool. */
  public DecodedSegment load(Place place, long physicalEnd, BufferPool pool) throws IOException {
    Segment segment = segment(place, physicalEnd);
    checksums.refresh();
    DecodedSegment block;
    if (segment.kind == LZ4) {
      block = decompress(segment, pool);
      requireUnaltered(segment, block.bytes());
    } else if (segment.length > RUN_BYTES / 2) {
      byte[] bytes = pool.take(segment.length);
      readFully(segment.body(), bytes, segment.length);
      requireUnaltered(segment, bytes);
      block = new DecodedSegment(bytes, segment.length, segment.offset, segment.nextPhysical());
    } else {
      block = readRun(segment, physicalEnd, pool);
    }
    file.segmentStartsAt(block.end(), block.nextPhysical());
    return block;
  }

  private void requireUnaltered(Segment segment, byte[] bytes) throws IOException {
    if (checksums.isAltered(segment.offset, bytes, 0, segment.length)) {
      throw altered(segment);
    }
  }

  private WalException altered(Segment segment) {
    return damaged("the segment at byte " + segment.physical + " fails its checksum");
  }

  private DecodedSegment decompress(Segment segment, BufferPool pool) throws IOException {
    byte[] stored = pool.take(segment.storedLength);
    try {
      readFully(segment.body(), stored, segment.storedLength);
      byte[] bytes = pool.take(segment.length);
      counters.decompressions().increment();
      if (DECOMPRESSOR.decompress(stored, 0, segment.storedLength, bytes, 0, segment.length)
          != segment.length) {
        throw new LZ4Exception("too short");
      }
      return new DecodedSegment(bytes, segment.length, segment.offset, segment.nextPhysical());
    } catch (LZ4Exception e) {
      throw damaged("the segment at byte " + segment.physical + " does not decompress");
    } finally {
      pool.give(stored);
    }
  }

  /** A trickle leaves a segment for every write: read many at once, and drop their headers. */
  private DecodedSegment readRun(Segment first, long physicalEnd, BufferPool pool)
      throws IOException {
    int available = (int) (Math.min(likelyEndOfRun(first), physicalEnd) - first.physical);
    byte[] bytes = pool.take(available);
    readFully(first.physical, bytes, available);
    ByteBuffer view = ByteBuffer.wrap(bytes);
    int at = 0;
    int length = 0;
    while (available - at > PLAIN_HEADER && bytes[at] == PLAIN) {
      int size = view.getInt(at + 1);
      if (size <= 0 || size > available - at - PLAIN_HEADER) {
        break;
      }
      if (checksums.isAltered(first.offset + length, bytes, at + PLAIN_HEADER, size)) {
        // The segments before it are delivered; the read that starts at it throws.
        if (length == 0) {
          throw altered(first);
        }
        break;
      }
      System.arraycopy(bytes, at + PLAIN_HEADER, bytes, length, size);
      length += size;
      at += PLAIN_HEADER + size;
    }
    if (length == 0) {
      throw damaged("the segment at byte " + first.physical + " changed while it was read");
    }
    return new DecodedSegment(bytes, length, first.offset, first.physical + at);
  }

  /** Small segments often stand alone between large ones, which must not be read with each. */
  private long likelyEndOfRun(Segment first) {
    long next = first.nextPhysical();
    while (next + PLAIN_HEADER <= windowStart + window.limit()) {
      int at = (int) (next - windowStart);
      int size = window.getInt(at + 1);
      if (window.get(at) != PLAIN || size <= 0 || size > RUN_BYTES / 2) {
        return next;
      }
      next += PLAIN_HEADER + size;
    }
    return first.physical + RUN_BYTES;
  }

  private boolean holds(long physical, byte[] expected) throws IOException {
    return read(physical, expected.length).equals(ByteBuffer.wrap(expected));
  }

  private ByteBuffer read(long physical, int length) throws IOException {
    byte[] bytes = new byte[length];
    readFully(physical, bytes, length);
    return ByteBuffer.wrap(bytes);
  }

  private void readFully(long physical, byte[] into, int length) throws IOException {
    int done = 0;
    if (physical >= windowStart && physical < windowStart + window.limit()) {
      done = (int) Math.min(length, windowStart + window.limit() - physical);
      window.get((int) (physical - windowStart), into, 0, done);
    }
    counters.bytesRead().add(length - done);
    while (done < length) {
      ByteBuffer part = ByteBuffer.wrap(into, done, Math.min(LARGEST_READ, length - done));
      int read = channel.read(part, physical + done);
      if (read < 0) {
        throw damaged("it is truncated at byte " + (physical + done));
      }
      done += read;
    }
  }

  WalException damaged(String what) {
    return WalException.damaged(file.path(), what);
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
