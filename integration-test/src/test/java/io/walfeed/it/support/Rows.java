package io.walfeed.it.support;

import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.schema.MeasurementSchema;

/** Plain tree data, for tests that care about which rows come and not about their shape. */
public final class Rows {
  private Rows() {}

  /** One series {@code v}, at the times {@code [from, to)}. */
  public static Tablet tablet(String device, long from, long to) {
    Tablet tablet =
        new Tablet(
            device, List.of(new MeasurementSchema("v", TSDataType.INT64)), (int) (to - from));
    for (int row = 0; row < to - from; row++) {
      tablet.addTimestamp(row, from + row);
      tablet.addValue(row, 0, (from + row) * 31 + device.hashCode());
    }
    return tablet;
  }

  /** One series {@code v} of blobs that do not compress, to fill a WAL quickly. */
  public static Tablet blobs(String device, long from, long to, int bytesEach) {
    Random random = new Random(from);
    Tablet tablet =
        new Tablet(device, List.of(new MeasurementSchema("v", TSDataType.BLOB)), (int) (to - from));
    for (int row = 0; row < to - from; row++) {
      byte[] blob = new byte[bytesEach];
      random.nextBytes(blob);
      tablet.addTimestamp(row, from + row);
      tablet.addValue(row, 0, blob);
    }
    return tablet;
  }

  /** Writes {@link #tablet}, and returns what it wrote. */
  public static Cells write(Session session, String device, long from, long to)
      throws IoTDBConnectionException, StatementExecutionException {
    Tablet tablet = tablet(device, from, to);
    session.insertTablet(tablet);
    return new Cells().add(tablet);
  }

  public static List<Long> times(long from, long to) {
    return LongStream.range(from, to).boxed().toList();
  }
}
