package io.walfeed.wal;

import io.walfeed.common.BigEndian;
import io.walfeed.io.CheckedFile;
import io.walfeed.io.FixedRecordFile;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The checksums of one WAL file's segments, taken from IoTDB's buffer as each was written.
 *
 * <pre>
 * file   = "WFCK", int version, record*                          ascending by offset
 * record = long offset, int length, int crc32c(the segment's uncompressed bytes),
 *          int crc32c(the 16 bytes before)
 * </pre>
 *
 * A segment without an intact record is read unchecked. It was written by the first release, while
 * the agent was off, or just before a crash. One thread uses an instance at a time.
 */
public final class SegmentChecksums {
  /** One segment, by its offset. */
  public record SegmentCrc(long offset, int length, int crc) {
    public static SegmentCrc of(long offset, ByteBuffer segment) {
      return new SegmentCrc(offset, segment.remaining(), CheckedFile.checksum(segment));
    }
  }

  private static final long HEADER = 0x5746434B_00000001L;
  private static final int RECORD_BYTES = 20;
  private static final int CHECKED_BYTES = 16;
  private static final int RECORDS_READ_AT_ONCE = 256;

  private final Path path;
  private final CRC32C crc = new CRC32C();
  private ByteBuffer records = ByteBuffer.allocate(0);

  /** The file had no record for the offsets in this range when it was last read. */
  private long missingFrom;

  private long missingUntil;

  public SegmentChecksums(Path path) {
    this.path = path;
  }

  public static void append(Path path, List<SegmentCrc> checksums) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(checksums.size() * RECORD_BYTES);
    for (SegmentCrc one : checksums) {
      bytes.putLong(one.offset).putInt(one.length).putInt(one.crc);
      bytes.putInt(
          CheckedFile.checksum(bytes.slice(bytes.position() - CHECKED_BYTES, CHECKED_BYTES)));
    }
    FixedRecordFile.append(path, HEADER, RECORD_BYTES, bytes.flip());
  }

  /** Forgets which offsets had no record, since the file may have grown. */
  void refresh() {
    missingUntil = missingFrom;
  }

  /** Whether the segment differs from what was written. */
  boolean isAltered(long offset, byte[] bytes, int start, int length) throws IOException {
    SegmentCrc expected = covering(offset);
    if (expected == null) {
      return false;
    }
    crc.reset();
    crc.update(bytes, start, length);
    return !expected.equals(new SegmentCrc(offset, length, (int) crc.getValue()));
  }

  private @Nullable SegmentCrc covering(long offset) throws IOException {
    if (offset >= missingFrom && offset < missingUntil) {
      return null;
    }
    SegmentCrc found = skipTo(offset);
    if (found == null || found.offset > offset) {
      readAround(offset);
      found = skipTo(offset);
    }
    if (found != null && found.offset <= offset) {
      return found;
    }
    missingFrom = offset;
    missingUntil = found == null ? Long.MAX_VALUE : found.offset;
    return null;
  }

  /** The first intact record in memory that ends after the offset. */
  private @Nullable SegmentCrc skipTo(long offset) {
    for (;
        records.remaining() >= RECORD_BYTES;
        records.position(records.position() + RECORD_BYTES)) {
      SegmentCrc next = decode(records);
      if (next != null && offset < next.offset + next.length) {
        return next;
      }
    }
    return null;
  }

  private @Nullable SegmentCrc decode(ByteBuffer in) {
    int at = in.position();
    crc.reset();
    crc.update(in.array(), at, CHECKED_BYTES);
    return in.getInt(at + CHECKED_BYTES) == (int) crc.getValue()
        ? new SegmentCrc(in.getLong(at), in.getInt(at + 8), in.getInt(at + 12))
        : null;
  }

  private void readAround(long offset) throws IOException {
    records = ByteBuffer.allocate(0);
    try (FileChannel channel = FileChannel.open(path)) {
      ByteBuffer header = ByteBuffer.allocate(Long.BYTES);
      if (channel.read(header, 0) == Long.BYTES && header.getLong(0) == HEADER) {
        long first =
            Math.max(0, FixedRecordFile.countBelow(channel, RECORD_BYTES, 0, offset + 1) - 1);
        ByteBuffer read = ByteBuffer.allocate(RECORDS_READ_AT_ONCE * RECORD_BYTES);
        channel.read(read, Long.BYTES + first * RECORD_BYTES);
        records = read.flip();
      }
    } catch (NoSuchFileException e) {
      // A WAL file without checksums is read unchecked.
    }
  }

  /**
   * Removes the records from that offset on, whose segments are about to be cut off or rewritten.
   */
  static void truncate(Path path, long offset) throws IOException {
    try (FileChannel channel =
        FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      long kept = FixedRecordFile.countBelow(channel, RECORD_BYTES, 0, offset);
      channel.truncate(Long.BYTES + kept * RECORD_BYTES);
      channel.force(false);
    } catch (NoSuchFileException e) {
      // There are no records to remove.
    }
  }

  /** Throws if the file itself is damaged. Zeros, which a power cut leaves, are not damage. */
  public void requireIntact() throws IOException {
    try (InputStream in = new BufferedInputStream(Files.newInputStream(path))) {
      byte[] header = in.readNBytes(Long.BYTES);
      long magic = header.length < Long.BYTES ? 0 : BigEndian.getLong(header, 0);
      boolean intact = magic == HEADER || magic == 0;
      ByteBuffer zeros = ByteBuffer.allocate(RECORD_BYTES);
      for (byte[] next; intact && (next = in.readNBytes(RECORD_BYTES)).length == RECORD_BYTES; ) {
        intact = decode(ByteBuffer.wrap(next)) != null || zeros.equals(ByteBuffer.wrap(next));
      }
      if (!intact) {
        throw new WalException(
            "the checksum file " + path + " is damaged or of a later release; it may be deleted");
      }
    } catch (NoSuchFileException e) {
      // Checksums are optional.
    }
  }
}
