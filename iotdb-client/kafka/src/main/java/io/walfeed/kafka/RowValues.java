package io.walfeed.kafka;

import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;

/** Makes the values of the records for one insert's rows. */
interface RowValues {
  /** A Struct, or a Map. */
  Object of(int row, String device);

  /** With a schema, in which a column that was not written is null. */
  final class Structs implements RowValues {
    private final Insert insert;
    private final GrowingSchema schema;
    private GrowingSchema.Layout layout;

    Structs(Insert insert, GrowingSchema schema) {
      this.insert = insert;
      this.schema = schema;
      layout = schema.layout(insert);
    }

    @Override
    public Object of(int row, String device) {
      List<Column> columns = insert.columns();
      List<Field> fields = layout.fields();
      Struct struct = layout.newRow(device, insert.time(row));
      for (int i = 0; i < columns.size(); i++) {
        Object value = Cells.value(columns.get(i), row, true);
        if (value instanceof Cells.Raw raw) {
          String name = FieldNames.raw(fields.get(i).name());
          Field field = layout.schema().field(name);
          if (field == null || !field.schema().equals(raw.schema())) {
            schema.add(name, raw.schema());
            layout = schema.layout(insert);
            return of(row, device);
          }
          struct.put(field, raw.value());
        } else if (value != null) {
          struct.put(fields.get(i), value);
        }
      }
      return struct;
    }
  }

  /** Without a schema. A column that was not written is left out. */
  final class Maps implements RowValues {
    private final Insert insert;
    private final String[] fields;

    Maps(Insert insert, FieldNames names) {
      this.insert = insert;
      List<Column> columns = insert.columns();
      fields = new String[columns.size()];
      for (int i = 0; i < fields.length; i++) {
        fields[i] = names.of(columns.get(i).name(), columns.get(i).type(), insert.isTableModel());
      }
    }

    @Override
    public Object of(int row, String device) {
      List<Column> columns = insert.columns();
      Map<String, Object> map = new LinkedHashMap<>((fields.length + 2) * 4 / 3 + 1);
      map.put(FieldNames.DEVICE, device);
      map.put(FieldNames.TIME, insert.time(row));
      for (int i = 0; i < fields.length; i++) {
        Object value = Cells.value(columns.get(i), row, false);
        if (value instanceof Cells.Raw raw) {
          map.put(FieldNames.raw(fields[i]), raw.value());
        } else if (value != null) {
          map.put(fields[i], value);
        }
      }
      return map;
    }
  }
}
