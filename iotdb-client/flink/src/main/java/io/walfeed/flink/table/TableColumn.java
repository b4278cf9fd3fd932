package io.walfeed.flink.table;

import static org.apache.tsfile.enums.TSDataType.BLOB;
import static org.apache.tsfile.enums.TSDataType.INT32;
import static org.apache.tsfile.enums.TSDataType.INT64;
import static org.apache.tsfile.enums.TSDataType.STRING;
import static org.apache.tsfile.enums.TSDataType.TEXT;
import static org.apache.tsfile.enums.TSDataType.TIMESTAMP;

import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import java.io.Serializable;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.FlinkRuntimeException;
import org.apache.tsfile.enums.TSDataType;
import org.jspecify.annotations.Nullable;

/** A physical column of the Flink table, and which of IoTDB's types it can hold. */
record TableColumn(String name, LogicalType type) implements Serializable {
  private static final Set<LogicalTypeRoot> TIME_TYPES =
      Set.of(LogicalTypeRoot.BIGINT, LogicalTypeRoot.TIMESTAMP_WITH_LOCAL_TIME_ZONE);

  /** Throws ValidationException for a type that no value of IoTDB's fits. */
  static TableColumn of(RowType.RowField field) {
    TableColumn column = new TableColumn(field.getName(), field.getType());
    if (column.isTime() && !TIME_TYPES.contains(column.type.getTypeRoot())) {
      throw column.unsupported("TIMESTAMP_LTZ or BIGINT");
    }
    if (Stream.of(TSDataType.values()).noneMatch(column::holds)) {
      throw column.unsupported(
          "BOOLEAN, INT, BIGINT, FLOAT, DOUBLE, STRING, BYTES, DATE or TIMESTAMP_LTZ");
    }
    return column;
  }

  private ValidationException unsupported(String types) {
    return new ValidationException(
        "column %s is %s, but must be %s".formatted(name, type.asSummaryString(), types));
  }

  /** IoTDB lets no measurement or column have this name. */
  boolean isTime() {
    return name.equalsIgnoreCase("time");
  }

  private boolean holds(TSDataType written) {
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> written == TSDataType.BOOLEAN;
      case INTEGER -> written == INT32;
      case BIGINT -> written == INT64 || written == INT32 || written == TIMESTAMP;
      case FLOAT -> written == TSDataType.FLOAT;
      case DOUBLE ->
          written == TSDataType.DOUBLE
              || written == TSDataType.FLOAT
              || written == INT32
              || written == INT64;
      case VARCHAR -> written != BLOB;
      case VARBINARY -> written == BLOB || written == TEXT || written == STRING;
      case DATE -> written == TSDataType.DATE;
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> written == TIMESTAMP;
      default -> false;
    };
  }

  /**
   * Throws unless this column can hold what the insert has for it.
   *
   * @param written null if the insert lacks the column
   */
  void check(Insert insert, @Nullable Column written) {
    if (written != null && !holds(written.type())) {
      throw new FlinkRuntimeException(
          "column %s is %s in Flink, but %s in the %s; declare it as %s, and restore the job"
              .formatted(
                  name,
                  type.asSummaryString(),
                  written.type(),
                  insert,
                  written.type() == BLOB ? "BYTES" : "a type that holds both, such as STRING"));
    }
    if (!type.isNullable() && !isTime() && hasNull(insert, written)) {
      throw new FlinkRuntimeException(
          "column %s is NOT NULL in Flink, but the %s lacks a value for it"
              .formatted(name, insert));
    }
  }

  private static boolean hasNull(Insert insert, @Nullable Column written) {
    return written == null
        || (written.mayHaveNulls()
            && IntStream.range(0, insert.rowCount()).anyMatch(written::isNull));
  }
}
