package io.walfeed.protocol;

/**
 * A place in one stream.
 *
 * @param file the WAL file's version
 * @param offset where an entry starts, in uncompressed bytes from the file's first entry
 * @param item what is next at that offset. The events recorded ahead of the entry count from 0; the
 *     entry's rows count from {@link #FIRST_ROW}.
 */
public record LogPosition(long file, long offset, long item) implements Comparable<LogPosition> {
  public static final long FIRST_ROW = 1L << 32;
  public static final LogPosition ZERO = new LogPosition(0, 0, 0);

  public LogPosition {
    if (file < 0 || offset < 0 || item < 0 || item > FIRST_ROW + Integer.MAX_VALUE) {
      throw new IllegalArgumentException("not a position: " + file + ":" + offset + ":" + item);
    }
  }

  public static LogPosition at(long file, long offset) {
    return new LogPosition(file, offset, 0);
  }

  public static LogPosition ofRow(long file, long offset, int row) {
    return new LogPosition(file, offset, FIRST_ROW + row);
  }

  public static LogPosition max(LogPosition a, LogPosition b) {
    return a.isBefore(b) ? b : a;
  }

  public static LogPosition min(LogPosition a, LogPosition b) {
    return a.isBefore(b) ? a : b;
  }

  /** The number of the entry's rows that lie before this position. */
  public int row() {
    return (int) Math.max(0, item - FIRST_ROW);
  }

  public boolean isBefore(LogPosition other) {
    return compareTo(other) < 0;
  }

  @Override
  public int compareTo(LogPosition other) {
    if (file != other.file) {
      return Long.compare(file, other.file);
    }
    return offset != other.offset
        ? Long.compare(offset, other.offset)
        : Long.compare(item, other.item);
  }

  @Override
  public String toString() {
    return "file " + file + " offset " + offset + (row() > 0 ? " row " + row() : "");
  }
}
