package io.walfeed.transcode;

import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.io.BufferPool;
import io.walfeed.wal.Inserts;
import io.walfeed.wal.Inserts.Insert;
import io.walfeed.wal.WalEntry;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.tsfile.write.record.Tablet;

/** Drives a writer as a queue does. */
public final class Batches {
  static final long FILE = 7;
  static final long ARRIVAL = 1234;
  public static final BatchLimits ROOMY = new BatchLimits(8 << 20, 100_000);

  private Batches() {}

  static Random seeded(int seed) {
    return new Random(seed * 0x9E3779B97F4A7C15L);
  }

  static List<Insert> inserts(Random random, boolean table) {
    return Stream.generate(new Inserts(random, table)::next).limit(12).toList();
  }

  static BatchLimits limits(Random random) {
    return new BatchLimits(
        1 + random.nextInt(1 << (7 + random.nextInt(9))), 1 + random.nextInt(40));
  }

  static List<byte[]> entries(List<Insert> inserts) {
    return inserts.stream().map(Insert::entry).toList();
  }

  /** The entries lie end to end in one file. */
  public static List<EncodedBatch> write(BatchWriter writer, List<byte[]> entries) {
    List<EncodedBatch> batches = new ArrayList<>();
    long offset = 0;
    for (byte[] entry : entries) {
      int row = append(writer, entry, offset, 0, Integer.MAX_VALUE);
      while (row != BatchWriter.DONE) {
        assertTrue(writer.isFull());
        batches.add(writer.finish());
        assertFalse("an empty batch refused a row", batches.get(batches.size() - 1).isEmpty());
        row = append(writer, entry, offset, row, Integer.MAX_VALUE);
      }
      if (writer.isFull()) {
        batches.add(writer.finish());
      }
      offset += entry.length;
    }
    batches.add(writer.finish());
    batches.removeIf(EncodedBatch::isEmpty);
    return batches;
  }

  /** Surrounds the entry with other bytes, and overwrites it afterwards, as a reader does. */
  static int append(BatchWriter writer, byte[] entry, long offset, int fromRow, int toRow) {
    byte[] shared = new byte[entry.length + 10];
    System.arraycopy(entry, 0, shared, 5, entry.length);
    WalEntry view = new WalEntry().wrap(shared, 5, entry.length, FILE, offset);
    int next = writer.append(view, fromRow, toRow, ARRIVAL);
    Arrays.fill(shared, (byte) 0x55);
    return next;
  }

  static ByteBuffer buffer(EncodedBatch payload) {
    return ByteBuffer.wrap(payload.bytes(), payload.start(), payload.length());
  }

  /**
   * What IoTDB's consumer reads of those entries, each row as {@code target time column=value ...}.
   */
  public static List<String> rowsOf(List<byte[]> entries, boolean table) {
    List<String> rows = new ArrayList<>();
    for (EncodedBatch batch :
        write(
            new TabletBatchWriter(TestFilter.all(table), ROOMY, new BufferPool(0), 0, 0),
            entries)) {
      for (ByteBuffer tablets = buffer(batch); tablets.hasRemaining(); ) {
        Tablet tablet = Tablet.deserialize(tablets);
        for (int row = 0; row < tablet.getRowSize(); row++) {
          StringBuilder text =
              new StringBuilder(tablet.getDeviceId() + " " + tablet.getTimestamp(row));
          for (int column = 0; column < tablet.getSchemas().size(); column++) {
            text.append(
                " "
                    + tablet.getSchemas().get(column).getMeasurementName()
                    + "="
                    + tablet.getValue(row, column));
          }
          rows.add(text.toString());
        }
      }
    }
    return rows;
  }
}
