package io.walfeed.replay.source;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.TableId;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A device that IoTDB or the target has. Only a table model device in IoTDB has table columns. */
public record SourceDevice(
    TableId table, DeviceKey key, boolean inIotdb, @Nullable Columns tableColumns) {
  /**
   * The columns of a table, or of a tree model device.
   *
   * @param time the name of the time column, which a table can choose from 2.0.8
   * @param values the fields, and the attributes if the feed has them too
   * @param binary those among them whose values can have any length
   */
  record Columns(String time, List<ColumnId> tags, List<ColumnId> values, List<ColumnId> binary) {
    private static final Set<String> BINARY_TYPES = Set.of("TEXT", "STRING", "BLOB");

    /** From IoTDB's name of each value's type. */
    static Columns of(String time, List<ColumnId> tags, Map<ColumnId, String> types) {
      List<ColumnId> all = List.copyOf(types.keySet());
      List<ColumnId> binary =
          all.stream().filter(id -> BINARY_TYPES.contains(types.get(id))).toList();
      return new Columns(time, tags, all, binary);
    }

    /** One group for the fixed-width columns, and one for each binary column. */
    List<List<ColumnId>> splitByBinary() {
      List<ColumnId> fixed = values.stream().filter(column -> !binary.contains(column)).toList();
      return Stream.concat(Stream.of(fixed), binary.stream().map(List::of))
          .filter(group -> !group.isEmpty())
          .toList();
    }
  }
}
