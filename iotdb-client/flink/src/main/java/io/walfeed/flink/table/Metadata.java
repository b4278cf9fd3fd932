package io.walfeed.flink.table;

import io.walfeed.client.Insert;
import java.util.Locale;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.DataType;
import org.jspecify.annotations.Nullable;

/** The metadata columns. Each is the same for all rows of an insert. */
enum Metadata {
  DATABASE,
  DEVICE,
  TABLE,
  ARRIVAL_TIME,
  REGION,
  HISTORY,
  LATE,
  POSSIBLE_REPEAT;

  static Metadata ofKey(String key) {
    return valueOf(key.toUpperCase(Locale.ROOT));
  }

  String key() {
    return name().toLowerCase(Locale.ROOT);
  }

  DataType type() {
    return switch (this) {
      case DATABASE, DEVICE, TABLE -> DataTypes.STRING();
      case ARRIVAL_TIME -> DataTypes.TIMESTAMP_LTZ(3);
      case REGION -> DataTypes.INT();
      case HISTORY, LATE, POSSIBLE_REPEAT -> DataTypes.BOOLEAN();
    };
  }

  /** In Flink's internal form. */
  @Nullable Object valueIn(Insert insert) {
    return switch (this) {
      case DATABASE -> StringData.fromString(insert.database());
      case DEVICE -> insert.isTableModel() ? null : StringData.fromString(insert.target());
      case TABLE -> insert.isTableModel() ? StringData.fromString(insert.target()) : null;
      case ARRIVAL_TIME -> TimestampData.fromInstant(insert.arrivalTime());
      case REGION -> insert.isHistory() ? null : Integer.valueOf(insert.stream().region());
      case HISTORY -> insert.isHistory();
      case LATE -> insert.isLate();
      case POSSIBLE_REPEAT -> insert.isPossibleRepeat();
    };
  }
}
