package io.walfeed.transcode;

import static io.walfeed.wal.format.FieldGrammar.endOfName;
import static io.walfeed.wal.format.FieldGrammar.text;

import io.walfeed.common.BigEndian;
import io.walfeed.filter.Match;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.format.InsertHeader;
import java.util.Arrays;

/**
 * Caches a {@link RowFilter}'s answers in a hash table keyed by the names' bytes, so that filtering
 * a row makes no string. A <i>target</i> is a device or a table.
 *
 * <p>Records lie end to end in one array: {@code int parent, byte answer, name}. A column's parent
 * is made of its target's record, its type and its category. A full cache takes no more names,
 * because with eviction a writer that cycles through too many devices would always miss. After many
 * misses the cache is cleared.
 */
final class NameFilter {
  static final int MAX_NAMES = 1 << 15;
  private static final int MAX_RECORD_BYTES = 1 << 20;
  private static final int MISSES_BEFORE_CLEARING = 16 * MAX_NAMES;
  private static final int ANSWER_AT = 4;
  private static final int NAME_AT = 5;
  private static final int NO_PARENT = -1;

  /** No record starts here, so it marks an empty slot and a name that is not cached. */
  private static final int ABSENT = 0;

  private static final Match[] MATCHES = Match.values();

  private final RowFilter filter;
  private final boolean selectsEverything;
  private int[] slots = new int[16];
  private byte[] records = new byte[256];
  private int recordsEnd = 1;
  private int names;
  private int missesWhileFull;
  private int target = ABSENT;
  private Match match = Match.ALL;

  // Of the header's last selection, if that was of some columns of a cached target.
  private int selectedTarget = ABSENT;
  private long selectedRevision;
  private int selectedCount;

  NameFilter(RowFilter filter) {
    this.filter = filter;
    this.selectsEverything = filter.selectsEveryTarget();
  }

  /** Whether the topic may select a column of the target whose name is at that index. */
  boolean selectsTarget(byte[] bytes, int at) {
    if (selectsEverything) {
      return true;
    }
    if (missesWhileFull > MISSES_BEFORE_CLEARING) {
      Arrays.fill(slots, ABSENT);
      recordsEnd = 1;
      names = 0;
      selectedTarget = ABSENT;
      missesWhileFull = 0;
    }
    target = slots[slot(NO_PARENT, bytes, at)];
    if (target == ABSENT) {
      match = filter.match(text(bytes, at));
      target = remember(NO_PARENT, bytes, at, match.ordinal());
    } else {
      match = MATCHES[records[target + ANSWER_AT]];
    }
    return match != Match.NONE;
  }

  long bytes() {
    return records.length + (long) Integer.BYTES * slots.length;
  }

  /**
   * Selects the columns of the target that was last passed to {@link #selectsTarget}. Call it after
   * the values were read, since the categories follow those.
   */
  void selectColumns(InsertHeader header) {
    if (match == Match.ALL) {
      header.selectAll();
      selectedTarget = ABSENT;
    } else if (target != ABSENT
        && target == selectedTarget
        && selectedRevision == header.columnsRevision()) {
      header.selectAgain(selectedCount);
    } else {
      for (int column = 0; column < header.columns(); column++) {
        if (selectsColumn(header, column)) {
          header.select(column);
        }
      }
      selectedTarget = target;
      selectedRevision = header.columnsRevision();
      selectedCount = header.selectedCount();
    }
  }

  private boolean selectsColumn(InsertHeader header, int column) {
    int at = header.columnNameAt(column);
    byte type = header.type(column);
    byte category = header.category(column);
    int parent = target << 9 | type << 2 | category;
    int known = target == ABSENT ? ABSENT : slots[slot(parent, header.columnNames(), at)];
    if (known != ABSENT) {
      return records[known + ANSWER_AT] != 0;
    }
    boolean selected =
        filter.selectsColumn(
            text(header.name().array(), 0), text(header.columnNames(), at), type, category);
    if (target != ABSENT) {
      remember(parent, header.columnNames(), at, selected ? 1 : 0);
    }
    return selected;
  }

  /** The slot that holds this name, or the empty one where it belongs. */
  private int slot(int parent, byte[] bytes, int at) {
    int end = endOfName(bytes, at);
    int mask = slots.length - 1;
    for (int slot = hash(parent, bytes, at, end) & mask; ; slot = (slot + 1) & mask) {
      int record = slots[slot];
      int name = record + NAME_AT;
      if (record == ABSENT
          || (BigEndian.getInt(records, record) == parent
              && Arrays.equals(records, name, endOfName(records, name), bytes, at, end))) {
        return slot;
      }
    }
  }

  private static int hash(int parent, byte[] bytes, int from, int end) {
    long hash = parent;
    int at = from;
    for (; at + Long.BYTES <= end; at += Long.BYTES) {
      hash = mix(hash ^ BigEndian.getLong(bytes, at));
    }
    long tail = 0;
    for (; at < end; at++) {
      tail = tail << 8 | (bytes[at] & 0xff);
    }
    return (int) mix(mix(hash) ^ tail);
  }

  private static long mix(long value) {
    long product = value * 0x9E3779B97F4A7C15L;
    return product ^ (product >>> 32);
  }

  private int remember(int parent, byte[] bytes, int at, int answer) {
    int length = endOfName(bytes, at) - at;
    if (names == MAX_NAMES || length > MAX_RECORD_BYTES - NAME_AT - recordsEnd) {
      missesWhileFull++;
      return ABSENT;
    }
    int record = recordsEnd;
    recordsEnd += NAME_AT + length;
    if (recordsEnd > records.length) {
      records = Arrays.copyOf(records, Math.min(MAX_RECORD_BYTES, 2 * recordsEnd));
    }
    BigEndian.putInt(records, record, parent);
    records[record + ANSWER_AT] = (byte) answer;
    System.arraycopy(bytes, at, records, record + NAME_AT, length);
    if (++names > slots.length / 2) {
      slots = new int[2 * slots.length];
      for (int old = 1; old < record; old = endOfName(records, old + NAME_AT)) {
        index(old);
      }
    }
    index(record);
    return record;
  }

  private void index(int record) {
    slots[slot(BigEndian.getInt(records, record), records, record + NAME_AT)] = record;
  }
}
