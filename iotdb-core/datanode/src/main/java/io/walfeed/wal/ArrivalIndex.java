package io.walfeed.wal;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * When the entries of one WAL file arrived. A mark holds for the entries up to the next mark, and
 * there is one for each millisecond that saw a write.
 *
 * <pre>
 * file = "WFAT", int version, (long offset, long epochMillis)*      both ascending
 * </pre>
 *
 * It is not synced: after a power cut the last entries seem to have arrived earlier than they did.
 */
public final class ArrivalIndex {
  /** An entry's offset and its time. */
  public record Mark(long offset, long timeMs) {}

  private static final long HEADER = 0x57464154_00000001L;
  private static final int MARK_BYTES = 16;
  private static final int OFFSET_FIELD = 0;
  private static final int TIME_FIELD = 8;
  private static final int MARKS_READ_AT_ONCE = 512;

  private final Path path;
  private ByteBuffer marks = ByteBuffer.allocate(0);
  private long timeMs;
  private long validFrom;
  private long validUntil;

  ArrivalIndex(Path path) {
    this.path = path;
  }

  static FileChannel openForAppend(Path path) throws IOException {
    FileChannel channel = FileChannel.open(path, CREATE, APPEND);
    try {
      // A full disk may have let part of a mark through.
      long size = channel.size();
      channel.truncate(size < Long.BYTES ? 0 : size - (size - Long.BYTES) % MARK_BYTES);
      if (size < Long.BYTES) {
        CheckedFile.writeFully(channel, ByteBuffer.allocate(Long.BYTES).putLong(0, HEADER));
      }
      return channel;
    } catch (IOException e) {
      channel.close();
      throw e;
    }
  }

  static void append(FileChannel channel, List<Mark> marks) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(marks.size() * MARK_BYTES);
    marks.forEach(mark -> bytes.putLong(mark.offset).putLong(mark.timeMs));
    CheckedFile.writeFully(channel, bytes.flip());
  }

  /**
   * When the entry at that offset arrived, or 0 if that was not recorded. It is quick for ascending
   * offsets. A reader does not see marks that were appended after it reached the last one.
   */
  public long timeOf(long offset) throws IOException {
    while (offset >= validUntil && marks.remaining() >= 2 * MARK_BYTES) {
      validFrom = marks.getLong();
      timeMs = marks.getLong();
      validUntil = marks.getLong(marks.position());
    }
    if (offset < validFrom || offset >= validUntil) {
      long index = firstAtLeast(OFFSET_FIELD, offset + 1);
      ByteBuffer before = read(index - 1, index > 0 ? 1 : 0);
      validFrom = before.hasRemaining() ? before.getLong() : 0;
      timeMs = before.hasRemaining() ? before.getLong() : 0;
      marks = read(index, MARKS_READ_AT_ONCE);
      validUntil = marks.hasRemaining() ? marks.getLong(0) : Long.MAX_VALUE;
    }
    return timeMs;
  }

  @Nullable Mark firstAtOrAfter(long time) throws IOException {
    return mark(firstAtLeast(TIME_FIELD, time));
  }

  @Nullable Mark last() throws IOException {
    return mark(firstAtLeast(OFFSET_FIELD, Long.MAX_VALUE) - 1);
  }

  private @Nullable Mark mark(long index) throws IOException {
    ByteBuffer bytes = read(index, index >= 0 ? 1 : 0);
    Mark mark = bytes.hasRemaining() ? new Mark(bytes.getLong(), bytes.getLong()) : null;
    if (mark != null && (mark.offset < 0 || mark.timeMs < 0)) {
      throw damaged();
    }
    return mark;
  }

  private WalException damaged() {
    return new WalException(
        "the arrival index " + path + " is damaged or of a later release; it may be deleted");
  }

  private long firstAtLeast(int field, long value) throws IOException {
    try (FileChannel channel = FileChannel.open(path)) {
      ByteBuffer number = ByteBuffer.allocate(Long.BYTES);
      // A power cut can leave zeros, which read as no record.
      if (channel.read(number, 0) == Long.BYTES
          && number.getLong(0) != HEADER
          && number.getLong(0) != 0) {
        throw damaged();
      }
      long low = 0;
      long high = Math.max(0, channel.size() - Long.BYTES) / MARK_BYTES;
      while (low < high) {
        long middle = (low + high) >>> 1;
        channel.read(number.clear(), Long.BYTES + middle * MARK_BYTES + field);
        if (number.getLong(0) < value) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      return low;
    } catch (NoSuchFileException e) {
      return 0;
    }
  }

  private ByteBuffer read(long index, int count) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(count * MARK_BYTES);
    if (count > 0) {
      try (FileChannel channel = FileChannel.open(path)) {
        channel.read(bytes, Long.BYTES + index * MARK_BYTES);
      } catch (NoSuchFileException e) {
        // The file has no entries, or was written while the agent was away.
      }
    }
    return bytes.limit(bytes.position() / MARK_BYTES * MARK_BYTES).position(0);
  }
}
