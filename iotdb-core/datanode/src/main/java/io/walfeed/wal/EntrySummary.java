package io.walfeed.wal;

import static io.walfeed.common.BigEndian.getInt;
import static io.walfeed.common.BigEndian.getLong;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.wal.format.EntryGrammar;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Set;

/**
 * What a WAL entry is about, without its values.
 *
 * @param replicated it came from another DataNode, which is the one to serve it
 * @param targets the devices or tables of an insert, or the paths of a tree delete
 * @param minTime greater than {@code maxTime} if the entry has no times
 */
public record EntrySummary(
    long offset,
    int length,
    Kind kind,
    boolean replicated,
    List<String> targets,
    int rows,
    long minTime,
    long maxTime) {

  /** The host's types of entry. */
  public enum Kind {
    ROW,
    ROWS,
    TABLET,
    TREE_DELETE,
    TABLE_DELETE,
    SEPARATOR,
    SNAPSHOT
  }

  public boolean hasTimes() {
    return minTime <= maxTime;
  }

  /** The entry has passed {@link EntryGrammar#length}, so its lengths can be trusted. */
  public static EntrySummary of(WalEntry entry) {
    byte[] b = entry.bytes();
    int at = entry.start() + EntryGrammar.PREFIX_BYTES;
    int end = entry.start() + entry.length();
    Kind kind = kindOf(b[entry.start()]);
    Set<String> targets = new LinkedHashSet<>();
    LongSummaryStatistics times = new LongSummaryStatistics();
    int rows = 0;
    switch (kind) {
      case ROW, ROWS -> {
        rows = kind == Kind.ROW ? 1 : getInt(b, at);
        at += kind == Kind.ROW ? 0 : Integer.BYTES;
        for (int row = 0; row < rows; row++) {
          times.accept(getLong(b, at));
          addName(b, at + Long.BYTES, targets);
          at = (int) EntryGrammar.row(b, at, end, EntryGrammar.isTableModel(b, entry.start()));
        }
      }
      case TABLET -> {
        at = addName(b, at, targets);
        at = (int) EntryGrammar.schemas(b, at + (long) Integer.BYTES, end, getInt(b, at));
        rows = getInt(b, at);
        for (int row = 0; row < rows; row++) {
          times.accept(getLong(b, at + Integer.BYTES + row * Long.BYTES));
        }
      }
      case TREE_DELETE -> {
        int paths = getInt(b, at);
        for (at += Integer.BYTES; paths > 0; paths--) {
          at = addName(b, at, targets);
        }
        times.accept(getLong(b, at));
        times.accept(getLong(b, at + Long.BYTES));
      }
      default -> {}
    }
    boolean hasOrigin = kind != Kind.SEPARATOR && kind != Kind.SNAPSHOT;
    return new EntrySummary(
        entry.offset(),
        entry.length(),
        kind,
        hasOrigin && !EntryGrammar.isLocal(b, entry.start()),
        List.copyOf(targets),
        rows,
        times.getMin(),
        times.getMax());
  }

  private static int addName(byte[] b, int at, Set<String> names) {
    int length = Math.max(0, getInt(b, at));
    names.add(new String(b, at + Integer.BYTES, length, UTF_8));
    return at + Integer.BYTES + length;
  }

  private static Kind kindOf(byte type) {
    return switch (type) {
      case EntryGrammar.ROW -> Kind.ROW;
      case EntryGrammar.ROWS -> Kind.ROWS;
      case EntryGrammar.TABLET -> Kind.TABLET;
      case EntryGrammar.TREE_DELETE -> Kind.TREE_DELETE;
      case EntryGrammar.TABLE_DELETE -> Kind.TABLE_DELETE;
      case EntryGrammar.SEPARATOR -> Kind.SEPARATOR;
      default -> Kind.SNAPSHOT;
    };
  }
}
