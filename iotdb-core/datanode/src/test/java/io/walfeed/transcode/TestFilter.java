package io.walfeed.transcode;

import io.walfeed.filter.Match;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.Inserts.Column;
import io.walfeed.wal.Inserts.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;

/** If it is picky, it drops targets that end in 0, and some columns of devices that end in 1. */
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
    return picky && !tableModel && target.endsWith("1") ? Match.SOME_COLUMNS : Match.ALL;
  }

  @Override
  public boolean selectsColumn(String device, String measurement, byte type, byte category) {
    return selectsColumn(device, measurement);
  }

  boolean selectsColumn(String device, String measurement) {
    return (device.length() + measurement.hashCode()) % 2 == 0;
  }

  /** What a consumer should get of the row. */
  Optional<Row> apply(Row row) {
    Match match = match(row.target());
    if (match == Match.NONE || row.time() < startTime || row.time() > endTime) {
      return Optional.empty();
    }
    List<Column> columns = new ArrayList<>();
    List<Object> values = new ArrayList<>();
    for (int i = 0; i < row.columns().size(); i++) {
      if (match == Match.ALL || selectsColumn(row.target(), row.columns().get(i).name())) {
        columns.add(row.columns().get(i));
        values.add(row.values().get(i));
      }
    }
    return !tableModel && values.stream().allMatch(Objects::isNull)
        ? Optional.empty()
        : Optional.of(new Row(row.target(), columns, row.time(), values));
  }
}
