package io.walfeed.protocol;

import java.util.List;

/**
 * The buffer of one batch. Numbers are big-endian.
 *
 * <pre>
 * batch  = (change | row)*
 * change = byte kind, int bodyLength,
 *          long file, long offset, long item,     its position
 *          long nextOffset, long nextItem,        the position after it, in the same file
 *          long arrivalMs,                        when the DataNode took it in, by its own clock
 *          body
 * INSERT = str deviceOrTable, int rows, int columns, (str name, byte type, byte category)*,
 *          long time[rows], column*
 * column = byte hasNulls, [rows/8+1 bytes; bit i%8 of byte i/8 set: row i is null], value[rows]
 * value  = 1, 4 or 8 bytes by type, or (int length, bytes); a null keeps its slot
 * str    = int length, UTF-8
 * EVENT  = a {@link Codec} message holding an {@link Event}
 * row    = byte kind,
 *          int offsetStep, int row,               its position: the offset is from the insert before
 *          int entryLength,                       0 unless it is its entry's last row
 *          int arrivalStep,                       from the insert before
 *          int columnsAt,                         where in the batch an earlier INSERT has "int columns"
 *          str deviceOrTable, long time, value*
 * </pre>
 *
 * Types are IoTDB's: 0 BOOLEAN, 1 INT32, 2 INT64, 3 FLOAT, 4 DOUBLE, 5 TEXT, 8 TIMESTAMP, 9 DATE
 * (int yyyymmdd, as stored), 10 BLOB, 11 STRING.
 *
 * <p>An INSERT holds rows of one WAL entry, and of one device or one table; those of a table may
 * belong to many devices. Where an entry is cut into changes depends on the entry and the topic
 * alone, never on settings or on batch boundaries.
 *
 * <p>A {@code row} is a shorter form of an INSERT that has one row and no null, and lies in the
 * same file as the insert before it in the batch. It needs {@link Feature#SHORT_ROWS}.
 */
public final class ChangeLayout {
  public static final byte INSERT = 1;
  public static final byte EVENT = 2;
  public static final byte ROW = 3;

  public static final byte TAG = 0;
  public static final byte FIELD = 1;
  public static final byte ATTRIBUTE = 2;

  /** The names of the categories, by their codes. */
  public static final List<String> CATEGORIES = List.of("TAG", "FIELD", "ATTRIBUTE");

  /** From the kind to the start of the body. */
  public static final int HEADER_BYTES = 1 + 4 + 6 * 8;

  /** An entry is cut by rows into bodies of about this size. One row is never cut. */
  public static final int PIECE_BYTES = 1 << 20;

  private ChangeLayout() {}
}
