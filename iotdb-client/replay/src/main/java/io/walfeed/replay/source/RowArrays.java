package io.walfeed.replay.source;

import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The arrays into which inserts with the same table and columns are copied. A write of one row
 * would otherwise take several objects for each of its values.
 */
final class RowArrays {
  final TableId table;
  private final Column[] template;
  private final List<ColumnId> tags = new ArrayList<>();
  private final List<ColumnValues> columns = new ArrayList<>();

  /** By the insert's own order of columns; null for a tag. */
  private final @Nullable ColumnValues[] destinations;

  private final DeviceKey[] devices;
  private final long[] times;
  private int size;

  RowArrays(Insert like, int capacity) {
    table = new TableId(like.database(), like.isTableModel() ? like.target() : "");
    template = like.columns().toArray(Column[]::new);
    destinations = new ColumnValues[template.length];
    devices = new DeviceKey[capacity];
    times = new long[capacity];
    for (int i = 0; i < template.length; i++) {
      Column column = template[i];
      if (column.category() == Column.Category.TAG) {
        tags.add(ColumnId.tag(column.name()));
      } else {
        boolean field = column.category() == Column.Category.FIELD;
        ColumnId id =
            new ColumnId(field ? ColumnId.Role.FIELD : ColumnId.Role.ATTRIBUTE, column.name());
        ColumnValues values =
            new ColumnValues(id, ColumnValues.typeNamed(column.type().name()), capacity);
        destinations[i] = values;
        columns.add(values);
      }
    }
  }

  int capacity() {
    return times.length;
  }

  boolean hasRoomFor(Insert insert) {
    return size + insert.rowCount() <= times.length;
  }

  boolean hasColumnsOf(Insert insert) {
    List<Column> others = insert.columns();
    if (others.size() != template.length
        || !table.database().equals(insert.database())
        || !table.table().equals(insert.isTableModel() ? insert.target() : "")) {
      return false;
    }
    for (int i = 0; i < template.length; i++) {
      Column other = others.get(i);
      if (other.type() != template[i].type()
          || other.category() != template[i].category()
          || !other.name().equals(template[i].name())) {
        return false;
      }
    }
    return true;
  }

  /** Copies an insert that has these columns, and fits. */
  SourceRows append(Insert insert, DeviceKeyCache keys) {
    if (!insert.isTableModel()) {
      return append(insert, keys.ofPath(insert.target()));
    }
    keys.fillFromTags(insert, tags, devices, size);
    return appendValues(insert);
  }

  /** The same, for rows that are all of that device. */
  SourceRows append(Insert insert, DeviceKey device) {
    Arrays.fill(devices, size, size + insert.rowCount(), device);
    return appendValues(insert);
  }

  private SourceRows appendValues(Insert insert) {
    int from = size;
    size += insert.rowCount();
    for (int row = 0; row < insert.rowCount(); row++) {
      times[from + row] = insert.time(row);
    }
    List<Column> sources = insert.columns();
    for (int i = 0; i < destinations.length; i++) {
      ColumnValues values = destinations[i];
      if (values != null) {
        copy(sources.get(i), insert.rowCount(), values, from);
      }
    }
    return new SourceRows(tags, devices, times, columns, from, size);
  }

  private static void copy(Column column, int rows, ColumnValues into, int first) {
    for (int row = 0; row < rows; row++) {
      if (!column.isNull(row)) {
        int at = first + row;
        switch (into.type) {
          case BOOLEAN -> into.set(at, column.getBoolean(row) ? 1 : 0);
          case INT32, DATE -> into.set(at, column.getInt(row));
          case INT64, TIMESTAMP -> into.set(at, column.getLong(row));
          case FLOAT -> into.set(at, Float.floatToRawIntBits(column.getFloat(row)));
          case DOUBLE -> into.set(at, Double.doubleToRawLongBits(column.getDouble(row)));
          case TEXT, STRING, BLOB -> into.set(at, column.getBytes(row));
        }
      }
    }
  }
}
