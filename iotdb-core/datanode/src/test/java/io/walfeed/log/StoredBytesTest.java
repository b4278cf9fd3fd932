package io.walfeed.log;

import static io.walfeed.wal.Entries.assertEntries;
import static io.walfeed.wal.Entries.assertFails;
import static io.walfeed.wal.Entries.retainedBy;
import static io.walfeed.wal.Entries.row;
import static io.walfeed.wal.Entries.rows;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import com.google.common.hash.Hashing;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.Event.Kind;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.Damage;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.Test;

/**
 * The bytes of each file in a region's folder, as written and as read. Every later release must
 * read them, so a failure here is mended in the code and not in this test.
 */
public class StoredBytesTest extends RegionTestBase {
  private static final Event TABLE_DELETE =
      new Event(
          Kind.DELETE,
          List.of(),
          "rooms",
          List.of(new Event.TagMatch(1, "site", "<ü>"), new Event.TagMatch(2, null, null)),
          List.of("heat"),
          -5,
          9);
  private static final String TABLE_DELETE_JSON =
      """
      {"kind":"DELETE","paths":[],"table":"rooms",\
      "tags":[{"index":1,"name":"site","value":"<ü>"},{"index":2}],\
      "columns":["heat"],"startTime":-5,"endTime":9}""";
  private static final String LOAD_JSON =
      """
      {"kind":"LOAD","paths":["root.db.**"],"tags":[],"columns":[],\
      "startTime":-9223372036854775808,"endTime":9223372036854775807}""";
  private static final String INTENT_JSON =
      "{\"notices\":[" + TABLE_DELETE_JSON + "," + LOAD_JSON + "]}";

  /** Release 93b882e knew all but the last. */
  private static final List<String> KIND_NAMES =
      List.of("DELETE", "DROP_DATABASE", "LOAD", "UNOBSERVED", "UNCERTAIN_DELETE");

  private static final List<Kind> KINDS =
      List.of(Kind.DELETE, Kind.DROP_DATABASE, Kind.LOAD, Kind.UNOBSERVED, Kind.UNCERTAIN_DELETE);

  /** "WFAT", version 1, and two pairs of an offset and a time. */
  private static final byte[] ARRIVALS =
      hex("57464154 00000001 0000000000000000 000003a352944000 0000000000000042 000003a352944007");

  /** "WFCK", version 1, and the offset, length and checksum of {@code row(0)}, with their own. */
  private static final byte[] CHECKSUMS =
      hex("5746434b 00000001 0000000000000000 00000042 6873eace 9d9274e8");

  private static byte[] hex(String digits) {
    return HexFormat.of().parseHex(digits.replace(" ", ""));
  }

  private static byte[] record(String json) {
    byte[] message = ("\1" + json).getBytes(UTF_8);
    return ByteBuffer.allocate(12 + message.length)
        .put("WFED".getBytes(UTF_8))
        .putInt(message.length)
        .putInt(Hashing.crc32c().hashBytes(message).asInt())
        .put(message)
        .array();
  }

  private static byte[] eventRecord(int item, String event) {
    return record(
        """
        {"position":{"file":0,"offset":66,"item":%s},"arrivalMs":4000000000000,"event":%s}"""
            .formatted(item, event));
  }

  /** The table delete, and then an event of each kind, all after the first row. */
  private static byte[] journal() {
    Stream<byte[]> ofEachKind =
        KIND_NAMES.stream()
            .map(
                kind -> eventRecord(1 + KIND_NAMES.indexOf(kind), LOAD_JSON.replace("LOAD", kind)));
    return WalFixture.concat(
        Stream.concat(Stream.of(eventRecord(0, TABLE_DELETE_JSON)), ofEachKind).toList());
  }

  private static List<Event> journaled() {
    return Stream.concat(Stream.of(TABLE_DELETE), KINDS.stream().map(LOAD::withKind)).toList();
  }

  /** Compares them as text, so that a failure shows the JSON. */
  private static void assertHolds(byte[] expected, Path file) throws IOException {
    assertEquals(new String(expected, ISO_8859_1), Files.readString(file, ISO_8859_1));
  }

  private void restartWith(String name, byte[] content) throws IOException {
    region.stop();
    Files.write(retained(name), content);
    region.restart();
  }

  @Test
  public void writesTheRegionFile() throws IOException {
    region.retain().write(row(0));
    region.roll();
    region.record(LOAD);
    region.record(LOAD);
    evictThrough(0);
    region.drop();
    assertHolds(
        record(
            """
            {"beginning":{"file":1,"offset":0,"item":0},\
            "completeFrom":{"file":0,"offset":66,"item":0},\
            "completeSinceMs":4000000000001,"retired":true,"eventCounts":{"1":2},\
            "runs":[{"firstFile":0,"firstIndex":1,"lastIndexBefore":0,"lastMayBeCut":false}]}"""),
        retained("region"));
  }

  @Test
  public void writesTheOriginsOfEntriesAndOfEvents() throws IOException {
    WriteOrigin origin = new WriteOrigin(3, 9, true);
    region.retain().accept(origin, WalFixture.replicated(row(0)));
    region.tap().record(List.of(LOAD), origin);

    byte[] span =
        hex("0000000000000000 00000042 00000003 0000000000000009 0000000000000009 00000001");
    assertHolds(
        ByteBuffer.allocate(48)
            .put(hex("57464f52 00000001"))
            .put(span)
            .putInt(Hashing.crc32c().hashBytes(span).asInt())
            .array(),
        retained("0.origins"));
    assertHolds(
        eventRecord(0, LOAD_JSON + ",\"origin\":3,\"index\":9,\"reusesIndex\":true"),
        retained("0.events"));
    region.crashAndRestart();
    assertEquals(origin, log().events().atOrAfter(LogPosition.ZERO).origin());
  }

  @Test
  public void readsTheRegionFile() throws IOException {
    region.retain().write(row(0), row(1));
    RegionLog before = log();
    restartWith(
        "region",
        record(
            """
            {"beginning":{"file":0,"offset":66,"item":0},\
            "completeFrom":{"file":0,"offset":0,"item":3},\
            "completeSinceMs":77,"retired":true,"eventCounts":{"0":1}}"""));

    RegionLog kept = region.regions().logs().get(0);
    assertEquals(before.name(), kept.name());
    assertRangeIsTheStoredOne(kept);
    assertTrue(kept.isRetired());
    // The one event that the file counts is not there.
    assertEquals(Kind.UNOBSERVED, kept.events().atOrAfter(LogPosition.ZERO).event().kind());
  }

  @Test
  public void readsTheRegionFileOfTheFirstRelease() throws IOException {
    region.retain().write(row(0), row(1));
    restartWith(
        "region",
        record(
            """
            {"beginning":{"file":0,"offset":66,"item":0},\
            "completeFrom":{"file":0,"offset":0,"item":3},"completeSinceMs":77,"retired":false}"""));

    assertRangeIsTheStoredOne(log());
    assertFalse(log().isRetired());
    assertEquals(List.of(), events());
  }

  private static void assertRangeIsTheStoredOne(RegionLog log) {
    assertEquals(LogPosition.at(0, 66), log.beginning());
    assertTrue(log.range().isCompleteFrom(new LogPosition(0, 0, 3)));
    assertFalse(log.range().isCompleteFrom(new LogPosition(0, 0, 2)));
    assertTrue(log.range().isCompleteSince(77));
    assertFalse(log.range().isCompleteSince(76));
  }

  @Test
  public void writesEventsOfEveryKind() throws IOException {
    assertEquals("a new kind needs its stored name here", Arrays.asList(Kind.values()), KINDS);
    region.retain().write(row(0));
    journaled().forEach(region::record);
    assertHolds(journal(), retained("0.events"));
  }

  @Test
  public void readsEventsOfEveryKind() throws IOException {
    region.retain().write(row(0));
    restartWith("0.events", journal());

    assertEquals(journaled(), events().stream().map(stored -> stored.event()).toList());
    assertEquals(new LogPosition(0, 66, 5), events().get(5).position());
    assertEquals(4_000_000_000_000L, events().get(5).arrivalMs());
  }

  @Test
  public void anIntactRecordThatIsNoEventCountsAsDamage() throws IOException {
    region.retain().write(row(0));
    for (byte[] record :
        List.of(
            eventRecord(0, LOAD_JSON.replace("LOAD", "OF_A_LATER_RELEASE")),
            eventRecord(0, LOAD_JSON.replace("\"kind\"", "\"other\"")),
            eventRecord(0, LOAD_JSON.replace("\"paths\"", "\"other\"")),
            eventRecord(0, LOAD_JSON.replace("\"tags\":[]", "\"tags\":[null]")),
            eventRecord(-1, LOAD_JSON),
            record("{\"event\":" + LOAD_JSON + "}"))) {
      restartWith("0.events", record);
      assertEquals(List.of(Kind.UNOBSERVED), eventKinds());
    }
  }

  @Test
  public void writesAnIntent() throws IOException {
    region.retain().tap().beginDeleteOrLoad(List.of(TABLE_DELETE, LOAD));
    try (Stream<Path> files = Files.list(retained(""))) {
      assertHolds(
          record(INTENT_JSON),
          files.filter(file -> file.toString().endsWith(".intent")).findAny().orElseThrow());
    }
  }

  @Test
  public void readsAnIntent() throws IOException {
    region.retain();
    restartWith("1f.intent", record(INTENT_JSON));
    assertEquals(
        List.of(TABLE_DELETE, LOAD), events().stream().map(stored -> stored.event()).toList());
  }

  @Test
  public void anIntentOfAnUnknownKindBecomesAGeneralNotice() throws IOException {
    region.retain();
    restartWith("1f.intent", record(INTENT_JSON.replace("LOAD", "OF_A_LATER_RELEASE")));
    assertEquals(List.of(Kind.UNOBSERVED), eventKinds());
  }

  @Test
  public void writesArrivalTimes() throws IOException {
    region.retain().write(row(0));
    clock.advance(7);
    region.write(row(1));
    assertHolds(ARRIVALS, retained("0.arrivals"));
  }

  @Test
  public void readsArrivalTimes() throws IOException {
    clock.advance(1000);
    region.retain().write(row(0), row(1));
    restartWith("0.arrivals", ARRIVALS);
    assertEquals(4_000_000_000_000L, log().arrivals(0).timeOf(0));
    assertEquals(4_000_000_000_007L, log().arrivals(0).timeOf(66));
  }

  @Test
  public void writesChecksums() throws IOException {
    region.retain().write(row(0));
    assertHolds(CHECKSUMS, retained("0.crc"));
  }

  @Test
  public void readsChecksums() throws IOException {
    region.retain().write(row(0));
    restartWith("0.crc", CHECKSUMS);
    assertEntries(rows(0, 1), retainedBy(log()));

    // The last byte of the row's value.
    Damage.overwrite(retained("0.wal"), 11 + ROW_BYTES - 2, 1);
    region.crashAndRestart();
    assertFails(() -> retainedBy(log()), "fails its checksum");
  }
}
