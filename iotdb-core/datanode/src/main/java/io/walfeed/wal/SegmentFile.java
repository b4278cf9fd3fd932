package io.walfeed.wal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.util.Map;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;

/**
 * An open WAL file, seen as segments. The format is the host's: big-endian, without checksums.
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
final class SegmentFile implements Closeable {
  static final byte[] MAGIC = "V2-WAL".getBytes(US_ASCII);
  static final long FIRST_SEGMENT = MAGIC.length;
  static final byte[] END_MARKER = {0, 0, 0, 0, 1, (byte) 0x82};
  static final int EMPTY_FOOTER_BYTES = 12;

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
  record Segment(long physical, long offset, boolean compressed, int storedLength, int length) {
    long body() {
      return physical + (compressed ? LZ4_HEADER : PLAIN_HEADER);
    }

    long nextPhysical() {
      return body() + storedLength;
    }
  }

  /** Where a segment starts, or the last one ends. */
  record Place(long physical, long offset) {}

  private final WalFile file;
  private final FileChannel channel;
  private final int maxSegmentBytes;
  private final ReadCounters counters;

  /** Saves a system call for each header where segments are tiny. */
  private final ByteBuffer window = ByteBuffer.allocate(WINDOW_BYTES).limit(0);

  private long windowStart;

  SegmentFile(WalFile file, int maxSegmentBytes, ReadCounters counters) throws IOException {
    this.file = file;
    this.maxSegmentBytes = maxSegmentBytes;
    this.counters = counters;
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

  long size() throws IOException {
    return channel.size();
  }

  /** Where the segments of a sealed file end, or -1 if it is not sealed. */
  long sealedEnd() throws IOException {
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

  long requireSealedEnd() throws IOException {
    long end = sealedEnd();
    if (end < 0) {
      throw damaged("it is truncated, or its footer is unreadable");
    }
    return end;
  }

  /** The sum of the entry sizes in the footer. After a crash it differs from the real length. */
  long lengthByFooter(long sealedEnd) throws IOException {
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
  long sealedLength() throws IOException {
    if (file.sealedLength() == WalFile.UNKNOWN) {
      file.sealedLength(locate(Long.MAX_VALUE, requireSealedEnd()).offset());
    }
    return file.sealedLength();
  }

  /** Finds the segment that holds an offset, or the end, by headers alone. */
  Place locate(long offset, long physicalEnd) throws IOException {
    Map.Entry<Long, Long> known = file.segmentAtOrBefore(offset);
    Place place = new Place(known.getValue(), known.getKey());
    while (place.physical < physicalEnd) {
      Segment segment = segment(place, physicalEnd);
      if (offset - segment.offset < segment.length) {
        break;
      }
      place = new Place(segment.nextPhysical(), segment.offset + segment.length);
      file.segmentStartsAt(place.offset, place.physical);
    }
    return place;
  }

  /** The end of the last whole segment of a file that was being written when its process died. */
  long lastWholeSegmentEnd() throws IOException {
    long size = size();
    Place place = new Place(FIRST_SEGMENT, 0);
    try {
      while (place.physical < size) {
        place = new Place(segment(place, size).nextPhysical(), 0);
      }
    } catch (WalException torn) {
      return place.physical;
    }
    return place.physical;
  }

  Segment segment(Place place, long physicalEnd) throws IOException {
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
    if (kind != PLAIN && kind != LZ4) {
      throw damaged("the segment at byte " + physical + " has the unknown kind " + kind);
    }
    if (wanted >= (kind == LZ4 ? LZ4_HEADER : PLAIN_HEADER)) {
      int stored = window.getInt(at + 1);
      int length = kind == LZ4 ? window.getInt(at + PLAIN_HEADER) : stored;
      Segment segment = new Segment(physical, place.offset, kind == LZ4, stored, length);
      if (stored > 0
          && length > 0
          && length <= Math.min(maxSegmentBytes, (long) stored * LZ4_BEST_RATIO)
          && segment.nextPhysical() <= physicalEnd) {
        return segment;
      }
    }
    throw damaged("the segment at byte " + physical + " has an impossible length");
  }

  /** Reads the block that starts there into an array from the pool. */
  Block load(Place place, long physicalEnd, BufferPool pool) throws IOException {
    Segment segment = segment(place, physicalEnd);
    Block block;
    if (segment.compressed) {
      block = decompress(segment, pool);
    } else if (segment.length > RUN_BYTES / 2) {
      byte[] bytes = pool.take(segment.length);
      readFully(segment.body(), bytes, segment.length);
      block = new Block(bytes, segment.length, segment.offset, segment.nextPhysical());
    } else {
      block = readRun(segment, physicalEnd, pool);
    }
    file.segmentStartsAt(block.end(), block.nextPhysical());
    return block;
  }

  private Block decompress(Segment segment, BufferPool pool) throws IOException {
    byte[] stored = pool.take(segment.storedLength);
    try {
      readFully(segment.body(), stored, segment.storedLength);
      byte[] bytes = pool.take(segment.length);
      counters.decompressions().increment();
      if (DECOMPRESSOR.decompress(stored, 0, segment.storedLength, bytes, 0, segment.length)
          != segment.length) {
        throw new LZ4Exception("too short");
      }
      return new Block(bytes, segment.length, segment.offset, segment.nextPhysical());
    } catch (LZ4Exception e) {
      throw damaged("the segment at byte " + segment.physical + " does not decompress");
    } finally {
      pool.give(stored);
    }
  }

  /** A trickle leaves a segment for every write: read many at once, and drop their headers. */
  private Block readRun(Segment first, long physicalEnd, BufferPool pool) throws IOException {
    int available = (int) Math.min(RUN_BYTES, physicalEnd - first.physical);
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
      System.arraycopy(bytes, at + PLAIN_HEADER, bytes, length, size);
      length += size;
      at += PLAIN_HEADER + size;
    }
    if (length == 0) {
      throw damaged("the segment at byte " + first.physical + " changed while it was read");
    }
    return new Block(bytes, length, first.offset, first.physical + at);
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
    for (int done = 0; done < length; ) {
      ByteBuffer part = ByteBuffer.wrap(into, done, Math.min(LARGEST_READ, length - done));
      int read = channel.read(part, physical + done);
      if (read < 0) {
        throw damaged("it is truncated at byte " + (physical + done));
      }
      done += read;
    }
    counters.bytesRead().add(length);
  }

  WalException damaged(String what) {
    return WalException.damaged(file.path(), what);
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
