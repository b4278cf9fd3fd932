package io.walfeed.kafka;

import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Names the device of each row of an insert: its path, or {@code database.table,tag=value,...}.
 * Tags are sorted by name and nulls are left out, so a key does not depend on how a statement lists
 * its columns, nor change when the table gains a tag.
 */
final class DeviceKeys {
  private final String prefix;
  private final List<Column> tags = new ArrayList<>();
  private final @Nullable String[] values;
  private String key;

  DeviceKeys(Insert insert) {
    if (insert.isTableModel()) {
      StringBuilder table = new StringBuilder();
      append(table, insert.database() + "." + insert.target());
      prefix = table.toString();
      for (Column column : insert.columns()) {
        if (column.category() == Column.Category.TAG) {
          tags.add(column);
        }
      }
      tags.sort(Comparator.comparing(Column::name));
    } else {
      prefix = insert.target();
    }
    values = new String[tags.size()];
    key = prefix;
  }

  String of(int row) {
    boolean changed = false;
    for (int i = 0; i < values.length; i++) {
      Column tag = tags.get(i);
      String value = tag.isNull(row) ? null : tag.getString(row);
      changed |= !Objects.equals(value, values[i]);
      values[i] = value;
    }
    if (changed) {
      StringBuilder text = new StringBuilder(prefix);
      for (int i = 0; i < values.length; i++) {
        String value = values[i];
        if (value != null) {
          append(text.append(','), tags.get(i).name());
          append(text.append('='), value);
        }
      }
      key = text.toString();
    }
    return key;
  }

  private static void append(StringBuilder text, String part) {
    for (int i = 0; i < part.length(); i++) {
      char next = part.charAt(i);
      if (next == ',' || next == '=' || next == '\\') {
        text.append('\\');
      }
      text.append(next);
    }
  }
}
