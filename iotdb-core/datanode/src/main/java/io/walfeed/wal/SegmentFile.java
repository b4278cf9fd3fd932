package io.walfeed.wal;

import io.walfeed.wal.format.EntryGrammar;
import io.walfeed.wal.format.FileLayout;
import io.walfeed.wal.format.SegmentHeader;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import org.jspecify.annotations.Nullable;

/**
 * An open WAL file. It finds segments by their headers, and leaves their content to {@link
 * SegmentDecoder}. Every length is checked against the file before anything is allocated for it.
 */
public final class SegmentFile extends FileLayout implements Closeable {
  private static final int READ_AHEAD_BYTES = 8 << 10;

  /** The JDK keeps a direct buffer of each thread's largest read, within IoTDB's off-heap limit. */
  private static final int LARGEST_READ = 256 << 10;

  /** Where a segment starts, or the last one ends. */
  record Boundary(long physical, long offset) {
    static final Boundary FIRST = new Boundary(FIRST_SEGMENT, 0);

    static Boundary after(SegmentHeader segment) {
      return new Boundary(segment.nextPhysical(), segment.offset() + segment.length());
    }
  }

  final WalFile file;
  private final FileChannel channel;
  private final int maxSegmentBytes;
  private final ReadCounters counters;

  /** Saves a system call for each header where segments are tiny. */
  private final byte[] readAhead = new byte[READ_AHEAD_BYTES];

  private long readAheadStart;
  private long readAheadEnd;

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

  @Override
  public long size() throws IOException {
    return channel.size();
  }

  public long requireSealedEnd() throws IOException {
    long end = sealedEnd();
    if (end < 0 && !wasClosedEmpty()) {
      throw damaged("it is truncated, or its footer is unreadable");
    }
    return Math.max(end, FIRST_SEGMENT);
  }

  /**
   * From 2.0.8, IoTDB closes a file that has no entries without a footer. A file that was truncated
   * to the same bytes differs only in that the agent has recorded writes to it.
   */
  private boolean wasClosedEmpty() throws IOException {
    return holdsOnlyMagic()
        && (file.sealedLength() == 0 || file.sealedLength() == WalFile.UNKNOWN)
        && !file.hasRecordedWrites();
  }

  boolean isSealedByAgent() throws IOException {
    return !wasClosedEmpty() && hasAgentFooter(requireSealedEnd());
  }

  /** Whether the footer shows that it was written after a crash, by the agent or by IoTDB. */
  public boolean isRepaired() throws IOException {
    return !wasClosedEmpty()
        && (isSealedByAgent() || lengthByFooter(requireSealedEnd()) != sealedLength());
  }

  /** The uncompressed length of a sealed file. */
  public long sealedLength() throws IOException {
    if (file.sealedLength() == WalFile.UNKNOWN) {
      file.sealedLength(locate(Long.MAX_VALUE, requireSealedEnd()).offset());
    }
    return file.sealedLength();
  }

  /** Finds the segment that holds an offset, or the end, by headers alone. */
  Boundary locate(long offset, long physicalEnd) throws IOException {
    Boundary start = file.segmentAtOrBefore(offset);
    while (start.physical < physicalEnd) {
      SegmentHeader segment = header(start, physicalEnd);
      if (offset - segment.offset() < segment.length()) {
        break;
      }
      start = Boundary.after(segment);
      file.segmentStartsAt(start.offset, start.physical);
    }
    return start;
  }

  /**
   * The end of the last whole segment of a file that is being written, or was at a crash.
   *
   * @throws WalException if what follows is damage, and not just an unfinished write
   */
  public WalTail endOfWholeSegments() throws IOException {
    long size = size();
    Boundary next = Boundary.FIRST;
    // What looks like the end marker is the last byte of an entry only if more entries follow.
    Boundary marker = null;
    while (size >= SMALLEST_WITH_ENTRY && next.physical < size) {
      SegmentHeader segment = uncheckedHeader(next, size);
      if (segment == null || segment.isZeros()) {
        break;
      }
      if (marker != null
          && (segment.fault(maxSegmentBytes) != null
              || segment.length() < EntryGrammar.PREFIX_BYTES)) {
        break;
      }
      if (requireValid(segment).nextPhysical() > size) {
        break;
      }
      marker = looksLikeEndMarker(segment) ? next : null;
      next = Boundary.after(segment);
    }
    Boundary end = marker != null ? marker : next;
    return new WalTail(file.version(), end.offset, end.physical, 0);
  }

  SegmentHeader header(Boundary start, long physicalEnd) throws IOException {
    SegmentHeader segment = uncheckedHeader(start, physicalEnd);
    if (segment == null || requireValid(segment).nextPhysical() > physicalEnd) {
      throw damagedSegment(start.physical, "runs past its end");
    }
    return segment;
  }

  /** Null if the header itself is cut short. */
  private @Nullable SegmentHeader uncheckedHeader(Boundary start, long physicalEnd)
      throws IOException {
    long physical = start.physical;
    int available = (int) Math.min(SegmentHeader.LZ4_BYTES, physicalEnd - physical);
    if (physical < readAheadStart || physical + available > readAheadEnd) {
      int length = (int) Math.min(READ_AHEAD_BYTES, physicalEnd - physical);
      readAheadEnd = readAheadStart;
      readFully(physical, readAhead, length);
      readAheadStart = physical;
      readAheadEnd = physical + length;
    }
    int at = (int) (physical - readAheadStart);
    return SegmentHeader.parse(readAhead, at, available, physical, start.offset);
  }

  private SegmentHeader requireValid(SegmentHeader segment) throws WalException {
    String fault = segment.fault(maxSegmentBytes);
    if (fault != null) {
      throw damagedSegment(segment.physical(), "has " + fault);
    }
    return segment;
  }

  /**
   * Where the first later segment starts that is compressed or longer than that. It reads nothing,
   * and returns -1 if no such header has been read ahead.
   */
  long nextLargeSegment(SegmentHeader after, int smallLength) {
    long next = after.nextPhysical();
    while (next + SegmentHeader.PLAIN_BYTES <= readAheadEnd) {
      int length = SegmentHeader.plainLength(readAhead, (int) (next - readAheadStart));
      if (length <= 0 || length > smallLength) {
        return next;
      }
      next += SegmentHeader.PLAIN_BYTES + length;
    }
    return -1;
  }

  @Override
  protected ByteBuffer read(long physical, int length) throws IOException {
    byte[] bytes = new byte[length];
    readFully(physical, bytes, length);
    return ByteBuffer.wrap(bytes);
  }

  void readFully(long physical, byte[] into, int length) throws IOException {
    int done = 0;
    if (physical >= readAheadStart && physical < readAheadEnd) {
      done = (int) Math.min(length, readAheadEnd - physical);
      System.arraycopy(readAhead, (int) (physical - readAheadStart), into, 0, done);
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

  @Override
  protected WalException damaged(String cause) {
    return WalException.damaged(file.path(), cause);
  }

  WalException damagedSegment(long physical, String fault) {
    return damaged("the segment at byte " + physical + " " + fault);
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
