package io.walfeed.wal.format;

import static io.walfeed.common.BigEndian.getInt;
import static io.walfeed.common.BigEndian.getLong;
import static io.walfeed.common.BigEndian.getShort;

/**
 * Finds where a WAL entry ends. Entries carry no length, and a file's footer can be wrong or
 * missing, so the only way is to parse them.
 *
 * <pre>
 * entry   = byte type, long memTableId, (snapshot | short planType, long searchIndex, body)
 * row     = long time, header, value*, byte aligned, [table: byte category*]
 * rows    = int n, row*
 * tablet  = header, int rows, long time[rows], byte hasBitmaps,
 *           [(byte has, [rows/8+1 bytes])*], column*, byte aligned, [table: byte category*]
 * delete  = int n, str path*, long start, long end
 * header  = str deviceOrTable, int columns, schema*
 * schema  = str name, byte type, byte encoding, byte compressor, int n, (str key, str value)*
 * value   = byte type, cell | -2 | -3, byte type
 * column  = cell[rows]
 * cell    = 1, 4 or 8 bytes by type, or (int length, bytes)
 * str     = int length (-1: null), bytes
 * </pre>
 *
 * {@link RareEntryGrammar} has table deletes and snapshots.
 *
 * <p>Each rule takes the index where its part starts and returns the index where it ends. A result
 * beyond the limit is a lower bound. Rules accept such an index and read nothing, so running out of
 * bytes needs no exception.
 */
public final class EntryGrammar {
  public static final byte SNAPSHOT_OF_1_3 = 3;
  public static final byte ROW = 4;
  public static final byte TABLET = 5;
  public static final byte TREE_DELETE = 6;
  public static final byte ROWS = 8;
  public static final byte SEPARATOR = 9;
  public static final byte SNAPSHOT = 10;
  public static final byte TABLE_DELETE = 11;

  /** The bytes before the body, in every entry but a snapshot. */
  public static final int PREFIX_BYTES = 19;

  private static final int PLAN_TYPE_AT = 9;
  private static final int SEARCH_INDEX_AT = 11;
  private static final int FIRST_TABLE_PLAN = 2000;
  private static final int AFTER_NAME = 7;
  private static final int SMALLEST_SCHEMA = Integer.BYTES + AFTER_NAME;
  private static final int SMALLEST_ROW = 17;
  private static final int LARGEST_ENTRY = Integer.MAX_VALUE - 16;

  private EntryGrammar() {}

  /**
   * The length of the entry at {@code start}. If it does not end by {@code limit}, minus a lower
   * bound of its length, which is greater than {@code limit - start}.
   *
   * @throws MalformedEntryException if no entry can begin with these bytes
   */
  public static int length(byte[] b, int start, int limit) {
    long end = entry(b, start, limit);
    long length = end - start;
    if (length > LARGEST_ENTRY) {
      throw new MalformedEntryException("an entry claims " + length + " bytes or more");
    }
    return (int) (end <= limit ? length : -length);
  }

  public static boolean isInsert(byte type) {
    return type == ROW || type == TABLET || type == ROWS;
  }

  /** Whether this node originated an insert or a delete, rather than got it from a replica. */
  public static boolean isLocal(byte[] b, int start) {
    return getLong(b, start + SEARCH_INDEX_AT) != -1;
  }

  /** Whether an insert or a delete belongs to the table model. */
  public static boolean isTableModel(byte[] b, int start) {
    return getShort(b, start + PLAN_TYPE_AT) >= FIRST_TABLE_PLAN;
  }

  private static long entry(byte[] b, int start, int limit) {
    if (start >= limit) {
      return start + 1L;
    }
    byte type = b[start];
    if (type == SNAPSHOT || type == SNAPSHOT_OF_1_3) {
      return RareEntryGrammar.snapshot(
          b, (long) start + PLAN_TYPE_AT, limit, type == SNAPSHOT_OF_1_3);
    }
    if (type < ROW || type > TABLE_DELETE || type == 7) {
      throw new MalformedEntryException("unknown entry type " + type);
    }
    long body = (long) start + PREFIX_BYTES;
    if (body > limit) {
      return body;
    }
    checkPlanType(b, start);
    return switch (type) {
      case ROW -> row(b, body, limit, isTableModel(b, start));
      case ROWS -> rows(b, body, limit, isTableModel(b, start));
      case TABLET -> tablet(b, body, limit, isTableModel(b, start));
      case TREE_DELETE -> strings(b, body, limit, 1) + 2 * Long.BYTES;
      case TABLE_DELETE -> RareEntryGrammar.tableDelete(b, body, limit);
      default -> body;
    };
  }

  /** Checks the {@link #PREFIX_BYTES} at {@code start}: the entry says twice what it is. */
  public static void checkPlanType(byte[] b, int start) {
    short plan = getShort(b, start + PLAN_TYPE_AT);
    boolean agrees =
        switch (b[start]) {
          case ROW -> plan == 14 || plan == 2001;
          case TABLET -> plan == 13 || plan == 2000;
          case ROWS -> plan == 15 || plan == 2002;
          case TREE_DELETE -> plan == 44;
          case TABLE_DELETE -> plan == 2003;
          case SEPARATOR -> plan == 97;
          default -> false;
        };
    if (!agrees) {
      throw new MalformedEntryException("an entry of type " + b[start] + " has plan type " + plan);
    }
  }

  private static long rows(byte[] b, long at, int limit, boolean table) {
    long left = count(b, at, limit);
    long p = at + 4;
    for (; left > 0 && p <= limit; left--) {
      p = row(b, p, limit, table);
    }
    return p + left * SMALLEST_ROW;
  }

  /** The end of the row at {@code at}, or an index beyond the limit. */
  public static long row(byte[] b, long at, int limit, boolean table) {
    long p = string(b, at + Long.BYTES, limit);
    int columns = count(b, p, limit);
    p = schemas(b, p + 4, limit, columns);
    int left = columns;
    for (; left > 0 && p < limit; left--) {
      byte type = b[(int) p++];
      // A branch, unlike a table, lets the CPU guess where the next value starts.
      if (type == ValueTypes.DOUBLE || type == ValueTypes.INT64) {
        p += Long.BYTES;
      } else if (type == ValueTypes.TYPED_NULL) {
        p++;
      } else if (type != ValueTypes.UNTYPED_NULL) {
        int width = ValueTypes.width(type);
        p += width == ValueTypes.VARIABLE ? 4L + count(b, p, limit) : width;
      }
    }
    return trailer(b, p + left, limit, table ? columns : 0);
  }

  private static long tablet(byte[] b, long at, int limit, boolean table) {
    long p = string(b, at, limit);
    int columns = count(b, p, limit);
    long schema = p + 4;
    // The leading columns of fixed width, usually all, are measured here and not visited again.
    int measured = 0;
    long rowWidth = 0;
    for (; measured < columns; measured++) {
      long end = plainSchema(b, schema, limit);
      int width = end < 0 ? ValueTypes.VARIABLE : ValueTypes.width(b[(int) end - AFTER_NAME]);
      if (width == ValueTypes.VARIABLE) {
        break;
      }
      rowWidth += width;
      schema = end;
    }
    p = schemas(b, schema, limit, columns - measured);
    if (p + 4 > limit) {
      return p + 6;
    }
    int rows = count(b, p, limit);
    p += 4 + (long) rows * Long.BYTES;
    if (p > LARGEST_ENTRY) {
      return p;
    }
    if (flag(b, p++, limit)) {
      for (int column = 0; column < columns; column++) {
        p += flag(b, p, limit) ? 2 + rows / 8 : 1;
      }
    }
    p += rows * rowWidth;
    for (int column = measured; column < columns; column++) {
      byte type = b[(int) string(b, schema, limit)];
      p = cells(b, p, limit, rows, type, 0, 0);
      schema = schemas(b, schema, limit, 1);
    }
    return trailer(b, p, limit, table ? columns : 0);
  }

  private static long trailer(byte[] b, long at, int limit, int categories) {
    flag(b, at, limit);
    return at + 1 + categories;
  }

  /** Cells of one type, each with that many other bytes before and after it. */
  static long cells(byte[] b, long at, int limit, int count, byte type, int before, int after) {
    int width = ValueTypes.width(type);
    if (width != ValueTypes.VARIABLE) {
      return at + (long) count * (before + width + after);
    }
    int smallest = before + 4 + after;
    long p = at;
    long left = count;
    for (; left > 0 && p <= limit; left--) {
      p += (long) smallest + count(b, p + before, limit);
    }
    return p + left * smallest;
  }

  public static long schemas(byte[] b, long at, int limit, int count) {
    long p = at;
    int left = count;
    // Nearly every schema is whole and has no properties; this loop is most of a row's cost.
    for (; left > 0; left--) {
      long end = plainSchema(b, p, limit);
      if (end < 0) {
        break;
      }
      p = end;
    }
    for (; left > 0 && p <= limit; left--) {
      p = strings(b, string(b, p, limit) + 3, limit, 2);
    }
    return p + (long) left * SMALLEST_SCHEMA;
  }

  /** The end of a schema that is whole and has no properties; otherwise -1. */
  private static long plainSchema(byte[] b, long at, int limit) {
    if (at + SMALLEST_SCHEMA > limit) {
      return -1;
    }
    int name = getInt(b, (int) at);
    long end = at + SMALLEST_SCHEMA + name;
    return name < 0 || end > limit || getInt(b, (int) end - 4) != 0 ? -1 : end;
  }

  /** A count, and that many groups of strings. */
  private static long strings(byte[] b, long at, int limit, int perGroup) {
    long left = (long) count(b, at, limit) * perGroup;
    long p = at + 4;
    for (; left > 0 && p <= limit; left--) {
      p = string(b, p, limit);
    }
    return p + left * 4;
  }

  static long string(byte[] b, long at, int limit) {
    if (at + 4 > limit) {
      return at + 4;
    }
    int length = getInt(b, (int) at);
    if (length < -1) {
      throw negative(length);
    }
    return at + 4 + Math.max(length, 0);
  }

  /** The count or length at {@code at}; 0 if it lies beyond the limit. */
  static int count(byte[] b, long at, int limit) {
    if (at + 4 > limit) {
      return 0;
    }
    int count = getInt(b, (int) at);
    if (count < 0) {
      throw negative(count);
    }
    return count;
  }

  /** The flag at {@code at}; false if it lies beyond the limit. */
  static boolean flag(byte[] b, long at, int limit) {
    if (at >= limit) {
      return false;
    }
    byte flag = b[(int) at];
    if (flag != 0 && flag != 1) {
      throw new MalformedEntryException("a flag is " + flag + ", not 0 or 1");
    }
    return flag == 1;
  }

  static MalformedEntryException negative(long length) {
    return new MalformedEntryException("a length is negative: " + length);
  }
}
