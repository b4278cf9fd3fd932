package io.walfeed.it.official;

import static io.walfeed.it.support.Errors.assertRefused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.official.OfficialConsumer;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.record.Tablet.ColumnCategory;
import org.junit.Rule;
import org.junit.Test;

/** However a row is written, the feed, folded last-write-wins, equals SELECT. */
public class WriteFormsIT {
  private static final List<TSDataType> TYPES =
      List.of(
          TSDataType.BOOLEAN,
          TSDataType.INT32,
          TSDataType.INT64,
          TSDataType.FLOAT,
          TSDataType.DOUBLE,
          TSDataType.TEXT,
          TSDataType.TIMESTAMP,
          TSDataType.DATE,
          TSDataType.BLOB,
          TSDataType.STRING);
  private static final List<String> NAMES = TYPES.stream().map(t -> "s" + t.ordinal()).toList();

  /** IoTDB splits a write at the bounds of its time partitions, which are a week long. */
  private static final long WEEK_MS = 7 * 86_400_000L;

  @Rule public final Iotdb iotdb = new Iotdb();
  private final Random random = new Random(1);

  @Test
  public void everyTreeWrite() throws Exception {
    String db = iotdb.treeDatabase();
    OfficialConsumer consumer = subscribeTo(db);
    Session session = iotdb.tree();

    // Later rounds overwrite earlier ones, and the flush makes them out-of-order writes.
    for (int round = 0; round < 3; round++) {
      writeInEveryForm(session, db + ".plain", false);
      writeInEveryForm(session, db + ".aligned", true);
      if (round == 1) {
        iotdb.treeSql("FLUSH " + db);
      }
    }
    iotdb.treeSql("INSERT INTO " + db + ".`odd.name`(time, `温度`, `a b`) VALUES (-5, 1.5, '')");
    iotdb.treeSql("INSERT INTO " + db + ".sql(time, a, b) VALUES (1, 1, null), (2, null, 'é')");
    iotdb.treeSql("INSERT INTO " + db + ".sqla(time, a, b) ALIGNED VALUES (1, 1, null), (2, 3, 4)");
    session.insertRecord(db + ".text", 1, List.of("a", "b"), List.of("1.5", "true"));
    iotdb.treeSql("CREATE TIMESERIES " + db + ".named.real(nick) WITH DATATYPE=INT32");
    iotdb.treeSql("INSERT INTO " + db + ".named(time, nick) VALUES (1, 9)");
    iotdb.treeSql("SELECT a INTO " + db + ".copy(a) FROM " + db + ".sqla");

    Cells selected = Cells.selectTree(session, db);
    assertTrue(selected.size() > 1000);
    new Feed().drain(consumer, selected);
  }

  private void writeInEveryForm(Session session, String prefix, boolean aligned) throws Exception {
    // The session sorts and filters these lists in place.
    List<String> devices =
        new ArrayList<>(List.of(prefix + "0", prefix + "1", prefix + "2", prefix + "0"));
    List<Long> times = new ArrayList<>(List.of(time(), time(), time(), time()));
    List<List<String>> names = new ArrayList<>(Collections.nCopies(4, NAMES));
    List<List<TSDataType>> types = new ArrayList<>(Collections.nCopies(4, TYPES));
    Map<String, Tablet> tablets = new HashMap<>();
    devices.forEach(device -> tablets.put(device, treeTablet(device)));
    String first = devices.get(0);
    if (aligned) {
      session.insertAlignedTablet(treeTablet(first));
      session.insertAlignedTablets(tablets);
      session.insertAlignedRecord(first, time(), NAMES, TYPES, record());
      session.insertAlignedRecords(devices, times, names, types, records());
      session.insertAlignedRecordsOfOneDevice(first, times, names, types, records());
    } else {
      session.insertTablet(treeTablet(first));
      session.insertTablets(tablets);
      session.insertRecord(first, time(), NAMES, TYPES, record());
      session.insertRecords(devices, times, names, types, records());
      session.insertRecordsOfOneDevice(first, times, names, types, records());
    }
  }

  @Test
  public void everyTableWrite() throws Exception {
    String db = iotdb.tableDatabase();
    OfficialConsumer consumer =
        iotdb.subscribe(Names.unique("g"), iotdb.tableTopic("'database'='" + db + "'"));
    List<String> names = new ArrayList<>(NAMES);
    List<TSDataType> types = new ArrayList<>(TYPES);
    List<ColumnCategory> categories =
        new ArrayList<>(ColumnCategory.nCopy(ColumnCategory.FIELD, 10));
    names.addAll(List.of("site", "line", "model"));
    types.addAll(Collections.nCopies(3, TSDataType.STRING));
    categories.addAll(List.of(ColumnCategory.TAG, ColumnCategory.TAG, ColumnCategory.ATTRIBUTE));

    for (int round = 0; round < 3; round++) {
      Tablet tablet = new Tablet("readings", names, types, categories, 120);
      for (int row = 0; row < 120; row++) {
        // Six devices share each time, and two of them lack a tag.
        tablet.addTimestamp(row, WEEK_MS - 10 + row / 6);
        fillWithSomeNulls(tablet, row);
        tablet.addValue("site", row, "site" + row % 2);
        tablet.addValue("line", row, row % 3 == 0 ? null : "line" + row % 3);
        tablet.addValue("model", row, "model" + round);
      }
      iotdb.table().insertRelationalTablet(tablet);
    }
    iotdb.tableSql("INSERT INTO readings(time, site, s1) VALUES (1, 'süd', 5)");
    iotdb.tableSql(
        "INSERT INTO readings(time, site, model, s1, s4)"
            + " VALUES (1, 'süd', 'x', 6, null), (1, 'nord', 'y', null, 0.5)");
    iotdb.tableSql("CREATE TABLE untagged (v INT64 FIELD)");
    iotdb.tableSql("INSERT INTO untagged(time, v) VALUES (1, 1), (2, 2)");

    Cells selected = Cells.selectTables(iotdb.table(), db);
    if (!Host.IOTDB.logsAttributes()) {
      // The feed must then have none of them, not even a stale one.
      selected.removeIf(key -> key.time() == Cells.TIMELESS);
    }
    assertTrue(selected.size() > 1000);
    new Feed().drain(consumer, selected);
  }

  @Test
  public void partlyFailedWritesDeliverWhatWasStored() throws Exception {
    String db = iotdb.treeDatabase();
    iotdb.treeSql("CREATE TIMESERIES " + db + ".d.v WITH DATATYPE=BOOLEAN");
    iotdb.treeSql("SET TTL TO " + db + ".ttl.** 3600000");
    iotdb.closeLater(() -> iotdb.treeSql("UNSET TTL FROM " + db + ".ttl.**"));
    OfficialConsumer consumer = subscribeTo(db);
    Session session = iotdb.tree();

    assertRefused(() -> iotdb.treeSql("INSERT INTO " + db + ".d(time, v, w) VALUES (1, 'x', 2)"));
    assertRefused(() -> session.insertTablet(Rows.tablet(db + ".d", 2, 5)));
    Tablet mistyped =
        new Tablet(
            db + ".d",
            List.of("v", "w"),
            List.of(TSDataType.INT64, TSDataType.DOUBLE),
            ColumnCategory.nCopy(ColumnCategory.FIELD, 2));
    mistyped.addTimestamp(0, 5);
    mistyped.addValue(0, 0, 1L);
    mistyped.addValue(0, 1, 2.0);
    assertRefused(() -> session.insertTablet(mistyped));

    // IoTDB stores the live rows, reports an error, and gives the next write the same index.
    long now = System.currentTimeMillis();
    Tablet halfExpired = Rows.tablet(db + ".ttl.d", now, now + 6);
    for (int row = 0; row < 3; row++) {
      halfExpired.addTimestamp(row, now - 7_200_000 + row);
    }
    assertRefused(() -> session.insertTablet(halfExpired), "ttl");
    Rows.write(session, db + ".ttl.d", now + 6, now + 8);

    Cells selected = Cells.selectTree(session, db);
    assertEquals(2 + 3 + 2, selected.size());
    new Feed().drain(consumer, selected).assertNoRepeats();
  }

  @Test
  public void anEntryLargerThanASegmentAndTheClientsFrame() throws Exception {
    String db = iotdb.treeDatabase();
    OfficialConsumer.Builder builder = iotdb.consumerBuilder(Names.unique("g"));
    int megabytes = 66;
    if (Host.IOTDB.mentions(
        "org.apache.iotdb.db.conf.IoTDBConfig", "getDefaultThriftMaxFrameSize")) {
      // This host takes no request above a 64th of its heap, which is less than the client's frame.
      megabytes = 40;
      builder.set("thriftMaxFrameSize", 32 << 20);
    }
    OfficialConsumer consumer = iotdb.subscribe(builder, iotdb.treeTopic("'path'='" + db + ".**'"));
    Tablet huge = Rows.blobs(db + ".d", 0, megabytes, 1 << 20);
    Tablet next = Rows.blobs(db + ".d", megabytes, megabytes + 1, 1);

    iotdb.tree().insertTablet(huge);
    iotdb.tree().insertTablet(next);

    // SELECT's own answer would not fit in a frame.
    Feed feed = new Feed().drain(consumer, new Cells().add(huge).add(next));
    assertEquals(Rows.times(0, megabytes + 1), feed.times(db + ".d"));
  }

  private OfficialConsumer subscribeTo(String db) throws Exception {
    return iotdb.subscribe(Names.unique("g"), iotdb.treeTopic("'path'='" + db + ".**'"));
  }

  private long time() {
    return WEEK_MS - 20 + random.nextInt(40);
  }

  private Tablet treeTablet(String device) {
    Tablet tablet =
        new Tablet(device, NAMES, TYPES, ColumnCategory.nCopy(ColumnCategory.FIELD, 10), 17);
    long first = time();
    for (int row = 0; row < 17; row++) {
      tablet.addTimestamp(row, first + row);
      fillWithSomeNulls(tablet, row);
    }
    return tablet;
  }

  private void fillWithSomeNulls(Tablet tablet, int row) {
    for (int c = 0; c < TYPES.size(); c++) {
      tablet.addValue(NAMES.get(c), row, random.nextInt(4) == 0 ? null : value(TYPES.get(c)));
    }
  }

  private List<List<Object>> records() {
    return new ArrayList<>(List.of(record(), record(), record(), record()));
  }

  private List<Object> record() {
    return new ArrayList<>(TYPES.stream().map(this::value).toList());
  }

  private Object value(TSDataType type) {
    return switch (type) {
      case BOOLEAN -> random.nextBoolean();
      case INT32 -> random.nextInt();
      case INT64, TIMESTAMP -> random.nextLong();
      case FLOAT -> random.nextFloat();
      case DOUBLE -> random.nextInt(20) == 0 ? Double.NaN : random.nextGaussian();
      case DATE -> LocalDate.ofEpochDay(random.nextInt(30_000));
      case BLOB -> new Binary(new byte[] {0, -1, (byte) random.nextInt()});
      default -> "ü水".repeat(random.nextInt(4));
    };
  }
}
