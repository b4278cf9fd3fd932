package io.walfeed.it.cluster;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.BackgroundWrites;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Rows;
import io.walfeed.sandbox.DataNode;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.write.record.Tablet;

/** Writes to enough devices to reach every region, and knows what IoTDB has acknowledged. */
final class Writer implements AutoCloseable {
  private static final int DEVICES = 12;
  private static final int ROWS = 5;
  private static final Duration INTERVAL = Duration.ofMillis(50);

  private final Session session;
  private final String database;
  private final List<String> devices;
  private final Cells acknowledged = new Cells();
  private final long firstTime;
  private long nextTime;
  private long nextVersion;

  /** It writes from {@code firstTime} on, and ignores all that is earlier. */
  Writer(DataNode coordinator, String database, long firstTime) throws IoTDBConnectionException {
    this.firstTime = firstTime;
    this.nextTime = firstTime;
    this.session = coordinator.session();
    this.database = database;
    this.devices = IntStream.range(0, DEVICES).mapToObj(i -> database + ".d" + i).toList();
  }

  /** A time that {@link #round} never reaches. */
  long overwrittenTime() {
    return firstTime + 1_000_000;
  }

  synchronized long overwrites() {
    return acknowledged.written() - acknowledged.size();
  }

  /** Writes new rows to every device, and returns them. */
  Cells round() throws Exception {
    Cells written = new Cells();
    for (String device : devices) {
      written.addAll(append(device));
    }
    return written;
  }

  /** A refused write is not repeated, in case it was stored: the next try has new timestamps. */
  synchronized Cells append(String device) throws Exception {
    Cells written = new Cells();
    Await.untilAsserted(() -> insert(Rows.tablet(device, nextTime, nextTime += ROWS), written));
    return written;
  }

  /** Sets every device's point at that time to a value greater than any that it has had. */
  synchronized Cells overwrite(long time) throws Exception {
    Cells written = new Cells();
    long value = nextVersion++;
    for (String device : devices) {
      Tablet tablet = Rows.tablet(device, time, time + 1);
      tablet.addValue(0, 0, value);
      Await.untilAsserted(() -> insert(tablet, written));
    }
    return written;
  }

  private void insert(Tablet tablet, Cells written) throws Exception {
    session.insertTablet(tablet);
    acknowledged.add(tablet);
    written.add(tablet);
  }

  /** Goes on writing for as long as the action takes. */
  void during(Await.Action action) throws Exception {
    try (BackgroundWrites writes = new BackgroundWrites(INTERVAL, this::round)) {
      action.run();
    }
  }

  /** What SELECT returns, once the replicas that it reads have all that was acknowledged. */
  synchronized Cells truth() throws Exception {
    Cells[] selected = new Cells[1];
    Await.untilAsserted(
        () -> {
          selected[0] = Cells.selectTree(session, database, " WHERE time >= " + firstTime);
          if (!selected[0].containsAll(acknowledged)) {
            selected[0].assertEquals(acknowledged);
          }
        });
    return selected[0];
  }

  @Override
  public void close() throws IoTDBConnectionException {
    session.close();
  }
}
