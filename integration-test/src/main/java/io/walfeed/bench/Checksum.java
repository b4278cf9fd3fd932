package io.walfeed.bench;

import java.util.Arrays;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.utils.BitMap;
import org.apache.tsfile.write.record.Tablet;

/**
 * A count of points, and a sum over every value and its time, weighted by device and column. It
 * costs one addition a value, and does not depend on order or on how rows are cut into tablets.
 */
final class Checksum {
  private long points;
  private long sum;

  long points() {
    return points;
  }

  /** Every cell of a table counts as a point, its tags too. */
  void add(Tablet tablet) {
    int rows = tablet.getRowSize();
    long[] times = tablet.getTimestamps();
    long timeSum = 0;
    for (int row = 0; row < rows; row++) {
      timeSum += times[row];
    }
    BitMap[] nulls = tablet.getBitMaps();
    Object[] columns = tablet.getValues();
    for (int column = 0; column < columns.length; column++) {
      String name = tablet.getSchemas().get(column).getMeasurementName();
      if (nulls != null && nulls[column] != null && !nulls[column].isAllUnmarked(rows)) {
        throw new IllegalStateException(tablet.getDeviceId() + " has nulls that nobody wrote");
      }
      addColumn(tablet.getDeviceId(), name, rows, timeSum + sum(columns[column], rows));
    }
  }

  void addColumn(String target, String column, int rows, long timesAndValues) {
    points += rows;
    sum += timesAndValues * ((((long) target.hashCode() << 32) + column.hashCode()) * 2 + 1);
  }

  void add(Checksum other) {
    points += other.points;
    sum += other.sum;
  }

  /** Whole doubles end in zero bits, which the weights would push out of the sum. */
  static long bits(double value) {
    return Long.rotateLeft(Double.doubleToRawLongBits(value), 32);
  }

  private static long sum(Object column, int rows) {
    long total = 0;
    if (column instanceof double[] doubles) {
      for (int row = 0; row < rows; row++) {
        total += bits(doubles[row]);
      }
    } else {
      Binary[] texts = (Binary[]) column;
      for (int row = 0; row < rows; row++) {
        total += Arrays.hashCode(texts[row].getValues());
      }
    }
    return total;
  }

  void mustEqual(Checksum written) {
    if (points != written.points || sum != written.sum) {
      throw new IllegalStateException(
          "Wrong data: read %d points with checksum %x, but %d with checksum %x were written"
              .formatted(points, sum, written.points, written.sum));
    }
  }
}
