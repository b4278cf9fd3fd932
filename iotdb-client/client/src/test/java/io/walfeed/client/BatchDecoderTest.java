package io.walfeed.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.github.luben.zstd.Zstd;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.StreamId;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;
import org.junit.Test;

public class BatchDecoderTest {
  private static final Replies.Batch BATCH =
      new Replies.Batch(
          "t", new StreamId(1, 2, 3), "db", true, 4, LogPosition.ZERO, LogPosition.at(6, 0));

  private static ByteBuffer string(ByteBuffer out, String text) {
    byte[] bytes = text.getBytes(UTF_8);
    return out.putInt(bytes.length).put(bytes);
  }

  /** Two rows: a tag, a double whose second row is null, and a date that is once impossible. */
  private static ByteBuffer insert(String field) {
    ByteBuffer out = string(ByteBuffer.allocate(200), "meters").putInt(2).putInt(3);
    string(out, "site").put(TSDataType.STRING.serialize()).put(ChangeLayout.TAG);
    string(out, field).put(TSDataType.DOUBLE.serialize()).put(ChangeLayout.FIELD);
    string(out, "day").put(TSDataType.DATE.serialize()).put(ChangeLayout.FIELD);
    out.putLong(10).putLong(-20);
    string(string(out.put((byte) 0), "süd"), "");
    out.put((byte) 1).put((byte) 2).putDouble(1.5).putDouble(0);
    return out.put((byte) 0).putInt(20240229).putInt(20230229).flip();
  }

  private static void add(ByteBuffer batch, byte kind, long offset, ByteBuffer body) {
    batch.put(kind).putInt(body.remaining()).putLong(5).putLong(offset).putLong(0);
    batch.putLong(offset + 100).putLong(0).putLong(777).put(body);
  }

  private static ByteBuffer batch() {
    // It starts inside its array, as Thrift's buffers may.
    ByteBuffer batch = ByteBuffer.allocate(2000).position(3).slice();
    add(batch, ChangeLayout.INSERT, 0, insert("kw"));
    add(batch, ChangeLayout.INSERT, 100, insert("kw"));
    add(batch, ChangeLayout.INSERT, 200, insert("kv"));
    List<Event.TagMatch> tags = List.of(new Event.TagMatch(0, "site", null));
    Event delete = new Event(Event.Kind.DELETE, List.of(), "meters", tags, List.of(), 1, 9);
    add(batch, ChangeLayout.EVENT, 300, Codec.encode(delete));
    add(batch, ChangeLayout.EVENT, 400, Codec.encode(Event.ofRegion(Event.Kind.LOAD, "db", true)));
    return batch.flip();
  }

  private static Insert first() {
    return (Insert) BatchDecoder.decode(BATCH, batch()).get(0);
  }

  @Test
  public void readsEachKindOfChange() {
    List<Change> changes = BatchDecoder.decode(BATCH, batch());
    assertEquals(
        List.of("kw", "kw", "kv"),
        changes.stream().limit(3).map(c -> ((Insert) c).columns().get(1).name()).toList());
    assertEquals(
        "delete from db.meters where site is null, from time 1, through time 9",
        changes.get(3).toString());
    assertEquals(Notice.Kind.LOAD, ((Notice) changes.get(4)).kind());
    assertEquals(LogPosition.at(5, 100), changes.get(1).position().logPosition());
    assertEquals(LogPosition.at(5, 200), changes.get(1).nextPosition().logPosition());
    assertEquals(777, changes.get(1).arrivalTime().toEpochMilli());
    assertEquals(batch().remaining(), changes.stream().mapToInt(Change::sizeInBytes).sum());
  }

  @Test
  public void columnsAreTypedViews() {
    Insert insert = first();
    assertEquals(-20, insert.time(1));
    assertEquals("süd", insert.column("site").getString(0));
    assertEquals(ByteBuffer.wrap("süd".getBytes(UTF_8)), insert.column("site").getBuffer(0));
    assertEquals(0, insert.column("site").getBytes(1).length);
    assertEquals(1.5, insert.column("kw").getDouble(0), 0);
    assertFalse(insert.column("kw").isNull(0));
    assertTrue(insert.column("kw").isNull(1));
    assertEquals(20230229, insert.column("day").getInt(1));
    assertThrows(IllegalStateException.class, () -> insert.column("kw").getLong(0));
    assertThrows(IndexOutOfBoundsException.class, () -> insert.column("kw").getDouble(2));
    assertThrows(IndexOutOfBoundsException.class, () -> insert.time(2));
  }

  @Test
  public void theGeneralGettersReadEveryTypeThatTheyShould() {
    Map<TSDataType, Object> expected = new EnumMap<>(TSDataType.class);
    Map<TSDataType, Object> objects = new EnumMap<>(TSDataType.class);
    Map<TSDataType, Double> numbers = new EnumMap<>(TSDataType.class);
    Map<TSDataType, String> bytes = new EnumMap<>(TSDataType.class);
    BiConsumer<TSDataType, Map.Entry<String, Object>> value =
        (type, pair) -> {
          bytes.put(type, pair.getKey());
          expected.put(type, pair.getValue());
        };
    value.accept(TSDataType.BOOLEAN, Map.entry("01", true));
    value.accept(TSDataType.INT32, Map.entry("fffffffe", -2));
    value.accept(TSDataType.INT64, Map.entry("0000000100000000", 4_294_967_296L));
    value.accept(TSDataType.TIMESTAMP, Map.entry("0000000000000009", 9L));
    value.accept(TSDataType.FLOAT, Map.entry("3fc00000", 1.5f));
    value.accept(TSDataType.DOUBLE, Map.entry("4004000000000000", 2.5));
    value.accept(TSDataType.DATE, Map.entry("0134d765", LocalDate.of(2024, 2, 29)));
    value.accept(TSDataType.TEXT, Map.entry("00000002c3bc", "ü"));
    value.accept(TSDataType.STRING, Map.entry("0000000161", "a"));
    value.accept(TSDataType.BLOB, Map.entry("00000001ff", "[-1]"));
    bytes.forEach(
        (type, hex) -> {
          ByteBuffer body = string(ByteBuffer.allocate(99), "d").putInt(1).putInt(1);
          string(body, "v").put(type.serialize()).put(ChangeLayout.FIELD).putLong(0).put((byte) 0);
          ByteBuffer batch = ByteBuffer.allocate(200);
          add(batch, ChangeLayout.INSERT, 0, body.put(HexFormat.of().parseHex(hex)).flip());
          Column column = ((Insert) BatchDecoder.decode(BATCH, batch.flip()).get(0)).column("v");
          Object read = column.getObject(0);
          objects.put(type, read instanceof byte[] blob ? Arrays.toString(blob) : read);
          if (column.isNumeric()) {
            numbers.put(type, column.getAsDouble(0));
          } else {
            assertThrows(IllegalStateException.class, () -> column.getAsDouble(0));
          }
          if (read instanceof Integer || read instanceof Long) {
            assertEquals(((Number) read).longValue(), column.getAsLong(0));
          } else {
            assertThrows(IllegalStateException.class, () -> column.getAsLong(0));
          }
        });
    assertEquals(expected, objects);
    assertEquals(
        "{INT32=-2.0, INT64=4.294967296E9, FLOAT=1.5, DOUBLE=2.5, TIMESTAMP=9.0}",
        numbers.toString());
    assertEquals(null, first().column("kw").getObject(1));
  }

  @Test
  public void aTabletCanBeWrittenAgain() throws Exception {
    Tablet tablet = Tablet.deserialize(first().toTablet().serialize());
    assertEquals("meters", tablet.getTableName());
    assertEquals(Tablet.ColumnCategory.TAG, tablet.getColumnTypes().get(0));
    assertEquals(LocalDate.of(2024, 2, 29), tablet.getValue(0, 2));
    assertTrue(tablet.isNull(1, 1));
    assertTrue(tablet.isNull(1, 2));
  }

  /** An insert of one row, an event, and two short rows: one within its entry, one at its end. */
  private static ByteBuffer shortRows() {
    ByteBuffer body = string(ByteBuffer.allocate(200), "a").putInt(1);
    int columnsAt = ChangeLayout.HEADER_BYTES + body.position();
    string(body.putInt(2), "site").put(TSDataType.STRING.serialize()).put(ChangeLayout.TAG);
    string(body, "kw").put(TSDataType.FLOAT.serialize()).put(ChangeLayout.FIELD);
    string(body.putLong(10).put((byte) 0), "x").put((byte) 0).putFloat(1);
    ByteBuffer batch = ByteBuffer.allocate(2000).position(3).slice();
    add(batch, ChangeLayout.INSERT, 1000, body.flip());
    add(batch, ChangeLayout.EVENT, 1100, Codec.encode(Event.ofRegion(Event.Kind.LOAD, "db", true)));
    batch.put(ChangeLayout.ROW).putInt(100).putInt(4).putInt(0).putInt(3).putInt(columnsAt);
    string(string(batch, "b").putLong(11), "süd").putFloat(2.5f);
    batch.put(ChangeLayout.ROW).putInt(0).putInt(5).putInt(640).putInt(0).putInt(columnsAt);
    return string(string(batch, "c").putLong(12), "").putFloat(-3).flip();
  }

  private static String describe(Change change) {
    Insert insert = (Insert) change;
    return "%s %d %s %s, %s to %s, at %d"
        .formatted(
            insert.target(),
            insert.time(0),
            insert.column("site").getString(0),
            insert.column("kw").getFloat(0),
            insert.position().logPosition(),
            insert.nextPosition().logPosition(),
            insert.arrivalMs());
  }

  @Test
  public void aShortRowHasTheColumnsOfAnEarlierInsertAndFollowsTheLastOne() {
    List<Change> changes = BatchDecoder.decode(BATCH, shortRows());
    assertEquals(
        List.of(
            "b 11 süd 2.5, file 5 offset 1100 row 4 to file 5 offset 1100 row 5, at 780",
            "c 12  -3.0, file 5 offset 1100 row 5 to file 5 offset 1740, at 780"),
        changes.stream().skip(2).map(BatchDecoderTest::describe).toList());
    assertEquals(Column.Category.TAG, ((Insert) changes.get(3)).columns().get(0).category());
    assertEquals(shortRows().remaining(), changes.stream().mapToInt(Change::sizeInBytes).sum());
  }

  private static Replies.Batch compressedFrom(int bytes) {
    return new Replies.Batch("t", BATCH.stream(), "db", true, 4, BATCH.from(), BATCH.to(), bytes);
  }

  @Test
  public void aCompressedBatchMustHaveTheLengthThatItsReplyGives() {
    byte[] plain = new byte[shortRows().remaining()];
    shortRows().get(plain);
    ByteBuffer frame = ByteBuffer.wrap(Zstd.compress(plain));
    assertEquals(
        describe(BatchDecoder.decode(BATCH, shortRows()).get(3)),
        describe(BatchDecoder.decode(compressedFrom(plain.length), frame).get(3)));
    for (int wrong : new int[] {-1, plain.length - 1, plain.length + 1}) {
      assertEquals(
          WalfeedException.Kind.PROTOCOL,
          assertThrows(
                  WalfeedException.class, () -> BatchDecoder.decode(compressedFrom(wrong), frame))
              .kind());
    }
  }

  @Test
  public void damageIsAProtocolErrorAndNothingElse() {
    Random random = new Random(2);
    int refused = 0;
    for (int i = 0; i < 10_000; i++) {
      ByteBuffer batch = i % 2 == 0 ? batch() : shortRows();
      batch.put(random.nextInt(batch.limit()), (byte) random.nextInt());
      batch.limit(random.nextInt(4) == 0 ? random.nextInt(batch.limit()) : batch.limit());
      try {
        for (Change change : BatchDecoder.decode(BATCH, batch)) {
          if (change instanceof Insert insert) {
            insert.toTablet();
          }
        }
      } catch (WalfeedException e) {
        assertEquals(WalfeedException.Kind.PROTOCOL, e.kind());
        refused++;
      }
    }
    assertTrue(refused > 1_000);
  }
}
