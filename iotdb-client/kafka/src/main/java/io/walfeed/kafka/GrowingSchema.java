package io.walfeed.kafka;

import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.tsfile.enums.TSDataType;
import org.jspecify.annotations.Nullable;

/**
 * The schema of one Kafka topic's rows: every column that the task has seen there. All are
 * optional, so the schemas of other tasks and earlier runs are compatible with it. They are sorted
 * by name, so tasks that have seen the same columns have the same schema.
 */
final class GrowingSchema {
  private static final int MAX_LAYOUTS = 1_000;

  record ColumnId(String name, TSDataType type) {}

  /** A schema, and its field for each column of an insert. */
  record Layout(List<ColumnId> columns, Schema schema, List<Field> fields) {
    Struct newRow(String device, long time) {
      List<Field> all = schema.fields();
      return new Struct(schema).put(all.get(0), device).put(all.get(1), time);
    }

    private boolean fits(List<Column> written) {
      boolean same = written.size() == columns.size();
      for (int i = 0; same && i < columns.size(); i++) {
        Column column = written.get(i);
        same = column.type() == columns.get(i).type && column.name().equals(columns.get(i).name);
      }
      return same;
    }
  }

  private final FieldNames names;
  private final SortedMap<String, Schema> fields = new TreeMap<>();

  /** Kept while no field is added, so devices that disagree on a type do not rebuild the schema. */
  private final Map<List<ColumnId>, Layout> layouts = new HashMap<>();

  private @Nullable Schema schema;
  private @Nullable Layout last;

  GrowingSchema(FieldNames names) {
    this.names = names;
  }

  Layout layout(Insert insert) {
    Layout layout = last;
    if (layout == null || !layout.fits(insert.columns())) {
      List<ColumnId> ids = new ArrayList<>();
      for (Column column : insert.columns()) {
        ids.add(new ColumnId(column.name(), column.type()));
      }
      layout = layout(ids, insert.isTableModel());
      last = layout;
    }
    return layout;
  }

  Layout layout(List<ColumnId> columns, boolean tableModel) {
    Layout layout = layouts.get(columns);
    if (layout == null) {
      List<String> fieldNames = new ArrayList<>();
      for (ColumnId column : columns) {
        String name = names.of(column.name, column.type, tableModel);
        fieldNames.add(name);
        put(name, Cells.schema(column.type));
      }
      Schema current = schema();
      layout = new Layout(columns, current, fieldNames.stream().map(current::field).toList());
      if (layouts.size() == MAX_LAYOUTS) {
        layouts.clear();
      }
      layouts.put(columns, layout);
    }
    return layout;
  }

  /** Adds a field that is no column. Later layouts have it. */
  void add(String name, Schema type) {
    put(name, type);
    forgetLayouts();
  }

  private void put(String name, Schema type) {
    Schema before = fields.put(name, type);
    if (!type.equals(before)) {
      schema = null;
    }
    if (before == null) {
      forgetLayouts();
    }
  }

  private void forgetLayouts() {
    layouts.clear();
    last = null;
  }

  private Schema schema() {
    if (schema == null) {
      SchemaBuilder builder =
          SchemaBuilder.struct()
              .name("io.walfeed.Row")
              .field(FieldNames.DEVICE, Schema.STRING_SCHEMA)
              .field(FieldNames.TIME, Schema.INT64_SCHEMA);
      fields.forEach(builder::field);
      schema = builder.build();
    }
    return schema;
  }
}
