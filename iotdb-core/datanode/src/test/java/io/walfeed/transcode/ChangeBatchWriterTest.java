package io.walfeed.transcode;

import static io.walfeed.transcode.Batches.FILE;
import static io.walfeed.transcode.Batches.ROOMY;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.io.BufferPool;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.Inserts;
import io.walfeed.wal.Inserts.Column;
import io.walfeed.wal.Inserts.Insert;
import io.walfeed.wal.Inserts.Row;
import io.walfeed.wal.WalFixture;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.iotdb.commons.schema.table.column.TsTableColumnCategory;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.utils.Binary;
import org.junit.Test;

public class ChangeBatchWriterTest {
  private static final List<TsTableColumnCategory> CATEGORIES =
      List.of(
          TsTableColumnCategory.TAG, TsTableColumnCategory.FIELD, TsTableColumnCategory.ATTRIBUTE);

  private record Change(byte kind, LogPosition position, LogPosition next, ByteBuffer body) {}

  private static ChangeBatchWriter writer(TestFilter filter, BatchLimits limits) {
    return new ChangeBatchWriter(filter, limits, new BufferPool(8 << 20));
  }

  @Test
  public void eachChangeHoldsTheSelectedRowsBetweenItsPositions() {
    for (int seed = 0; seed < 300; seed++) {
      Random random = Batches.seeded(seed);
      TestFilter filter = TestFilter.random(random);
      check(filter, Batches.inserts(random, filter.tableModel()), Batches.limits(random));
    }
  }

  @Test
  public void largeEntriesAreCutIntoPiecesThatNoLimitChanges() {
    List<Column> columns =
        List.of(Column.field("n", TSDataType.INT32), Column.field("b", TSDataType.BLOB));
    List<Row> rows =
        IntStream.range(0, 2500)
            .mapToObj(
                i ->
                    new Row(
                        "root.db.d", columns, i, List.of(i, new Binary(new byte[1000 + i % 7]))))
            .toList();
    List<Insert> inserts = List.of(Inserts.tablet(rows, false), Inserts.rows(rows, false));
    List<Change> changes = check(TestFilter.all(false), inserts, new BatchLimits(1_500_000, 10));
    assertEquals(6, changes.size());
    changes.forEach(change -> assertTrue(change.body().remaining() <= ChangeLayout.PIECE_BYTES));
  }

  @Test
  public void rowsShareAChangeWithinAnEntryButNeverAcrossEntries() {
    List<Column> columns = List.of(Column.tag("unit"));
    List<Row> rows =
        IntStream.range(0, 5)
            .mapToObj(i -> new Row("t", columns, 1, List.of(new Binary(new byte[i]))))
            .toList();
    Insert insert = Inserts.rows(rows, true);
    assertEquals(2, check(TestFilter.all(true), List.of(insert, insert), ROOMY).size());
  }

  @Test
  public void shortRowsStandForTheSameChanges() {
    int shortened = 0;
    for (int seed = 0; seed < 300; seed++) {
      Random random = Batches.seeded(seed);
      TestFilter filter =
          random.nextBoolean() ? TestFilter.random(random) : TestFilter.all(random.nextBoolean());
      List<byte[]> entries =
          new ArrayList<>(Batches.entries(Batches.inserts(random, filter.tableModel())));
      entries.addAll(List.copyOf(entries));
      Collections.shuffle(entries, random);
      BatchLimits limits = random.nextBoolean() ? ROOMY : Batches.limits(random);
      List<EncodedBatch> plain = Batches.write(writer(filter, limits), entries);
      List<EncodedBatch> compact =
          Batches.write(writer(filter, limits).withShortRows(true), entries);
      assertEquals("seed " + seed, changes(plain), changes(compact));
      shortened += bytesOf(compact) < bytesOf(plain) ? 1 : 0;
    }
    assertTrue("only " + shortened + " seeds had a short row", shortened > 50);
  }

  @Test
  public void eachKindOfDeviceHasItsColumnsSentOnce() {
    List<Row> rows = new ArrayList<>();
    for (int i = 0; i < 300; i++) {
      List<Column> columns =
          List.of(
              Column.field("kind" + i % 3, TSDataType.DOUBLE), Column.field("n", TSDataType.INT64));
      rows.add(new Row("root.db.d" + i, columns, i, List.of(i / 4.0, (long) i)));
    }
    List<byte[]> entries = List.of(Inserts.rows(rows, false).entry());
    List<EncodedBatch> batches =
        Batches.write(writer(TestFilter.all(false), ROOMY).withShortRows(true), entries);
    assertEquals(rows, changes(batches).stream().flatMap(change -> rows(change).stream()).toList());
    String sent = ISO_8859_1.decode(Batches.buffer(batches.get(0))).toString();
    assertEquals(3, sent.split("kind", -1).length - 1);
  }

  @Test
  public void aBatchThatStartsWithAnEventRefersToNoEarlierBatch() {
    ChangeBatchWriter writer = writer(TestFilter.all(false), ROOMY).withShortRows(true);
    byte[] entry = WalFixture.row("root.db.d", 1, 1);
    Batches.append(writer, entry, 0, 0, 1);
    Batches.append(writer, entry, 100, 0, 1);
    writer.finish();
    writer.append(
        Event.ofRegion(Event.Kind.LOAD, "root.db", false),
        LogPosition.at(FILE, 200),
        Batches.ARRIVAL);
    Batches.append(writer, entry, 200, 0, 1);
    assertEquals(
        LogPosition.ofRow(FILE, 200, 0), changes(List.of(writer.finish())).get(1).position());
  }

  private static int bytesOf(List<EncodedBatch> batches) {
    return batches.stream().mapToInt(EncodedBatch::length).sum();
  }

  @Test
  public void anEventFitsEvenAFullBatch() {
    ChangeBatchWriter writer = writer(TestFilter.all(false), new BatchLimits(1, 1));
    Batches.append(writer, WalFixture.row("root.db.d", 1, 1), 0, 0, 1);
    Event event = Event.ofRegion(Event.Kind.LOAD, "root.db", false);
    writer.append(event, new LogPosition(FILE, 70, 2), Batches.ARRIVAL);
    assertEquals(
        new Change(
            ChangeLayout.EVENT,
            new LogPosition(FILE, 70, 2),
            new LogPosition(FILE, 70, 3),
            Codec.encode(event)),
        changes(List.of(writer.finish())).get(1));
  }

  private static List<Change> check(TestFilter filter, List<Insert> inserts, BatchLimits limits) {
    List<EncodedBatch> batches = Batches.write(writer(filter, limits), Batches.entries(inserts));
    for (EncodedBatch batch : batches) {
      assertTrue(batch.length() <= limits.maxBytes() || batch.items() == 1);
      assertTrue(batch.items() <= limits.maxTablets());
    }
    List<Change> changes = changes(batches);
    assertEquals(changes, changes(Batches.write(writer(filter, ROOMY), Batches.entries(inserts))));

    long offset = 0;
    int seen = 0;
    for (Insert insert : inserts) {
      int row = 0;
      for (; seen < changes.size() && changes.get(seen).position().offset() == offset; seen++) {
        Change change = changes.get(seen);
        assertEquals(List.of(), selected(filter, insert, row, change.position().row()));
        // Reading on from the change before, as a client that committed it does, finds this one.
        ChangeBatchWriter resumed = writer(filter, new BatchLimits(1, 1));
        Batches.append(resumed, insert.entry(), offset, row, Integer.MAX_VALUE);
        assertEquals(List.of(change), changes(List.of(resumed.finish())));

        boolean last = change.next().offset() != offset;
        row = last ? insert.rows().size() : change.next().row();
        assertEquals(
            row == insert.rows().size()
                ? LogPosition.at(FILE, offset + insert.entry().length)
                : LogPosition.ofRow(FILE, offset, row),
            change.next());
        assertEquals(LogPosition.ofRow(FILE, offset, change.position().row()), change.position());
        assertEquals(selected(filter, insert, change.position().row(), row), rows(change));
      }
      assertEquals(List.of(), selected(filter, insert, row, insert.rows().size()));
      offset += insert.entry().length;
    }
    assertEquals(changes.size(), seen);
    return changes;
  }

  private static List<Row> selected(TestFilter filter, Insert insert, int from, int to) {
    return insert.rows().subList(from, to).stream().flatMap(r -> filter.apply(r).stream()).toList();
  }

  private static List<Change> changes(List<EncodedBatch> batches) {
    List<Change> changes = new ArrayList<>();
    for (EncodedBatch batch : batches) {
      ByteBuffer in = Batches.buffer(batch).slice();
      LogPosition lastInsert = null;
      for (int i = 0; i < batch.items(); i++) {
        byte kind = in.get();
        if (kind == ChangeLayout.ROW) {
          changes.add(spellOut(in, lastInsert));
          lastInsert = changes.get(changes.size() - 1).position();
          continue;
        }
        int length = in.getInt();
        LogPosition position = new LogPosition(in.getLong(), in.getLong(), in.getLong());
        LogPosition next = new LogPosition(position.file(), in.getLong(), in.getLong());
        assertEquals(Batches.ARRIVAL, in.getLong());
        changes.add(new Change(kind, position, next, ByteBuffer.wrap(bytes(in, length))));
        lastInsert = kind == ChangeLayout.INSERT ? position : lastInsert;
      }
      assertFalse(in.hasRemaining());
    }
    return changes;
  }

  /** Reads a short row, and returns the INSERT that it stands for. */
  private static Change spellOut(ByteBuffer in, LogPosition before) {
    long offset = before.offset() + in.getInt();
    int row = in.getInt();
    int entryLength = in.getInt();
    assertEquals(0, in.getInt());
    ByteBuffer columns = in.duplicate().position(in.getInt());
    ByteBuffer body = ByteBuffer.allocate(2 * in.capacity());
    copyString(in, body);
    List<TSDataType> types = new ArrayList<>();
    int count = columns.getInt();
    body.putInt(1).putInt(count);
    while (types.size() < count) {
      copyString(columns, body);
      types.add(TSDataType.deserialize(columns.get(columns.position())));
      body.put(bytes(columns, 2));
    }
    body.putLong(in.getLong());
    for (TSDataType type : types) {
      int start = in.position();
      value(in, type);
      body.put((byte) 0).put(in.slice(start, in.position() - start));
    }
    return new Change(
        ChangeLayout.INSERT,
        LogPosition.ofRow(before.file(), offset, row),
        entryLength == 0
            ? LogPosition.ofRow(before.file(), offset, row + 1)
            : LogPosition.at(before.file(), offset + entryLength),
        body.flip());
  }

  private static void copyString(ByteBuffer in, ByteBuffer out) {
    byte[] text = bytes(in, in.getInt());
    out.putInt(text.length).put(text);
  }

  private static List<Row> rows(Change change) {
    assertEquals(ChangeLayout.INSERT, change.kind());
    ByteBuffer in = change.body().duplicate();
    String target = new String(bytes(in, in.getInt()), UTF_8);
    int count = in.getInt();
    List<Column> columns = new ArrayList<>();
    for (int left = in.getInt(); left > 0; left--) {
      String name = new String(bytes(in, in.getInt()), UTF_8);
      columns.add(new Column(name, TSDataType.deserialize(in.get()), CATEGORIES.get(in.get())));
    }
    List<Row> rows = new ArrayList<>();
    while (rows.size() < count) {
      rows.add(new Row(target, columns, in.getLong(), new ArrayList<>()));
    }
    for (Column column : columns) {
      BitSet nulls = BitSet.valueOf(bytes(in, in.get() == 1 ? count / 8 + 1 : 0));
      assertTrue(nulls.length() <= count);
      for (int row = 0; row < count; row++) {
        Object value = value(in, column.type());
        rows.get(row).values().add(nulls.get(row) ? null : value);
      }
    }
    assertFalse(in.hasRemaining());
    return rows;
  }

  private static Object value(ByteBuffer in, TSDataType type) {
    return switch (type) {
      case BOOLEAN -> in.get() == 1;
      case INT32, DATE -> in.getInt();
      case INT64, TIMESTAMP -> in.getLong();
      case FLOAT -> in.getFloat();
      case DOUBLE -> in.getDouble();
      default -> new Binary(bytes(in, in.getInt()));
    };
  }

  private static byte[] bytes(ByteBuffer in, int length) {
    byte[] bytes = new byte[length];
    in.get(bytes);
    return bytes;
  }
}
