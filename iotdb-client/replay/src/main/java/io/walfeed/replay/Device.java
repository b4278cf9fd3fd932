package io.walfeed.replay;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A device that IoTDB or the target has, or both.
 *
 * @param tableShape its table's columns; null in the tree model, and if IoTDB lacks the device
 */
record Device(TableId table, Key key, boolean inSource, IotdbReader.@Nullable Shape tableShape) {
  /** Looks up the target's devices of a table. */
  interface InTarget {
    List<Key> of(TableId table) throws SQLException;
  }

  /** The selected devices of the wanted tables, those of the source first. */
  static List<Device> list(
      IotdbReader reader,
      Collection<TableId> targetTables,
      InTarget target,
      Predicate<String> wantedDatabase,
      Predicate<String> wantedTable)
      throws SQLException {
    Set<TableId> sourceTables = new LinkedHashSet<>(reader.tables(wantedDatabase));
    Set<TableId> tables = new LinkedHashSet<>(sourceTables);
    tables.addAll(targetTables);
    tables.removeIf(id -> !wantedDatabase.test(id.database()) || !wantedTable.test(id.table()));
    List<Device> devices = new ArrayList<>();
    for (TableId table : tables) {
      Set<Key> seen = new HashSet<>();
      if (sourceTables.contains(table)) {
        IotdbReader.Shape shape = table.isTree() ? null : reader.shape(table);
        for (Key key : reader.devices(table, shape == null ? List.of() : shape.tags())) {
          if (seen.add(key)) {
            devices.add(new Device(table, key, true, shape));
          }
        }
      }
      for (Key key : targetTables.contains(table) ? target.of(table) : List.<Key>of()) {
        if (seen.add(key) && reader.selects(table, key)) {
          devices.add(new Device(table, key, false, null));
        }
      }
    }
    return devices;
  }

  /** Reads what IoTDB has between two times, both included. */
  void read(IotdbReader reader, long startTime, long endTime, IotdbReader.Sink sink)
      throws SQLException, InterruptedException {
    IotdbReader.Shape shape = tableShape != null || !inSource ? tableShape : reader.shape(key);
    if (shape == null || (table.isTree() && shape.columns().isEmpty())) {
      sink.accept(Rows.ofDevice(List.of(), key, new long[0], List.of()), true);
    } else {
      reader.read(table, key, shape, startTime, endTime, sink);
    }
  }
}
