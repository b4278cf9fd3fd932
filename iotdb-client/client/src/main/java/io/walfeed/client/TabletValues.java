package io.walfeed.client;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.Arrays;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.utils.BitMap;

/** Copies a column into the array that a Tablet holds for its type. */
final class TabletValues {
  /** A Tablet cannot be serialized with a null date; IoTDB's session writes this one instead. */
  private static final LocalDate NO_DATE = LocalDate.of(1000, 1, 1);

  private TabletValues() {}

  static Object copy(Column column, int rows, BitMap nulls) {
    for (int row = 0; row < rows; row++) {
      if (column.isNull(row)) {
        nulls.mark(row);
      }
    }
    switch (column.type()) {
      case BOOLEAN -> {
        boolean[] values = new boolean[rows];
        for (int row = 0; row < rows; row++) {
          values[row] = column.getBoolean(row);
        }
        return values;
      }
      case FLOAT -> {
        float[] values = new float[rows];
        for (int row = 0; row < rows; row++) {
          values[row] = column.getFloat(row);
        }
        return values;
      }
      case INT32 -> {
        int[] values = new int[rows];
        Arrays.setAll(values, column::getInt);
        return values;
      }
      case INT64, TIMESTAMP -> {
        long[] values = new long[rows];
        Arrays.setAll(values, column::getLong);
        return values;
      }
      case DOUBLE -> {
        double[] values = new double[rows];
        Arrays.setAll(values, column::getDouble);
        return values;
      }
      case DATE -> {
        LocalDate[] values = new LocalDate[rows];
        Arrays.setAll(values, row -> date(column, row, nulls));
        return values;
      }
      default -> {
        Binary[] values = new Binary[rows];
        Arrays.setAll(values, row -> new Binary(column.getBytes(row)));
        return values;
      }
    }
  }

  private static LocalDate date(Column column, int row, BitMap nulls) {
    try {
      return column.isNull(row) ? NO_DATE : column.getDate(row);
    } catch (DateTimeException e) {
      nulls.mark(row);
      return NO_DATE;
    }
  }
}
