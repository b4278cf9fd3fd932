package io.walfeed.wal.format;

import static io.walfeed.common.BigEndian.getLong;
import static io.walfeed.common.BigEndian.getShort;

import java.nio.ByteBuffer;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/**
 * Finds where a WAL entry ends. Entries carry no length, and a file's footer can be wrong or
 * missing, so the only way is to parse them.
 *
 * <pre>
 * entry      = byte type, long memTableId, (snapshot | short planType, long searchIndex, body)
 * body       = row | rows | tablet | treeDelete | tableDelete | nothing, in a separator
 * treeDelete = int n, str path*, long start, long end
 * </pre>
 *
 * The other rules are in {@link RowView}, {@link TabletView}, {@link TableDeleteGrammar}, {@link
 * SnapshotGrammar} and {@link FieldGrammar}.
 *
 * <p>A rule takes the index in {@code b} where its part starts, and returns the index where it
 * ends. Only the bytes before {@code limit} are there, and a result beyond the limit is a lower
 * bound. Rules accept such an index and read nothing, so running out of bytes needs no exception.
 */
public final class EntryGrammar {
  public static final byte ROW = 4;
  public static final byte TABLET = 5;
  public static final byte TREE_DELETE = 6;
  public static final byte ROWS = 8;
  public static final byte SEPARATOR = 9;
  public static final byte TABLE_DELETE = 11;
  private static final byte SNAPSHOT_OF_1_3 = 3;
  private static final byte SNAPSHOT = 10;

  /** The bytes before the body, in every entry but a snapshot. */
  public static final int PREFIX_BYTES = 19;

  static final int LARGEST_ENTRY = Integer.MAX_VALUE - 16;
  private static final int PLAN_TYPE_AT = 9;
  private static final int SEARCH_INDEX_AT = 11;
  private static final int FIRST_TABLE_PLAN = 2000;

  private EntryGrammar() {}

  /**
   * The length of the entry at {@code start}. If the entry does not end by {@code limit}, the
   * result is negative: {@code -n} means that it has at least n bytes, which is more than are
   * there.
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

  /** The entry's type: one of the constants above. */
  public static byte type(byte[] b, int start) {
    return b[start];
  }

  public static boolean isInsert(byte type) {
    return type == ROW || type == TABLET || type == ROWS;
  }

  /** Whether this node originated an insert or a delete. A replicated one has no search index. */
  public static boolean isLocal(byte[] b, int start) {
    return getLong(b, start + SEARCH_INDEX_AT) != -1;
  }

  /** Whether the whole entry at that index of the buffer is an insert that this node originated. */
  public static boolean isLocalInsert(ByteBuffer entries, int start) {
    return isInsert(entries.get(start)) && entries.getLong(start + SEARCH_INDEX_AT) != -1;
  }

  /** Whether an insert or a delete belongs to the table model. */
  static boolean isTableModel(byte[] b, int start) {
    return getShort(b, start + PLAN_TYPE_AT) >= FIRST_TABLE_PLAN;
  }

  /** Reports the paths of a whole tree delete, and the two ends of its time range. */
  public static void readTreeDelete(
      byte[] b, int start, Consumer<String> paths, LongConsumer times) {
    int at = start + PREFIX_BYTES + Integer.BYTES;
    for (int left = FieldGrammar.count(b, start + PREFIX_BYTES, b.length); left > 0; left--) {
      paths.accept(FieldGrammar.text(b, at));
      at = (int) FieldGrammar.string(b, at, b.length);
    }
    times.accept(getLong(b, at));
    times.accept(getLong(b, at + Long.BYTES));
  }

  private static long entry(byte[] b, int start, int limit) {
    if (start >= limit) {
      return start + 1L;
    }
    byte type = b[start];
    if (type == SNAPSHOT || type == SNAPSHOT_OF_1_3) {
      return SnapshotGrammar.end(b, (long) start + PLAN_TYPE_AT, limit, type == SNAPSHOT_OF_1_3);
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
      case ROW -> RowView.end(b, body, limit, isTableModel(b, start));
      case ROWS -> RowView.endOfRows(b, body, limit, isTableModel(b, start));
      case TABLET -> TabletView.end(b, body, limit, isTableModel(b, start));
      case TREE_DELETE -> FieldGrammar.strings(b, body, limit, 1) + 2 * Long.BYTES;
      case TABLE_DELETE -> TableDeleteGrammar.end(b, body, limit);
      default -> body;
    };
  }

  /** Throws unless the plan type of the entry at {@code start} agrees with its entry type. */
  static void checkPlanType(byte[] b, int start) {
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
}
