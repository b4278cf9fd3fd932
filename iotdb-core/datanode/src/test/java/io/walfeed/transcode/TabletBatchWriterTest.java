package io.walfeed.transcode;

import static io.walfeed.transcode.Batches.ROOMY;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.io.BufferPool;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.Inserts;
import io.walfeed.wal.Inserts.Column;
import io.walfeed.wal.Inserts.Insert;
import io.walfeed.wal.Inserts.Row;
import io.walfeed.wal.OtherEntries;
import io.walfeed.wal.WalFixture;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iotdb.commons.schema.table.column.TsTableColumnCategory;
import org.apache.iotdb.session.subscription.payload.SubscriptionSessionDataSet;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.read.common.Field;
import org.apache.tsfile.read.common.RowRecord;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.utils.ReadWriteIOUtils;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.schema.MeasurementSchema;
import org.junit.Test;

public class TabletBatchWriterTest {
  private static final Set<Object> VALID_DATES = Set.of(20240229, 99991231, 10000101);
  private static final String A = "root.db.a";
  private static final String B = "root.db.b";

  private final BufferPool pool = new BufferPool(64 << 20);

  private TabletBatchWriter writer(RowFilter filter, BatchLimits limits) {
    return new TabletBatchWriter(filter, limits, pool, 11, 13);
  }

  @Test
  public void theOfficialDataSetGivesBackEverySelectedRowInOrder() {
    for (int seed = 0; seed < 400; seed++) {
      Random random = Batches.seeded(seed);
      TestFilter filter = TestFilter.random(random);
      BatchLimits limits = Batches.limits(random);
      List<Insert> inserts = Batches.inserts(random, filter.tableModel());
      List<Row> received = new ArrayList<>();
      for (EncodedBatch batch : Batches.write(writer(filter, limits), Batches.entries(inserts))) {
        List<Row> rows = rows(batch);
        assertTrue("seed " + seed, batch.length() <= limits.maxBytes() || rows.size() == 1);
        assertTrue("seed " + seed, batch.items() <= limits.maxTablets());
        assertTrue(batch.start() >= 11 && batch.bytes().length - batch.end() >= 13);
        received.addAll(rows);
      }
      List<Row> written = inserts.stream().flatMap(insert -> insert.rows().stream()).toList();
      assertEquals("seed " + seed, expected(filter, written), received);
    }
  }

  @Test
  public void anyRangeOfRowsCanBeAskedFor() {
    for (int seed = 0; seed < 60; seed++) {
      Random random = Batches.seeded(seed);
      TestFilter filter = TestFilter.random(random);
      TabletBatchWriter writer = writer(filter, ROOMY);
      for (Insert insert : Batches.inserts(random, filter.tableModel())) {
        int to = random.nextInt(insert.rows().size() + 1);
        int from = random.nextInt(to + 1);
        assertEquals(BatchWriter.DONE, Batches.append(writer, insert.entry(), 0, from, to));
        assertEquals(expected(filter, insert.rows().subList(from, to)), rows(writer.finish()));
      }
    }
  }

  @Test
  public void adjacentRowsOfADeviceShareATabletWhileTheirTimesIncrease() {
    List<byte[]> entries =
        List.of(
            WalFixture.row(A, 1, 0),
            WalFixture.separator(),
            WalFixture.row(A, 2, 0),
            WalFixture.replicated(WalFixture.row(B, 2, 0)),
            WalFixture.row(A, 3, 0),
            WalFixture.row(A, 3, 1),
            WalFixture.row(B, 4, 0),
            WalFixture.row(A, 5, 0),
            WalFixture.row(A, 4, 0),
            WalFixture.tablet(A, 5, 2));
    EncodedBatch batch = Batches.write(writer(TestFilter.all(false), ROOMY), entries).get(0);
    assertEquals(
        List.of("a[1, 2, 3]", "a[3]", "b[4]", "a[5]", "a[4]", "a[5, 6]"),
        tablets(batch).stream()
            .map(
                tablet ->
                    tablet.getDeviceId().substring(8) + Arrays.toString(tablet.getTimestamps()))
            .toList());
  }

  @Test
  public void withOrderPerDeviceInterleavedRowsShareTabletsAndEachDeviceKeepsItsOrder() {
    List<byte[]> interleaved =
        List.of(
            WalFixture.row(A, 1, 0),
            WalFixture.row(B, 1, 0),
            WalFixture.row(A, 2, 0),
            WalFixture.row(B, 2, 0),
            WalFixture.row(A, 2, 1),
            WalFixture.tablet(B, 1, 1));
    TabletBatchWriter merging =
        writer(TestFilter.all(false), ROOMY).keepingOrderPerDeviceOnly(true);
    assertEquals(
        List.of("a[1, 2]", "b[1, 2]", "a[2]", "b[1]"),
        tablets(Batches.write(merging, interleaved).get(0)).stream()
            .map(one -> one.getDeviceId().substring(8) + Arrays.toString(one.getTimestamps()))
            .toList());

    for (int seed = 0; seed < 400; seed++) {
      Random random = Batches.seeded(seed);
      TestFilter filter = TestFilter.random(random);
      BatchLimits limits = Batches.limits(random);
      List<Insert> inserts = Batches.inserts(random, filter.tableModel());
      TabletBatchWriter writer = writer(filter, limits).keepingOrderPerDeviceOnly(true);
      List<Row> received = new ArrayList<>();
      for (EncodedBatch batch : Batches.write(writer, Batches.entries(inserts))) {
        assertTrue("seed " + seed, batch.length() <= limits.maxBytes() || rows(batch).size() == 1);
        assertTrue("seed " + seed, batch.items() <= limits.maxTablets());
        received.addAll(rows(batch));
      }
      List<Row> written = inserts.stream().flatMap(insert -> insert.rows().stream()).toList();
      assertEquals(
          "seed " + seed,
          expected(filter, written).stream().collect(Collectors.groupingBy(Row::target)),
          received.stream().collect(Collectors.groupingBy(Row::target)));
    }
  }

  @Test
  public void aTableTabletIsCutWhereItsDeviceChangesAndNowhereElse() {
    List<Column> columns = List.of(Column.tag("unit"), Column.field("s", TSDataType.INT32));
    Binary x = new Binary(new byte[] {'x'});
    List<Row> rows = new ArrayList<>();
    for (Binary tag : Arrays.asList(x, x, x, null, null, new Binary(new byte[0]), x)) {
      rows.add(new Row("t", columns, rows.size(), Arrays.asList(tag, 1)));
    }
    for (Insert insert : List.of(Inserts.tablet(rows, true), Inserts.rows(rows, true))) {
      EncodedBatch batch =
          Batches.write(writer(TestFilter.all(true), ROOMY), List.of(insert.entry())).get(0);
      assertEquals(List.of(3, 2, 1, 1), tablets(batch).stream().map(Tablet::getRowSize).toList());
    }
  }

  @Test
  public void onlyLocalInsertsOfTheTopicsModelAddAnything() {
    List<byte[]> entries = new ArrayList<>(OtherEntries.all());
    entries.addAll(Batches.entries(Batches.inserts(new Random(1), true)));
    Batches.inserts(new Random(1), false)
        .forEach(insert -> entries.add(WalFixture.replicated(insert.entry())));
    TabletBatchWriter writer = writer(TestFilter.all(false), ROOMY);
    writer.append(Event.ofRegion(Event.Kind.LOAD, "root.db", false), LogPosition.ZERO, 0);
    assertEquals(List.of(), Batches.write(writer, entries));
  }

  @Test
  public void aValueLoggedAsAnotherTypeThanItsSchemaKeepsItsOwnType() {
    byte[] odd = WalFixture.row(A, 2, Double.doubleToLongBits(1.5));
    odd[odd.length - 10] = TSDataType.DOUBLE.serialize();
    List<byte[]> entries = List.of(WalFixture.row(A, 1, 7), odd, WalFixture.row(A, 3, 8));
    EncodedBatch batch = Batches.write(writer(TestFilter.all(false), ROOMY), entries).get(0);
    assertEquals(
        List.of(7L, 1.5, 8L), rows(batch).stream().map(row -> row.values().get(0)).toList());
  }

  @Test
  public void aLargeTabletFillsEachBatchThatItIsCutInto() {
    int maxBytes = 100_000;
    List<byte[]> entries = List.of(WalFixture.row(A, -1, -1), WalFixture.tablet(A, 0, 50_000));
    List<EncodedBatch> batches =
        Batches.write(writer(TestFilter.all(false), new BatchLimits(maxBytes, 10)), entries);
    assertEquals(9, batches.size());
    long next = -1;
    for (EncodedBatch batch : batches) {
      assertTrue(batch.length() <= maxBytes);
      for (Row row : rows(batch)) {
        assertEquals(List.of(next), row.values());
        assertEquals(next++, row.time());
      }
    }
    assertEquals(50_000, next);
  }

  @Test
  public void aBatchHoldsNoMoreMemoryThanItsContentCallsFor() {
    TabletBatchWriter writer = writer(TestFilter.all(false), ROOMY);
    EncodedBatch large = Batches.write(writer, List.of(WalFixture.tablet(A, 0, 100_000))).get(0);
    assertTrue(large.bytes().length < 1.3 * large.length());
    EncodedBatch small = Batches.write(writer, List.of(WalFixture.row(A, 1, 1))).get(0);
    assertTrue(small.bytes().length < 1024);
    assertEquals(1, rows(small).size());
  }

  @Test
  public void discardingGivesTheArrayBackAndStartsAfresh() {
    TabletBatchWriter writer = writer(TestFilter.all(false), new BatchLimits(8 << 20, 2));
    Batches.append(writer, WalFixture.tablet(A, 0, 100_000), 0, 0, Integer.MAX_VALUE);
    Batches.append(writer, WalFixture.row(A, 1, 1), 0, 0, 1);
    assertTrue(writer.isFull());
    writer.discard();
    assertTrue(pool.freeBytes() >= 1_600_000);
    assertFalse(writer.isFull());
    assertTrue(writer.finish().isEmpty());
  }

  private static List<Row> expected(TestFilter filter, List<Row> written) {
    List<Row> rows = written.stream().flatMap(row -> filter.apply(row).stream()).toList();
    for (Row row : rows) {
      for (int i = 0; i < row.values().size(); i++) {
        Object value = row.values().get(i);
        boolean isDate = value != null && row.columns().get(i).type() == TSDataType.DATE;
        if (isDate && !VALID_DATES.contains(value)) {
          row.values().set(i, null);
        }
      }
    }
    return rows;
  }

  private static List<Tablet> tablets(EncodedBatch batch) {
    ByteBuffer in = Batches.buffer(batch);
    List<Tablet> tablets = new ArrayList<>();
    while (in.hasRemaining()) {
      tablets.add(Tablet.deserialize(in));
    }
    assertEquals(batch.items(), tablets.size());
    return tablets;
  }

  private static List<Row> rows(EncodedBatch batch) {
    List<Row> rows = new ArrayList<>();
    for (Tablet tablet : tablets(batch)) {
      List<Column> columns = new ArrayList<>();
      for (int i = 0; i < tablet.getSchemas().size(); i++) {
        columns.add(
            new Column(
                tablet.getSchemas().get(i).getMeasurementName(),
                tablet.getSchemas().get(i).getType(),
                TsTableColumnCategory.valueOf(tablet.getColumnTypes().get(i).name())));
      }
      int first = rows.size();
      SubscriptionSessionDataSet dataSet = new SubscriptionSessionDataSet(tablet);
      while (dataSet.hasNext()) {
        RowRecord record = dataSet.next();
        List<Object> values =
            record.getFields().stream().map(TabletBatchWriterTest::value).toList();
        rows.add(new Row(tablet.getDeviceId(), columns, record.getTimestamp(), values));
        assertEquals(tags(rows.get(first)), tags(rows.get(rows.size() - 1)));
      }
    }
    return rows;
  }

  private static List<Object> tags(Row row) {
    long tags =
        row.columns().stream().filter(c -> c.category() == TsTableColumnCategory.TAG).count();
    return row.values().subList(0, (int) tags);
  }

  private static Object value(Field field) {
    TSDataType type = field.getDataType();
    return type == TSDataType.DATE ? (Object) field.getIntV() : field.getObjectValue(type);
  }

  @Test
  public void aTabletOfIotdb13HasNoCategoryAfterASchema() throws IOException {
    TabletBatchWriter writer =
        new TabletBatchWriter(TestFilter.all(false), Batches.ROOMY, new BufferPool(0), 0, 0)
            .withCategories(false);
    ByteArrayOutputStream expected = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(expected);
    ReadWriteIOUtils.write("root.db.d", out);
    out.writeInt(1);
    out.write(new byte[] {1, 0, 0, 0, 1, 1});
    new MeasurementSchema("s", TSDataType.INT64).serializeTo(out);
    out.write(1);
    out.writeLong(5);
    out.write(new byte[] {0, 1, 1});
    out.writeLong(7);

    EncodedBatch payload = Batches.write(writer, List.of(WalFixture.row("root.db.d", 5, 7))).get(0);

    assertEquals(ByteBuffer.wrap(expected.toByteArray()), Batches.buffer(payload));
  }
}
