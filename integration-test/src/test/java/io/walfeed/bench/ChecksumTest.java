package io.walfeed.bench;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.util.List;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.schema.MeasurementSchema;
import org.junit.Test;

public class ChecksumTest {
  private static final Checksum WRITTEN = of(tablet("d", "s", 1, 20.0, 20.5));

  private static Tablet tablet(String device, String column, long firstTime, double... values) {
    long[] times = new long[values.length];
    for (int row = 0; row < times.length; row++) {
      times[row] = firstTime + row;
    }
    return new Tablet(
        device,
        List.of(new MeasurementSchema(column, TSDataType.DOUBLE)),
        times,
        new Object[] {values},
        null,
        values.length);
  }

  private static Checksum of(Tablet... tablets) {
    Checksum checksum = new Checksum();
    List.of(tablets).forEach(checksum::add);
    return checksum;
  }

  @Test
  public void orderAndCutsDoNotMatter() {
    Checksum read = of(tablet("d", "s", 2, 20.5), tablet("d", "s", 1, 20.0));
    read.mustEqual(WRITTEN);
    assertEquals(2, read.points());
  }

  @Test
  public void wrongDataIsNoticed() {
    for (Checksum wrong :
        List.of(
            of(tablet("d", "s", 1, 20.0)),
            of(tablet("d", "s", 1, 20.0), tablet("d", "s", 1, 20.0)),
            of(tablet("d", "s", 1, 20.0, 21.0)),
            of(tablet("d", "s", 2, 20.0, 20.5)),
            of(tablet("e", "s", 1, 20.0, 20.5)),
            of(tablet("d", "t", 1, 20.0, 20.5)))) {
      assertThrows(IllegalStateException.class, () -> wrong.mustEqual(WRITTEN));
    }
  }
}
