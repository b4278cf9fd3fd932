package io.walfeed.log;

import io.walfeed.io.FixedRecordFile;
import io.walfeed.wal.WalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * When the entries of one WAL file arrived. A mark gives the time of the entries from its offset up
 * to the next mark, and there is one for each millisecond that saw a write.
 *
 * <pre>
 * file = "WFAT", int version, (long offset, long epochMillis)*      both ascending
 * </pre>
 *
 * It is written a moment after the WAL, and not synced: after a crash the last entries can seem to
 * have arrived earlier than they did.
 */
public final class ArrivalIndex {
  /** An entry's offset and its time. */
  record ArrivalMark(long offset, long timeMs) {}

  /**
   * The file's latest marks, which may not be on disk yet.
   *
   * @param end no more marks will be added before this offset
   */
  record LatestMarks(List<ArrivalMark> marks, long end) {}

  private static final long HEADER = 0x57464154_00000001L;
  private static final int MARK_BYTES = 16;
  private static final int OFFSET_FIELD = 0;
  private static final int TIME_FIELD = 8;
  private static final int MARKS_READ_AT_ONCE = 512;

  private final Path path;
  private final Supplier<LatestMarks> latest;
  private ByteBuffer marks = ByteBuffer.allocate(0);
  private long timeMs;
  private long validFrom;
  private long validUntil;

  ArrivalIndex(Path path) {
    this(path, () -> new LatestMarks(List.of(), Long.MAX_VALUE));
  }

  ArrivalIndex(Path path, Supplier<LatestMarks> latest) {
    this.path = path;
    this.latest = latest;
  }

  static void append(Path path, List<ArrivalMark> marks) throws IOException {
    FixedRecordFile.append(path, HEADER, MARK_BYTES, encode(marks));
  }

  private static ByteBuffer encode(List<ArrivalMark> marks) {
    ByteBuffer bytes = ByteBuffer.allocate(marks.size() * MARK_BYTES);
    marks.forEach(mark -> bytes.putLong(mark.offset).putLong(mark.timeMs));
    return bytes.flip();
  }

  /**
   * When the entry at that offset arrived, or 0 if that was not recorded. It is quick for ascending
   * offsets.
   */
  public long timeOf(long offset) throws IOException {
    while (offset >= validUntil && marks.remaining() >= 2 * MARK_BYTES) {
      validFrom = marks.getLong();
      timeMs = marks.getLong();
      validUntil = marks.getLong(marks.position());
    }
    if (offset < validFrom || offset >= validUntil) {
      moveTo(offset);
    }
    return timeMs;
  }

  private void moveTo(long offset) throws IOException {
    LatestMarks inMemory = latest.get();
    int countBefore = (int) inMemory.marks.stream().filter(mark -> mark.offset <= offset).count();
    ArrivalMark before;
    long end = inMemory.end;
    if (countBefore > 0) {
      before = inMemory.marks.get(countBefore - 1);
      marks = encode(inMemory.marks.subList(countBefore, inMemory.marks.size()));
    } else {
      long index = firstAtLeast(OFFSET_FIELD, offset + 1);
      before = mark(index - 1);
      marks = read(index, MARKS_READ_AT_ONCE);
      end = inMemory.marks.isEmpty() ? end : inMemory.marks.get(0).offset;
    }
    validFrom = before == null ? 0 : before.offset;
    timeMs = before == null ? 0 : before.timeMs;
    validUntil = marks.hasRemaining() ? marks.getLong(0) : end;
  }

  @Nullable ArrivalMark firstAtOrAfter(long time) throws IOException {
    return mark(firstAtLeast(TIME_FIELD, time));
  }

  @Nullable ArrivalMark last() throws IOException {
    return mark(firstAtLeast(OFFSET_FIELD, Long.MAX_VALUE) - 1);
  }

  private @Nullable ArrivalMark mark(long index) throws IOException {
    ByteBuffer bytes = read(index, index >= 0 ? 1 : 0);
    ArrivalMark mark =
        bytes.hasRemaining() ? new ArrivalMark(bytes.getLong(), bytes.getLong()) : null;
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
      // A power cut can leave zeros, which mean that no time was recorded.
      if (channel.read(number, 0) == Long.BYTES
          && number.getLong(0) != HEADER
          && number.getLong(0) != 0) {
        throw damaged();
      }
      return FixedRecordFile.countBelow(channel, MARK_BYTES, field, value);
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
        // The WAL file has no entries, or was written while the agent was off.
      }
    }
    return bytes.limit(bytes.position() / MARK_BYTES * MARK_BYTES).position(0);
  }
}
