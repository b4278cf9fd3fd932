package io.walfeed.wal;

import static io.walfeed.wal.WalFixture.PLAN;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.apache.iotdb.commons.path.PartialPath;
import org.apache.iotdb.commons.schema.table.column.TsTableColumnCategory;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.InsertRowNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.InsertRowsNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.InsertTabletNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.RelationalInsertRowNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.RelationalInsertRowsNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.RelationalInsertTabletNode;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.file.metadata.enums.CompressionType;
import org.apache.tsfile.file.metadata.enums.TSEncoding;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.utils.BitMap;
import org.apache.tsfile.write.schema.MeasurementSchema;

/** Insert entries of every form, beside the rows that they hold. */
public final class Inserts {
  public static final List<TSDataType> TYPES =
      Arrays.stream(TSDataType.values())
          .filter(type -> type != TSDataType.VECTOR && type != TSDataType.UNKNOWN)
          .toList();

  private static final int[] DATES = {20240229, 20230229, 99991231, 10000101, 9990101, 0, -5, 1301};

  /** A column. In the tree model each is a field. */
  public record Column(String name, TSDataType type, TsTableColumnCategory category) {
    public static Column field(String name, TSDataType type) {
      return new Column(name, type, TsTableColumnCategory.FIELD);
    }

    public static Column tag(String name) {
      return new Column(name, TSDataType.STRING, TsTableColumnCategory.TAG);
    }

    MeasurementSchema schema() {
      Map<String, String> props = name.endsWith("1") ? Map.of("max_point_number", "3") : null;
      return new MeasurementSchema(name, type, TSEncoding.PLAIN, CompressionType.LZ4, props);
    }
  }

  /** Values are boxed, a {@link Binary}, or null. A date is its integer. */
  public record Row(String target, List<Column> columns, long time, List<Object> values) {}

  /** An entry and its rows. */
  public record Insert(byte[] entry, List<Row> rows) {}

  private final Random random;
  private final boolean table;
  private final List<List<Column>> shapes = new ArrayList<>();
  private long time;
  private int device;
  private int shape;

  /** Few devices and shapes, and runs of each, so that both merging and cutting happen. */
  public Inserts(Random random, boolean table) {
    this.random = random;
    this.table = table;
    for (int i = 0; i < 3; i++) {
      List<Column> columns = new ArrayList<>();
      if (table) {
        columns.addAll(List.of(Column.tag("site"), Column.tag("unit")).subList(0, i));
        columns.add(new Column("owner", TSDataType.STRING, TsTableColumnCategory.ATTRIBUTE));
      }
      for (int column = random.nextInt(6); column > 0; column--) {
        columns.add(Column.field("sü" + column, TYPES.get(random.nextInt(TYPES.size()))));
      }
      shapes.add(columns);
    }
  }

  public Insert next() {
    int form = random.nextInt(3);
    int count = form == 0 ? 1 : 1 + random.nextInt(random.nextBoolean() ? 8 : 70);
    double nulls = new double[] {0, 0, 0.1, 0.8}[random.nextInt(4)];
    double disorder = random.nextBoolean() ? 0 : 0.1;
    List<Row> rows = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      if (random.nextInt(5) == 0 && (form != 2 || i == 0)) {
        device = random.nextInt(3);
        shape = random.nextInt(3);
      }
      time += random.nextDouble() < disorder ? -random.nextInt(30) : 1 + random.nextInt(3);
      List<Object> values = new ArrayList<>();
      for (Column column : shapes.get(shape)) {
        values.add(
            column.category() == TsTableColumnCategory.TAG
                ? tag(disorder)
                : random.nextDouble() < nulls ? null : value(random, column.type()));
      }
      rows.add(new Row((table ? "t" : "root.db.d") + device, shapes.get(shape), time, values));
    }
    return switch (form) {
      case 0 -> row(rows.get(0), table);
      case 1 -> rows(rows, table);
      default -> tablet(rows, table);
    };
  }

  private Binary tag(double disorder) {
    int kind = random.nextDouble() < 2 * disorder ? random.nextInt(3) : 3;
    return kind == 0 ? null : new Binary(kind == 1 ? new byte[0] : new byte[] {(byte) kind});
  }

  static Object value(Random random, TSDataType type) {
    return switch (type) {
      case BOOLEAN -> random.nextBoolean();
      case INT32 -> random.nextInt();
      case INT64, TIMESTAMP -> random.nextLong();
      case FLOAT -> random.nextFloat();
      case DOUBLE -> random.nextGaussian();
      case DATE -> DATES[random.nextInt(DATES.length)];
      default -> {
        byte[] bytes = new byte[random.nextInt(random.nextInt(20) == 0 ? 300 : 9)];
        random.nextBytes(bytes);
        yield new Binary(bytes);
      }
    };
  }

  public static Insert row(Row row, boolean table) {
    return new Insert(WalFixture.local(node(row, table)), List.of(row));
  }

  public static Insert rows(List<Row> rows, boolean table) {
    InsertRowsNode node = table ? new RelationalInsertRowsNode(PLAN) : new InsertRowsNode(PLAN);
    rows.forEach(row -> node.addOneInsertRowNode(node(row, table), 0));
    return new Insert(WalFixture.local(node), rows);
  }

  private static InsertRowNode node(Row row, boolean table) {
    Shape s = new Shape(row);
    Object[] values = row.values().toArray();
    for (int i = 0; i < values.length; i++) {
      // The host logs a null with or without its type.
      if (values[i] == null && (row.time() + i) % 2 == 0) {
        s.types[i] = null;
      }
    }
    long time = row.time();
    return table
        ? new RelationalInsertRowNode(
            PLAN, s.path, true, s.names, s.types, s.schemas, time, values, false, s.categories)
        : new InsertRowNode(PLAN, s.path, false, s.names, s.types, s.schemas, time, values, false);
  }

  /** All rows have the first one's target and columns. */
  public static Insert tablet(List<Row> rows, boolean table) {
    Shape s = new Shape(rows.get(0));
    int count = rows.size();
    Object[] columns = new Object[s.names.length];
    BitMap[] nulls = new BitMap[columns.length];
    for (int i = 0; i < columns.length; i++) {
      columns[i] = Array.newInstance(elementType(s.types[i]), count);
      nulls[i] = (count + i) % 3 == 0 ? new BitMap(count) : null;
      for (int row = 0; row < count; row++) {
        Object value = rows.get(row).values().get(i);
        if (value == null) {
          nulls[i] = nulls[i] == null ? new BitMap(count) : nulls[i];
          nulls[i].mark(row);
        } else {
          Array.set(columns[i], row, value);
        }
      }
    }
    BitMap[] maps = Arrays.stream(nulls).allMatch(map -> map == null) ? null : nulls;
    long[] times = rows.stream().mapToLong(Row::time).toArray();
    InsertTabletNode node =
        table
            ? new RelationalInsertTabletNode(
                PLAN,
                s.path,
                true,
                s.names,
                s.types,
                s.schemas,
                times,
                maps,
                columns,
                count,
                s.categories)
            : new InsertTabletNode(
                PLAN, s.path, false, s.names, s.types, s.schemas, times, maps, columns, count);
    return new Insert(WalFixture.local(node), rows);
  }

  private static Class<?> elementType(TSDataType type) {
    return switch (type) {
      case BOOLEAN -> boolean.class;
      case INT32, DATE -> int.class;
      case INT64, TIMESTAMP -> long.class;
      case FLOAT -> float.class;
      case DOUBLE -> double.class;
      default -> Binary.class;
    };
  }

  private static final class Shape {
    final PartialPath path;
    final String[] names;
    final TSDataType[] types;
    final MeasurementSchema[] schemas;
    final TsTableColumnCategory[] categories;

    Shape(Row row) {
      path = WalFixture.path(row.target());
      names = each(row, Column::name, String[]::new);
      types = each(row, Column::type, TSDataType[]::new);
      schemas = each(row, Column::schema, MeasurementSchema[]::new);
      categories = each(row, Column::category, TsTableColumnCategory[]::new);
    }

    private static <T> T[] each(Row row, Function<Column, T> part, IntFunction<T[]> array) {
      return row.columns().stream().map(part).toArray(array);
    }
  }
}
