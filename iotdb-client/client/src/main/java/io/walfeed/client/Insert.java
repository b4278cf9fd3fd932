package io.walfeed.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.BigEndian;
import io.walfeed.common.DataType;
import io.walfeed.protocol.LogPosition;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.RandomAccess;
import org.apache.tsfile.utils.BitMap;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.schema.IMeasurementSchema;
import org.apache.tsfile.write.schema.MeasurementSchema;
import org.jspecify.annotations.Nullable;

/**
 * Rows written to one device, or to one table. It is a view of the bytes received, and keeps the
 * batch that it came in from being collected.
 *
 * <p>Rows are in the order of writing, and a timestamp may repeat. A null is a value that was not
 * written: it does not erase an earlier one.
 *
 * <p>From IoTDB 2.0.4 an insert into a table has its tags and fields, and none of its ATTRIBUTE
 * columns. See {@link IotdbRelease#logsAttributes}. After a column's type was altered, later
 * inserts have the new type; the feed does not say that IoTDB converts the older values.
 */
public final class Insert extends Change {
  private final int targetAt;
  private final int rows;
  private final byte[] data;
  private final int timesAt;
  private final boolean isShortRow;
  private final Column.Layout[] layouts;

  // The name, and a short row's views, are made when first asked for. Threads that race make equal
  // ones.
  private @Nullable String target;
  private @Nullable List<Column> columns;

  /**
   * @param columns null for one row without nulls, whose values follow its time
   */
  Insert(
      Header header,
      int targetAt,
      int rows,
      byte[] data,
      int timesAt,
      Column.Layout[] layouts,
      @Nullable List<Column> columns) {
    super(header);
    this.targetAt = targetAt;
    this.rows = rows;
    this.data = data;
    this.timesAt = timesAt;
    this.isShortRow = columns == null;
    this.layouts = layouts;
    this.columns = columns;
  }

  /** The device's full path in the tree model, or the table's name in the table model. */
  public String target() {
    String name = target;
    if (name == null) {
      name = new String(data, targetAt + Integer.BYTES, BigEndian.getInt(data, targetAt), UTF_8);
      target = name;
    }
    return name;
  }

  /**
   * Whether the rows were read from IoTDB by query, as history or to answer a notice. They are then
   * one device's, in the order of time, each merged from all its writes. Their region is not known,
   * so a {@link Delete} of any region concerns them, unless it arrived before their {@link
   * #arrivalTime}.
   */
  public boolean isHistory() {
    return isQueried();
  }

  /** The same rows, at another position. */
  Insert movedTo(RegionStream stream, long epoch, LogPosition start, LogPosition end) {
    return new Insert(
        headerAt(stream, epoch, start, end), targetAt, rows, data, timesAt, layouts, columns());
  }

  public int rowCount() {
    return rows;
  }

  /** The row's timestamp, in the cluster's precision. */
  public long time(int row) {
    return BigEndian.getLong(data, timesAt + Long.BYTES * Objects.checkIndex(row, rows));
  }

  /** The columns written, without time. The list cannot be changed. */
  public List<Column> columns() {
    List<Column> views = columns;
    if (views == null) {
      views = viewsOfShortRow();
      columns = views;
    }
    return views;
  }

  private List<Column> viewsOfShortRow() {
    Column[] views = new Column[layouts.length];
    int at = timesAt + Long.BYTES;
    for (int i = 0; i < views.length; i++) {
      views[i] = new Column(layouts[i], at);
      int width = layouts[i].schema().width();
      at += width == DataType.VARIABLE ? Integer.BYTES + BigEndian.getInt(data, at) : width;
    }
    return new ColumnList(views);
  }

  /** Unlike {@link List#of}, it does not copy the array, which shows in a fleet's rate. */
  private static final class ColumnList extends AbstractList<Column> implements RandomAccess {
    private final Column[] columns;

    ColumnList(Column[] columns) {
      this.columns = columns;
    }

    @Override
    public Column get(int index) {
      return columns[index];
    }

    @Override
    public Iterator<Column> iterator() {
      return Arrays.asList(columns).iterator();
    }

    @Override
    public int size() {
      return columns.length;
    }
  }

  /** The column of that name, or null if this write has none. */
  public @Nullable Column column(String name) {
    for (Column column : columns()) {
      if (column.name().equals(name)) {
        return column;
      }
    }
    return null;
  }

  /** A copy as IoTDB's own type. A DATE that is not in the calendar becomes null there. */
  public Tablet toTablet() {
    long[] times = new long[rows];
    for (int row = 0; row < rows; row++) {
      times[row] = time(row);
    }
    List<IMeasurementSchema> measurements = new ArrayList<>();
    List<Tablet.ColumnCategory> categories = new ArrayList<>();
    Object[] values = new Object[layouts.length];
    BitMap[] nulls = new BitMap[layouts.length];
    for (int i = 0; i < values.length; i++) {
      Column column = columns().get(i);
      measurements.add(new MeasurementSchema(column.name(), column.type()));
      categories.add(Tablet.ColumnCategory.valueOf(column.category().name()));
      nulls[i] = new BitMap(rows);
      values[i] = TabletValues.copy(column, rows, nulls[i]);
    }
    return new Tablet(target(), measurements, categories, times, values, nulls, rows);
  }

  @Override
  long weight() {
    return super.weight() + (isShortRow ? 32L : 72L) * layouts.length;
  }

  @Override
  public String toString() {
    String where = isTableModel() ? database() + "." + target() : target();
    return "insert of " + rows + (rows == 1 ? " row" : " rows") + " into " + where;
  }
}
