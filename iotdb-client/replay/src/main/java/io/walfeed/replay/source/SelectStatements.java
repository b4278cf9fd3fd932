package io.walfeed.replay.source;

import static io.walfeed.replay.model.Identifiers.quote;
import static java.util.stream.Collectors.joining;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.Identifiers;
import io.walfeed.replay.model.PathPattern;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.source.SourceDevice.Columns;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes the queries that read rows from IoTDB between two times, both included. */
record SelectStatements(Columns columns, long startTime, long endTime) {
  /** About 5 MB. IoTDB 2.0.10 sends no answer that is larger than a 64th of its heap. */
  private static final int FETCH_POINTS = 1 << 19;

  /**
   * IoTDB limits the bytes of a block but not of an answer, so long values go a block at a time.
   */
  int fetchRows() {
    int rowsInBudget = FETCH_POINTS / (columns.values().size() + 1) + 1;
    return columns.binary().isEmpty() ? Math.min(IotdbReader.FETCH_ROWS, rowsInBudget) : 1;
  }

  /** In the table model, the time is the first column. */
  String ofDevice(SourceDevice device, List<ColumnId> selected) {
    StringJoiner where = whereInRange();
    if (device.table().isTree()) {
      return "SELECT " + measurements(selected) + " FROM " + path(device) + where;
    }
    conditionsOf(device).forEach(where::add);
    return "SELECT "
        + time()
        + names(selected)
        + " FROM "
        + device.table().quoted()
        + where
        + " ORDER BY "
        + time();
  }

  /**
   * Each device's rows come together. The first columns are the device's path, or the time and the
   * tags.
   */
  String ofDevices(List<SourceDevice> devices) {
    StringJoiner where = whereInRange();
    TableId table = devices.get(0).table();
    if (table.isTree()) {
      String paths = devices.stream().map(SelectStatements::path).collect(joining(", "));
      return "SELECT "
          + measurements(columns.values())
          + " FROM "
          + paths
          + where
          + " ALIGN BY DEVICE";
    }
    where.add(
        devices.stream()
            .map(device -> conditionsOf(device).collect(joining(" AND ", "(", ")")))
            .collect(joining(" OR ", "(", ")")));
    String order = columns.tags().stream().map(tag -> quote(tag.name()) + ", ").collect(joining());
    String list = time() + names(columns.tags()) + names(columns.values());
    return "SELECT " + list + " FROM " + table.quoted() + where + " ORDER BY " + order + time();
  }

  private String time() {
    return columns.time().equals(IotdbReader.TIME) ? columns.time() : quote(columns.time());
  }

  private StringJoiner whereInRange() {
    StringJoiner where = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
    if (startTime != Long.MIN_VALUE) {
      where.add(time() + " >= " + startTime);
    }
    if (endTime != Long.MAX_VALUE) {
      where.add(time() + " <= " + endTime);
    }
    return where;
  }

  private static String path(SourceDevice device) {
    return IotdbReader.quotePath(device.key().path());
  }

  private static String measurements(List<ColumnId> selected) {
    return selected.stream()
        .map(id -> Identifiers.backquote(PathPattern.unquote(id.name())))
        .collect(joining(", "));
  }

  private static String names(List<ColumnId> selected) {
    return selected.stream().map(id -> ", " + quote(id.name())).collect(joining());
  }

  private Stream<String> conditionsOf(SourceDevice device) {
    return columns.tags().stream()
        .map(tag -> tagIs(quote(tag.name()), device.key().values().get(tag)));
  }

  /** IoTDB turns an equality into a path, in which an asterisk would be a wildcard. */
  private static String tagIs(String tag, @Nullable String value) {
    if (value == null) {
      return tag + " IS NULL";
    }
    String literal = "'" + value.replace("'", "''") + "'";
    String range = tag + " >= " + literal + " AND " + tag + " <= " + literal;
    return value.contains("*") ? range : tag + " = " + literal;
  }
}
