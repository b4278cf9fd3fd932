package io.walfeed.wal;

import io.walfeed.wal.format.EntryGrammar;
import io.walfeed.wal.format.InsertReader;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Set;

/**
 * What a WAL entry is about, without its values.
 *
 * @param replicated it came from another DataNode, which delivers it to consumers
 * @param targets the devices or tables of an insert, or the paths of a tree delete
 * @param minTime greater than {@code maxTime} if the entry has no times
 */
public record EntrySummary(
    long offset,
    int length,
    EntryKind kind,
    boolean replicated,
    List<String> targets,
    int rows,
    long minTime,
    long maxTime) {

  /** IoTDB's types of entry. */
  public enum EntryKind {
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

  /** The entry must have come from a reader, which has checked its lengths. */
  public static EntrySummary of(WalEntry entry) {
    byte type = EntryGrammar.type(entry.bytes(), entry.start());
    EntryKind kind = kindOf(type);
    Set<String> targets = new LinkedHashSet<>();
    LongSummaryStatistics times = new LongSummaryStatistics();
    if (EntryGrammar.isInsert(type)) {
      InsertReader insert = new InsertReader();
      insert.open(entry.bytes(), entry.start(), entry.length());
      insert.readNamesAndTimes(targets::add, times);
    } else if (kind == EntryKind.TREE_DELETE) {
      EntryGrammar.readTreeDelete(entry.bytes(), entry.start(), targets::add, times);
    }
    boolean hasOrigin = kind != EntryKind.SEPARATOR && kind != EntryKind.SNAPSHOT;
    return new EntrySummary(
        entry.offset(),
        entry.length(),
        kind,
        hasOrigin && !EntryGrammar.isLocal(entry.bytes(), entry.start()),
        List.copyOf(targets),
        EntryGrammar.isInsert(type) ? (int) times.getCount() : 0,
        times.getMin(),
        times.getMax());
  }

  private static EntryKind kindOf(byte type) {
    return switch (type) {
      case EntryGrammar.ROW -> EntryKind.ROW;
      case EntryGrammar.ROWS -> EntryKind.ROWS;
      case EntryGrammar.TABLET -> EntryKind.TABLET;
      case EntryGrammar.TREE_DELETE -> EntryKind.TREE_DELETE;
      case EntryGrammar.TABLE_DELETE -> EntryKind.TABLE_DELETE;
      case EntryGrammar.SEPARATOR -> EntryKind.SEPARATOR;
      default -> EntryKind.SNAPSHOT;
    };
  }
}
