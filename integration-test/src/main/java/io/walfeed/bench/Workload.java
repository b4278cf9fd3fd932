package io.walfeed.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.sandbox.DataNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.record.Tablet.ColumnCategory;
import org.apache.tsfile.write.schema.IMeasurementSchema;
import org.apache.tsfile.write.schema.MeasurementSchema;

/** Writes sensor readings to one database. Each call goes on where the one before ended. */
final class Workload {
  static final int TABLET_ROWS = 1000;
  static final int COLUMNS = 10;

  static final long FIRST_TIME = 1_700_000_000_000L;
  static final List<String> NAMES = IntStream.range(0, COLUMNS).mapToObj(i -> "s" + i).toList();
  static final List<TSDataType> TYPES = Collections.nCopies(COLUMNS, TSDataType.DOUBLE);

  /** One reading in a hundred is at least this. */
  static final double HIGH_READING = 29.9;

  private static final int ROW_WRITERS = 4;

  private final DataNode node;
  private final String database;
  private final List<Checksum> devices;
  private final SplittableRandom random = new SplittableRandom(1);
  private final Checksum high = new Checksum();
  private long writes;

  Workload(DataNode node, String database, int deviceCount) {
    this.node = node;
    this.database = database;
    this.devices = IntStream.range(0, deviceCount).mapToObj(i -> new Checksum()).toList();
  }

  String database() {
    return database;
  }

  int deviceCount() {
    return devices.size();
  }

  String device(int index) {
    return database + ".d" + index;
  }

  Checksum written(int device) {
    return devices.get(device);
  }

  Checksum written() {
    Checksum all = new Checksum();
    devices.forEach(all::add);
    return all;
  }

  /** The tree model's rows whose first value is a high reading. */
  Checksum high() {
    return high;
  }

  private synchronized void addHigh(String device, long time, IntToDoubleFunction values) {
    for (int column = 0; column < COLUMNS; column++) {
      high.addColumn(
          device, NAMES.get(column), 1, time + Checksum.bits(values.applyAsDouble(column)));
    }
  }

  private void addHigh(Tablet tablet) {
    Object[] columns = tablet.getValues();
    for (int i = 0; i < TABLET_ROWS; i++) {
      int row = i;
      if (((double[]) columns[0])[row] >= HIGH_READING) {
        addHigh(
            tablet.getDeviceId(),
            tablet.getTimestamp(row),
            column -> ((double[]) columns[column])[row]);
      }
    }
  }

  /** From one connection, to each device in turn. Returns the seconds spent in insert calls. */
  double tablets(int count) throws Exception {
    List<IMeasurementSchema> schema = new ArrayList<>();
    NAMES.forEach(name -> schema.add(new MeasurementSchema(name, TSDataType.DOUBLE)));
    Tablet tablet = new Tablet(database, schema, TABLET_ROWS);
    long nanos = 0;
    try (Session session = node.session()) {
      for (int i = 0; i < count; i++) {
        int device = next(tablet);
        tablet.setDeviceId(device(device));
        written(device).add(tablet);
        addHigh(tablet);
        long start = System.nanoTime();
        session.insertAlignedTablet(tablet, true);
        nanos += System.nanoTime() - start;
      }
    }
    return nanos / 1e9;
  }

  /** Two tags, a text and four doubles; one device a tablet. */
  void tableTablets(int count) throws Exception {
    List<String> names = new ArrayList<>(List.of("site", "machine", "state"));
    List<TSDataType> types =
        new ArrayList<>(List.of(TSDataType.STRING, TSDataType.STRING, TSDataType.TEXT));
    List<ColumnCategory> categories = new ArrayList<>(Collections.nCopies(2, ColumnCategory.TAG));
    names.addAll(NAMES.subList(0, 4));
    types.addAll(TYPES.subList(0, 4));
    categories.addAll(Collections.nCopies(5, ColumnCategory.FIELD));
    Tablet tablet = new Tablet("readings", names, types, categories, TABLET_ROWS);
    try (Session session = node.tableSession()) {
      session.executeNonQueryStatement("USE " + database);
      for (int i = 0; i < count; i++) {
        int device = next(tablet);
        Object[] columns = tablet.getValues();
        for (int row = 0; row < TABLET_ROWS; row++) {
          ((Binary[]) columns[0])[row] = new Binary("site-" + device % 4, UTF_8);
          ((Binary[]) columns[1])[row] = new Binary("machine-" + device, UTF_8);
          ((Binary[]) columns[2])[row] = new Binary("running job " + random.nextInt(1000), UTF_8);
        }
        written(device).add(tablet);
        session.insertRelationalTablet(tablet);
      }
    }
  }

  private int next(Tablet tablet) {
    long first = FIRST_TIME + writes / devices.size() * TABLET_ROWS;
    tablet.setRowSize(TABLET_ROWS);
    for (int row = 0; row < TABLET_ROWS; row++) {
      tablet.getTimestamps()[row] = first + row;
    }
    for (Object column : tablet.getValues()) {
      if (column instanceof double[] values) {
        for (int row = 0; row < TABLET_ROWS; row++) {
          values[row] = reading(random);
        }
      }
    }
    return (int) (writes++ % devices.size());
  }

  /** One request a row, from a few connections that each own some devices. Returns the seconds. */
  double singleRows(int count) throws Exception {
    int rowsEach = count / devices.size();
    long first = FIRST_TIME + writes / devices.size();
    writes += (long) rowsEach * devices.size();
    List<Callable<Long>> writers = new ArrayList<>();
    for (int i = 0; i < ROW_WRITERS; i++) {
      int writer = i;
      SplittableRandom own = random.split();
      writers.add(
          () -> {
            try (Session session = node.session()) {
              long start = System.nanoTime();
              for (long time = first; time < first + rowsEach; time++) {
                for (int device = writer; device < devices.size(); device += ROW_WRITERS) {
                  insertRow(session, device, time, own);
                }
              }
              return System.nanoTime() - start;
            }
          });
    }
    ExecutorService threads = Executors.newFixedThreadPool(ROW_WRITERS);
    try {
      long slowest = 0;
      for (Future<Long> nanos : threads.invokeAll(writers)) {
        slowest = Math.max(slowest, nanos.get());
      }
      return slowest / 1e9;
    } finally {
      threads.shutdownNow();
    }
  }

  void insertRow(Session session, int device, long time, SplittableRandom source) throws Exception {
    session.insertAlignedRecord(device(device), time, NAMES, TYPES, newRow(device, time, source));
  }

  /** Makes the values of a row, and counts them as written. */
  List<Object> newRow(int device, long time, SplittableRandom source) {
    String path = device(device);
    List<Object> values = new ArrayList<>(COLUMNS);
    for (String name : NAMES) {
      double value = reading(source);
      values.add(value);
      written(device).addColumn(path, name, 1, time + Checksum.bits(value));
    }
    if ((double) values.get(0) >= HIGH_READING) {
      addHigh(path, time, column -> (double) values.get(column));
    }
    return values;
  }

  static double reading(SplittableRandom source) {
    return source.nextInt(2000, 3000) / 100.0;
  }
}
