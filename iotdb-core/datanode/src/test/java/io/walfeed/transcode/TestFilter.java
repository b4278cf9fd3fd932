package io.walfeed.transcode;

import io.walfeed.common.DataType;
import io.walfeed.filter.Expression;
import io.walfeed.filter.Match;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.Inserts.Column;
import io.walfeed.wal.Inserts.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import org.apache.iotdb.commons.schema.table.column.TsTableColumnCategory;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.utils.Binary;

/**
 * If it is picky, it drops targets that end in 0, and some columns of targets that end in 1, and
 * rows by a tag and by their values.
 */
public record TestFilter(boolean tableModel, long startTime, long endTime, boolean picky)
    implements RowFilter {

  public static TestFilter all(boolean tableModel) {
    return new TestFilter(tableModel, Long.MIN_VALUE, Long.MAX_VALUE, false);
  }

  static TestFilter random(Random random) {
    long start = random.nextInt(3) == 0 ? random.nextInt(100) : Long.MIN_VALUE;
    long end = random.nextInt(3) == 0 ? 50 + random.nextInt(200) : Long.MAX_VALUE;
    return new TestFilter(random.nextBoolean(), start, end, random.nextBoolean());
  }

  @Override
  public boolean selectsEveryTarget() {
    return !picky;
  }

  @Override
  public Match match(String target) {
    if (picky && target.endsWith("0")) {
      return Match.NONE;
    }
    return picky && target.endsWith("1") ? Match.SOME_COLUMNS : Match.ALL;
  }

  @Override
  public boolean selectsColumn(String device, String measurement, byte type, byte category) {
    return category == ChangeLayout.TAG
        || (type != DataType.INT32.code() && selectsColumn(device, measurement));
  }

  boolean selectsColumn(String device, String measurement) {
    return (device.length() + measurement.hashCode()) % 2 == 0;
  }

  @Override
  public List<Expression> expressions() {
    if (!picky) {
      return List.of();
    }
    Expression values =
        new Expression(
            "time NOT BETWEEN 20 AND 40 AND (sü1 > 0 OR sü2 IS NULL OR sü3 >= '')",
            tableModel ? Expression.Subject.TABLE_VALUES : Expression.Subject.TREE_VALUES);
    return tableModel
        ? List.of(
            new Expression(
                "(unit IS NULL OR unit != '') AND owner IS NULL", Expression.Subject.TAGS),
            values)
        : List.of(values);
  }

  private static Object valueOf(Row row, String name) {
    int at = row.columns().stream().map(Column::name).toList().indexOf(name);
    return at < 0 ? null : row.values().get(at);
  }

  /** The same as the expressions. The attribute {@code owner} is no tag, and so counts as null. */
  private static boolean passes(Row row) {
    boolean isDate = row.columns().contains(Column.field("sü1", TSDataType.DATE));
    return (row.time() < 20 || row.time() > 40)
        && !(valueOf(row, "unit") instanceof Binary unit && unit.getLength() == 0)
        && ((!isDate && valueOf(row, "sü1") instanceof Number first && first.doubleValue() > 0)
            || valueOf(row, "sü2") == null
            || valueOf(row, "sü3") instanceof Binary);
  }

  /** What a consumer should get of the row. */
  Optional<Row> apply(Row row) {
    Match match = match(row.target());
    if (match == Match.NONE
        || row.time() < startTime
        || row.time() > endTime
        || (picky && !passes(row))) {
      return Optional.empty();
    }
    List<Column> columns = new ArrayList<>();
    List<Object> values = new ArrayList<>();
    for (int i = 0; i < row.columns().size(); i++) {
      Column column = row.columns().get(i);
      if (match == Match.ALL
          || column.category() == TsTableColumnCategory.TAG
          || (column.type() != TSDataType.INT32 && selectsColumn(row.target(), column.name()))) {
        columns.add(row.columns().get(i));
        values.add(row.values().get(i));
      }
    }
    return columns.isEmpty() || (!tableModel && values.stream().allMatch(Objects::isNull))
        ? Optional.empty()
        : Optional.of(new Row(row.target(), columns, row.time(), values));
  }
}
