package io.walfeed.flink.table;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import io.walfeed.client.Notice;
import io.walfeed.flink.WalfeedDeserializer;
import io.walfeed.flink.table.TableOptions.OnDelete;
import io.walfeed.flink.table.TableOptions.OnNotice;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.FlinkRuntimeException;
import org.jspecify.annotations.Nullable;

/** Makes a row of the table for each row of an insert, and decides about deletes and notices. */
final class RowDeserializer implements WalfeedDeserializer<RowData> {
  private static final long serialVersionUID = 1;

  private final TableColumn[] columns;
  private final Metadata[] metadata;
  private final OnDelete onDelete;
  private final OnNotice onNotice;

  /** Each column's index, by its name in a path. */
  private final HashMap<String, Integer> treeIndex = new HashMap<>();

  /** The same by its name in a table, where IoTDB keeps names in lower case. */
  private final HashMap<String, Integer> tableIndex = new HashMap<>();

  /** What all inserts have in common, which is all but the metadata. */
  private final @Nullable Object[] constants;

  RowDeserializer(
      List<TableColumn> columns, List<Metadata> metadata, OnDelete onDelete, OnNotice onNotice) {
    this.columns = columns.toArray(TableColumn[]::new);
    this.metadata = metadata.toArray(Metadata[]::new);
    this.onDelete = onDelete;
    this.onNotice = onNotice;
    constants = new Object[columns.size() + metadata.size()];
    for (int i = 0; i < columns.size(); i++) {
      String name = columns.get(i).name();
      constants[i] = columns.get(i).isTime() ? InsertRow.Marker.TIME : null;
      treeIndex.put(name, i);
      treeIndex.put("`" + name.replace("`", "``") + "`", i);
      if (name.equals(name.toLowerCase(Locale.ROOT))) {
        tableIndex.put(name, i);
      } else {
        tableIndex.putIfAbsent(name.toLowerCase(Locale.ROOT), i);
      }
    }
  }

  @Override
  public void deserialize(Change change, Output<RowData> out) {
    if (change instanceof Insert insert) {
      InsertRow.Fields fields = bind(insert, out.timePrecision());
      for (int row = 0, rows = insert.rowCount(); row < rows; row++) {
        out.collect(new InsertRow(fields, row), insert.time(row));
      }
    } else if (change instanceof Notice notice) {
      onNotice(notice);
    } else {
      onDelete(change);
    }
  }

  private InsertRow.Fields bind(Insert insert, TimeUnit timePrecision) {
    @Nullable Column[] written = new Column[constants.length];
    Map<String, Integer> index = insert.isTableModel() ? tableIndex : treeIndex;
    for (Column column : insert.columns()) {
      Integer at = index.get(column.name());
      if (at != null) {
        written[at] = column;
      }
    }
    for (int i = 0; i < columns.length; i++) {
      columns[i].check(insert, written[i]);
    }
    @Nullable Object[] values = metadata.length == 0 ? constants : constants.clone();
    for (int i = 0; i < metadata.length; i++) {
      values[columns.length + i] = metadata[i].valueIn(insert);
    }
    boolean[] neverNull = new boolean[values.length];
    for (int i = 0; i < values.length; i++) {
      Column column = written[i];
      neverNull[i] = column == null ? values[i] != null : !column.mayHaveNulls();
    }
    return new InsertRow.Fields(insert, written, values, neverNull, timePrecision);
  }

  private void onDelete(Change change) {
    if (onDelete == OnDelete.FAIL) {
      throw new FlinkRuntimeException(
          "an append-only table cannot show this change: %s; set 'on-delete'='ignore' to pass it"
              .formatted(change));
    }
  }

  private void onNotice(Notice notice) {
    if (notice.startTime() > notice.endTime() || onNotice == OnNotice.IGNORE) {
      return;
    }
    if (onNotice == OnNotice.FAIL) {
      throw new FlinkRuntimeException(
          ("the feed lacks the rows of this change: %s;"
                  + " set 'on-notice'='answer' to read them from IoTDB, or 'ignore' to pass it")
              .formatted(notice));
    }
    if (notice.kind() == Notice.Kind.UNOBSERVED) {
      // Rows may have been deleted, which no answer shows.
      onDelete(notice);
    }
  }
}
