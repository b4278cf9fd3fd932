package io.walfeed.client;

import io.walfeed.protocol.HistoryPart;
import io.walfeed.protocol.LogPosition;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.CRC32C;

/**
 * A place in one stream. A change has the same position however often it is delivered.
 *
 * <p>{@link #toString} gives a short string to store beside your own data, and {@link #parse} reads
 * it back. The strings do not sort.
 */
public final class Position implements Comparable<Position> {
  /** Of a position that did not come from a consumer. */
  static final long NO_EPOCH = -1;

  // "w1" is followed by URL-safe Base64 of: varint node, varint region, long incarnation,
  // varint file, varint offset, varint packed item, CRC-32C of all that.
  private static final String VERSION = "w1";
  private static final int MAX_BYTES = 5 * 10 + Long.BYTES + Integer.BYTES;

  private final RegionStream stream;
  private final LogPosition logPosition;
  private final long epoch;

  Position(RegionStream stream, LogPosition logPosition, long epoch) {
    this.stream = stream;
    this.logPosition = logPosition;
    this.epoch = epoch;
  }

  /**
   * The inverse of {@link #stream} and {@link #place}.
   *
   * @deprecated LogPosition is internal; use {@link #of(RegionStream, long...)}
   */
  @Deprecated
  public static Position of(RegionStream stream, LogPosition logPosition) {
    return new Position(stream, logPosition, NO_EPOCH);
  }

  /**
   * The inverse of {@link #stream} and {@link #sortKey}.
   *
   * @throws IllegalArgumentException if that is not a sort key
   */
  public static Position of(RegionStream stream, long... sortKey) {
    if (sortKey.length != 3) {
      throw new IllegalArgumentException("not a sort key: " + Arrays.toString(sortKey));
    }
    return new Position(stream, new LogPosition(sortKey[0], sortKey[1], sortKey[2]), NO_EPOCH);
  }

  /**
   * Reads what {@link #toString} wrote.
   *
   * @throws IllegalArgumentException if the text is damaged, or of a later release
   */
  public static Position parse(String text) {
    if (!text.startsWith(VERSION)) {
      throw new IllegalArgumentException(
          "'" + text + "' is not a position that this release reads: those start with " + VERSION);
    }
    try {
      ByteBuffer in = ByteBuffer.wrap(Base64.getUrlDecoder().decode(text.substring(2)));
      RegionStream stream = new RegionStream((int) varint(in), (int) varint(in), in.getLong());
      LogPosition logPosition = new LogPosition(varint(in), varint(in), unpack(varint(in)));
      Position position = new Position(stream, logPosition, NO_EPOCH);
      // Writing it again checks the checksum, the length and Base64's spare bits at once.
      if (position.toString().equals(text)) {
        return position;
      }
    } catch (IllegalArgumentException | BufferUnderflowException e) {
      throw damaged(text);
    }
    throw damaged(text);
  }

  private static IllegalArgumentException damaged(String text) {
    return new IllegalArgumentException("position '" + text + "' is damaged or cut short");
  }

  /** Throws IllegalArgumentException if two are of one stream. */
  static Map<RegionStream, Position> byStream(Collection<Position> positions) {
    Map<RegionStream, Position> found = new HashMap<>();
    for (Position position : positions) {
      if (found.put(position.stream, position) != null) {
        throw new IllegalArgumentException("two positions are given for " + position.stream);
      }
    }
    return found;
  }

  public RegionStream stream() {
    return stream;
  }

  /** Whether this is the end of a {@linkplain RegionStream#isHistory part of history}. */
  public boolean endsHistory() {
    return stream.isHistory() && logPosition.equals(HistoryPart.END);
  }

  /** Three numbers that sort as the positions of a stream do, for a store that must order them. */
  public long[] sortKey() {
    return new long[] {logPosition.file(), logPosition.offset(), logPosition.item()};
  }

  /**
   * The position within the stream.
   *
   * @deprecated LogPosition is internal; use {@link #sortKey} or {@link #compareTo}
   */
  @Deprecated
  public LogPosition place() {
    return logPosition;
  }

  LogPosition logPosition() {
    return logPosition;
  }

  /**
   * The group's epoch in the stream when this was handed out, or -1 if it belongs to no group. It
   * rises whenever someone moves the group or claims the stream, and so is a fencing token.
   */
  public long epoch() {
    return epoch;
  }

  /**
   * Orders two positions of one stream.
   *
   * @throws IllegalArgumentException if their streams differ
   */
  @Override
  public int compareTo(Position other) {
    if (!stream.equals(other.stream)) {
      throw new IllegalArgumentException(
          "positions of different streams have no order: " + stream + ", and " + other.stream);
    }
    return logPosition.compareTo(other.logPosition);
  }

  /** See {@link #compareTo}. */
  public boolean isBefore(Position other) {
    return compareTo(other) < 0;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Position that
        && stream.equals(that.stream)
        && logPosition.equals(that.logPosition);
  }

  @Override
  public int hashCode() {
    return 31 * stream.hashCode() + logPosition.hashCode();
  }

  /** About 30 letters, digits, hyphens and underscores, with a version and a checksum. */
  @Override
  public String toString() {
    ByteBuffer out = ByteBuffer.allocate(MAX_BYTES);
    putVarint(out, stream.node());
    putVarint(out, stream.region());
    out.putLong(stream.incarnation());
    putVarint(out, logPosition.file());
    putVarint(out, logPosition.offset());
    putVarint(out, pack(logPosition.item()));
    CRC32C checksum = new CRC32C();
    checksum.update(out.array(), 0, out.position());
    out.putInt((int) checksum.getValue());
    byte[] bytes = Arrays.copyOf(out.array(), out.position());
    return VERSION + Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
  }

  /** Moves the bit that marks a row to the low end, so that small items stay short. */
  private static long pack(long item) {
    return item % LogPosition.FIRST_ROW * 2 + item / LogPosition.FIRST_ROW;
  }

  private static long unpack(long packed) {
    return packed / 2 + packed % 2 * LogPosition.FIRST_ROW;
  }

  private static void putVarint(ByteBuffer out, long value) {
    long rest = value;
    for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
      out.put((byte) (rest | 0x80));
    }
    out.put((byte) rest);
  }

  private static long varint(ByteBuffer in) {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }
}
