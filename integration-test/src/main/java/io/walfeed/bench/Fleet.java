package io.walfeed.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.sandbox.DataNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.record.Tablet.ColumnCategory;

/** Writes as a gateway does: each device in turn reports one row, and a request carries many. */
final class Fleet implements AutoCloseable {
  /** How the rows are written. */
  enum Shape {
    ALIGNED("by insertAlignedRecords"),
    NOT_ALIGNED("by insertRecords"),
    TABLE("as rows of one table, with the device as its tag");

    final String description;

    Shape(String description) {
      this.description = description;
    }
  }

  private static final int REQUEST_ROWS = 1000;

  private final Workload workload;
  private final Shape shape;
  private final Session session;
  private final SplittableRandom random = new SplittableRandom(1);
  private long nextRow;

  Fleet(DataNode node, Workload workload, Shape shape) throws Exception {
    this.workload = workload;
    this.shape = shape;
    session = shape == Shape.TABLE ? node.tableSession() : node.session();
    if (shape == Shape.TABLE) {
      session.executeNonQueryStatement("USE " + workload.database());
    }
  }

  /** A row's time is this plus its number, so that a reader can tell which request it was in. */
  static long timeOf(long row) {
    return Workload.FIRST_TIME + row;
  }

  long rowsWritten() {
    return nextRow;
  }

  void write(int rows) throws Exception {
    for (int left = rows; left > 0; left -= REQUEST_ROWS) {
      request(Math.min(left, REQUEST_ROWS));
    }
  }

  void request(int rows) throws Exception {
    if (shape == Shape.TABLE) {
      insertIntoTable(rows);
    } else {
      insertRecords(rows);
    }
  }

  private int nextDevice() {
    return (int) (nextRow++ % workload.deviceCount());
  }

  private void insertRecords(int rows) throws Exception {
    List<String> paths = new ArrayList<>();
    List<Long> times = new ArrayList<>();
    List<List<Object>> values = new ArrayList<>();
    for (int i = 0; i < rows; i++) {
      long time = timeOf(nextRow);
      int device = nextDevice();
      paths.add(workload.device(device));
      times.add(time);
      values.add(workload.newRow(device, time, random));
    }
    List<List<String>> names = Collections.nCopies(rows, Workload.NAMES);
    List<List<TSDataType>> types = Collections.nCopies(rows, Workload.TYPES);
    if (shape == Shape.ALIGNED) {
      session.insertAlignedRecords(paths, times, names, types, values);
    } else {
      session.insertRecords(paths, times, names, types, values);
    }
  }

  private void insertIntoTable(int rows) throws Exception {
    List<String> names = new ArrayList<>(Workload.NAMES);
    List<TSDataType> types = new ArrayList<>(Workload.TYPES);
    List<ColumnCategory> categories =
        new ArrayList<>(Collections.nCopies(Workload.COLUMNS, ColumnCategory.FIELD));
    names.add(0, "device");
    types.add(0, TSDataType.STRING);
    categories.add(0, ColumnCategory.TAG);
    Tablet tablet = new Tablet("readings", names, types, categories, rows);
    tablet.setRowSize(rows);
    Object[] columns = tablet.getValues();
    for (int row = 0; row < rows; row++) {
      tablet.getTimestamps()[row] = timeOf(nextRow);
      ((Binary[]) columns[0])[row] = new Binary("d" + nextDevice(), UTF_8);
      for (int column = 1; column < columns.length; column++) {
        ((double[]) columns[column])[row] = Workload.reading(random);
      }
    }
    // The checksum of a table is not kept by device.
    workload.written(0).add(tablet);
    session.insertRelationalTablet(tablet);
  }

  @Override
  public void close() throws Exception {
    session.close();
  }
}
