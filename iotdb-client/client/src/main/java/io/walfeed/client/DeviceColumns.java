package io.walfeed.client;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The columns that are read of a table, or of a tree model device.
 *
 * @param time the name of the time column, which a table can choose from 2.0.8
 * @param values the fields, and the attributes if the feed has them too
 */
record DeviceColumns(String time, List<String> tags, List<Value> values) {
  static final String TIME = "time";

  /**
   * A field or an attribute.
   *
   * @param type IoTDB's name of it
   * @param delivered false if it is read only for the value filter
   */
  record Value(String name, String type, Column.Category category, boolean delivered) {
    private static final Set<String> BINARY_TYPES = Set.of("TEXT", "STRING", "BLOB");

    /** Whether its values can have any length. */
    boolean isBinary() {
      return BINARY_TYPES.contains(type);
    }
  }

  static DeviceColumns ofSeries(List<Value> series) {
    boolean anyDelivered = series.stream().anyMatch(Value::delivered);
    return new DeviceColumns(TIME, List.of(), anyDelivered ? series : List.of());
  }

  boolean hasBinary() {
    return values.stream().anyMatch(Value::isBinary);
  }

  /** The values that have these names, in that order; null if one of them is not among them. */
  @Nullable List<Value> named(List<String> names) {
    Map<String, Value> byName = new HashMap<>();
    values.forEach(value -> byName.put(value.name, value));
    return byName.keySet().containsAll(names) ? names.stream().map(byName::get).toList() : null;
  }

  /** One group for the fixed-width columns, and one for each binary column. */
  List<List<Value>> splitByBinary() {
    List<Value> fixed = values.stream().filter(value -> !value.isBinary()).toList();
    return Stream.concat(Stream.of(fixed), values.stream().filter(Value::isBinary).map(List::of))
        .filter(group -> !group.isEmpty())
        .toList();
  }
}
