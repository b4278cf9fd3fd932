package io.walfeed.replay.write;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.walfeed.client.Delete.TagMatch;
import io.walfeed.common.DataType;
import io.walfeed.it.replay.Database;
import io.walfeed.replay.ScriptedStream;
import io.walfeed.replay.ScriptedStream.Typed;
import io.walfeed.replay.TargetFixture;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.support.FatalException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.Rule;
import org.junit.Test;

/** What names, values and deletes become in a real PostgreSQL. */
public class MappingIT {
  private static final String MS = "(extract(epoch FROM time) * 1000)::bigint";

  @Rule public final Database db = new Database();
  private final ScriptedStream one = new ScriptedStream(1);
  private final ScriptedStream two = new ScriptedStream(2);

  @Test
  public void everyTypeIsExactByUpsertAndByCopy() throws Exception {
    Object[] values = {
      "b",
      true,
      "i",
      Integer.MIN_VALUE,
      "l",
      Long.MAX_VALUE,
      "f",
      Float.MIN_VALUE,
      "d",
      -0.0,
      "n",
      Double.NaN,
      "s",
      "'\\é😀",
      "e",
      "",
      "x",
      new byte[] {0, -1},
      "ts",
      new Typed(DataType.TIMESTAMP, -1L),
      "day",
      new Typed(DataType.DATE, 10000101)
    };
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(one.tree("root.plant.d", 0, values));
      fixture.apply(
          IntStream.range(1, 129)
              .mapToObj(t -> one.tree("root.plant.d", t, values))
              .toArray(FeedItem[]::new));
    }
    db.assertRows(
        "SELECT count(*), max(time), device, b, i, l, f, d, n, s, e, x, ts, day, _region FROM plant"
            + " GROUP BY 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "129|1970-01-01 00:00:00.128+00|root.plant.d|t|-2147483648|9223372036854775807|1e-45|-0|NaN"
            + "|'\\é😀||\\x00ff|1969-12-31 23:59:59.999+00|1000-01-01|1");
  }

  @Test
  public void microsecondsAreTimestampsAndNanosecondsAreNumbers() throws Exception {
    try (TargetFixture us = new TargetFixture(db.url(), s -> s.precision = TimeUnit.MICROSECONDS);
        TargetFixture ns =
            new TargetFixture(
                db.url(), s -> s.named("other", false).precision = TimeUnit.NANOSECONDS)) {
      us.apply(one.tree("root.us.d", 1_700_000_000_000_001L, "v", 1));
      ns.apply(one.tree("root.ns.d", Long.MAX_VALUE, "v", new Typed(DataType.TIMESTAMP, 1L)));
    }
    db.assertRows("SELECT time FROM us", "2023-11-14 22:13:20.000001+00");
    db.assertRows("SELECT time, v FROM ns", "9223372036854775807|1");
  }

  @Test
  public void aNullErasesNothingWithinOrBetweenCommits() throws Exception {
    Typed none = new Typed(DataType.INT32, null);
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(
          one.tree("root.p.d", 2, "a", 1, "z", 0.0),
          one.tree("root.p.d", 1, "a", 5),
          one.tree("root.p.d", 2, "a", none, "b", 2),
          one.tree("root.p.d", 1, "a", 6),
          one.tree("root.p.d", 3, "a", none));
      fixture.apply(one.tree("root.p.d", 2, "a", none, "c", 3), one.tree("root.p.d", 1, "b", 7));
      fixture.apply(one.tree("root.p.d", 2, "z", -0.0));
    }
    db.assertRows(
        "SELECT " + MS + ", a, b, c, z FROM p ORDER BY 1", "1|6|7|null|null", "2|1|2|3|-0");
  }

  @Test
  public void aWriteThatWasAlreadyBackfilledLeavesItsRowAlone() throws Exception {
    SourceRows copied = ScriptedStream.timeSeries("root.p.d", 1, 2, 7);
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.backfill(TableId.tree("root.p"), copied, 1, 2, null);
      fixture.apply(one.tree("root.p.d", 1, "v", 7), one.tree("root.p.d", 2, "v", 8));
    }
    db.assertRows("SELECT v, _region FROM p ORDER BY time", "7|null", "8|1");
  }

  @Test
  public void aBackfillThatErasesLeavesExactlyWhatItRead() throws Exception {
    for (boolean narrow : new boolean[] {false, true}) {
      String table = narrow ? "n" : "w";
      String device = "root." + table + ".d";
      SourceRows read = ScriptedStream.timeSeries(device, 2, 1, 20);
      try (TargetFixture fixture =
          new TargetFixture(db.url(), s -> s.named(table, narrow).withLatest())) {
        fixture.apply(
            one.tree(device, 1, "v", 1),
            one.tree(device, 2, "v", 2, "gone", 2),
            one.tree(device, 3, "v", 3));
        ErasePolicy all = (name, time) -> ErasePolicy.Decision.ERASE;
        fixture.backfill(TableId.tree("root." + table), read, 2, 9, all);
      }
      db.assertRows("SELECT measurement, value_int32 FROM " + table + "_latest", "v|20");
    }
    db.assertRows("SELECT v, gone FROM w ORDER BY time", "1|null", "20|null");
    db.assertRows("SELECT measurement, value_int32 FROM n ORDER BY time", "v|1", "v|20");
  }

  @Test
  public void aBulkOverwriteFallsBackFromCopy() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(
          one.insert(TableId.tree("root.p"), ScriptedStream.timeSeries("root.p.d", 0, 1000, 1)));
      fixture.apply(
          one.insert(TableId.tree("root.p"), ScriptedStream.timeSeries("root.p.d", 900, 1000, 2)));
    }
    db.assertRows("SELECT v, count(*) FROM p GROUP BY 1 ORDER BY 1", "1|900", "2|1000");
  }

  @Test
  public void awkwardNamesGetAStableRecordedMapping() throws Exception {
    String longName = "é".repeat(40);
    List<String> names =
        List.of("device", "_region", "xmin", "A", "a", "`a.\"?b`", longName + 1, longName + 2);
    for (int run = 0; run < 2; run++) {
      try (TargetFixture fixture = new TargetFixture(db.url())) {
        for (int i = 0; i < names.size(); i++) {
          fixture.apply(one.tree("root." + longName + 1 + ".d", run, names.get(i), i));
        }
        fixture.apply(one.tree("root." + longName + 2 + ".d", run, "v", 1));
      }
    }
    List<String> tables =
        db.rows("SELECT quote_ident(target_table) FROM _walfeed.tables ORDER BY id");
    assertEquals(2, Set.copyOf(tables).size());
    for (int i = 0; i < names.size(); i++) {
      String column =
          db.rows(
                  "SELECT quote_ident(target_column) FROM _walfeed.columns WHERE role = 'FIELD'"
                      + (" AND source_column = '" + names.get(i) + "'"))
              .get(0);
      db.assertRows("SELECT " + column + " FROM " + tables.get(0), "" + i, "" + i);
    }
    db.assertRows(
        "SELECT DISTINCT \"A\", a, \"a.\"\"?b\", _region FROM " + tables.get(0), "3|4|5|1");
  }

  @Test
  public void nullTagsAreKeysAndTagsMayBeAdded() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(one.table("t", "a", 1, "v", 1), one.table("t", "a=", 1, "v", 2));
      fixture.apply(one.table("t", "a", 1, "w", 3));
      fixture.apply(one.table("t", "a b=x", 1, "v", 4), one.table("t", "b a=", 1, "w", 5));
    }
    db.assertRows(
        "SELECT a, b, v, w FROM t ORDER BY v", "null|null|1|3", "|null|2|5", "null|x|4|null");
  }

  @Test
  public void aPreparedTableIsUsedAndAStrangersIsNot() throws Exception {
    db.prepare(
        "CREATE TABLE p (device text, time bigint, note text DEFAULT 'mine', PRIMARY KEY (device,"
            + " time)); CREATE TABLE q (id integer)");
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(one.tree("root.p.d", Long.MIN_VALUE, "v", 1));
      assertStops("has no column time", fixture, one.tree("root.q.d", 1, "v", 1));
    }
    db.assertRows("SELECT time, note, v FROM p", "-9223372036854775808|mine|1");
    try (TargetFixture rival = new TargetFixture(db.url(), s -> s.name = "rival")) {
      assertStops("replay r already keeps root.p", rival, one.tree("root.p.d", 1, "v", 1));
    }
  }

  private static void assertStops(String expected, TargetFixture fixture, FeedItem... work) {
    assertMentions(
        assertThrows(FatalException.class, () -> fixture.apply(work)).getMessage(), expected);
  }

  private static Object[] wideRow(int columns) {
    return IntStream.range(0, columns).boxed().flatMap(i -> Stream.of("s" + i, 1.5)).toArray();
  }

  @Test
  public void whatCannotBeHeldStopsAtItsPositionWithTheCause() throws Exception {
    Map<String, Object[]> causes = new LinkedHashMap<>();
    causes.put("0x00", new Object[] {"s", "a\0b"});
    causes.put("0xff", new Object[] {"s", new Typed(DataType.TEXT, new byte[] {-1})});
    causes.put("20230230 is not a date", new Object[] {"d", new Typed(DataType.DATE, 20230230)});
    causes.put(
        "outside the range", new Object[] {"t", new Typed(DataType.TIMESTAMP, Long.MAX_VALUE)});

    causes.put("maximum size 8160; the narrow layout", wideRow(1100));
    causes.put("no room for a column s1596; the narrow layout", wideRow(1700));
    int table = 0;
    for (Map.Entry<String, Object[]> cause : causes.entrySet()) {
      ScriptedStream script = new ScriptedStream(++table);
      String device = "root.p" + table + ".d";
      try (TargetFixture fixture = new TargetFixture(db.url())) {
        assertStops(
            cause.getKey(),
            fixture,
            script.tree(device, 1, "v", 1),
            script.tree(device, 2, cause.getValue()),
            script.tree(device, 3, "v", 3));
      }
      db.assertRows("SELECT v FROM p" + table, "1");
    }
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      FeedItem late = new ScriptedStream(9).tree("root.q.d", Long.MAX_VALUE, "v", 1);
      assertStops("root.q at DataNode 1 region 9 file 0 offset 0: timestamp", fixture, late);
    }
  }

  @Test
  public void aColumnThatWasDroppedComesBackWithItsNewType() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(one.tree("root.p.d", 1, "v", 1), one.delete("root.p.d.v", 0, 1));
    }
    db.execute("ALTER TABLE p DROP COLUMN v");
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(one.tree("root.p.d", 2, "v", "text"));
    }
    db.assertRows("SELECT v FROM p", "text");
  }

  @Test
  public void rejectedRowsAreKeptWholeAndOnce() throws Exception {
    SourceRows rows = ScriptedStream.timeSeries("root.p.d", 10, 300, "fine");
    rows.columns().get(0).set(123, new byte[] {'a', 0});
    FeedItem[] work = {
      one.tree("root.p.d", 1, "v", "first"),
      one.insert(TableId.tree("root.p"), rows),
      one.tree("root.p.d", Long.MIN_VALUE, "v", "early", "w", 0.1)
    };
    for (int run = 0; run < 2; run++) {
      try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.rejects = true)) {
        fixture.apply(work);
        assertEquals(run == 0 ? 2 : 0, fixture.counters.rejectedRows.sum());
      }
    }
    assertEquals(300, db.count("p"));
    db.assertRows(
        "SELECT position, source_row->'key'->>'device', source_row->>'time', source_row->'values'"
            + " FROM _walfeed.rejects ORDER BY 1",
        "DataNode 1 region 1 file 0 offset 1|root.p.d|133|{\"v\":{\"type\":\"TEXT\",\"hex\":\"6100\"}}",
        "DataNode 1 region 1 file 0 offset 2|root.p.d|-9223372036854775808|{\"v\":{\"type\":\"TEXT\","
            + "\"text\":\"early\"},\"w\":{\"type\":\"DOUBLE\",\"text\":\"0.1\"}}");
  }

  @Test
  public void theNarrowLayoutTakesManyNamesAndMixedTypes() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.narrow = true)) {
      fixture.apply(one.tree("root.p.a", 1, wideRow(1700)), one.tree("root.p.b", 1, "s1", "text"));
      assertEquals(1701, db.count("p"));
      fixture.apply(one.delete("root.p.a.s*0", 0, 1), one.delete("root.p.*.s2", 0, 1));
    }
    assertEquals(1701 - 170 - 1, db.count("p"));
    db.assertRows(
        "SELECT device, value_double, value_text FROM p WHERE measurement = 's1' ORDER BY 1",
        "root.p.a|1.5|null",
        "root.p.b|null|text");
  }

  @Test
  public void treeDeletesFollowTheirPatternAndLeaveOtherRegionsAlone() throws Exception {
    String all = "SELECT device, " + MS + ", a, b FROM p ORDER BY 1, 2";
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(
          one.tree("root.p.x", 1, "a", 1, "b", 1),
          one.tree("root.p.x", 2, "a", 2),
          one.tree("root.p.x", 3, "a", 3),
          one.tree("root.p.x.`y.z`", 1, "a", 4, "b", 4),
          two.tree("root.p.x", 9, "a", 9),
          one.delete("root.p.*.a", Long.MIN_VALUE, 2),
          one.delete("root.p.**.never", Long.MIN_VALUE, Long.MAX_VALUE),
          one.delete("root.absent.**", 0, 1));
      db.assertRows(
          all,
          "root.p.x|1|null|1",
          "root.p.x|3|3|null",
          "root.p.x|9|9|null",
          "root.p.x.`y.z`|1|4|4");
      fixture.apply(
          one.delete("root.p.x.`y.z`.b", 1, 1), one.delete("root.p.x.*", 0, Long.MAX_VALUE));
      db.assertRows(all, "root.p.x|9|9|null", "root.p.x.`y.z`|1|4|null");
      fixture.apply(one.drop("root.p"));
      db.assertRows(all, "root.p.x|9|9|null");
    }
  }

  @Test
  public void tableDeletesMatchTagsAndColumns() throws Exception {
    String all = "SELECT a, v, w FROM t ORDER BY 1";
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(
          one.table("t", "a=1", 1, "v", 1, "w", 1),
          one.table("t", "a=2", 1, "v", 2),
          one.table("t", "a", 1, "w", 3),
          two.table("t", "a=4", 1, "v", 4),
          one.table("u", "a=1", 1, "v", 1),
          one.deleteFrom("t", List.of(new TagMatch(1, "unseen", "x"))),
          one.deleteFrom("t", List.of(new TagMatch(0, "a", null))),
          one.deleteFrom("t", List.of(), "v"));
      db.assertRows(all, "1|null|1", "4|4|null");
    }
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(one.drop("db"));
    }
    db.assertRows(all, "4|4|null");
    assertEquals(0, db.count("u"));
  }

  @Test
  public void latestValuesFollowTimeAndDeletes() throws Exception {
    String latest =
        "SELECT measurement, " + MS + ", value_int32, value_text FROM %s_latest ORDER BY 1";
    for (boolean narrow : new boolean[] {false, true}) {
      String table = narrow ? "n" : "w";
      String device = "root." + table + ".d";
      try (TargetFixture fixture =
          new TargetFixture(db.url(), s -> s.named(table, narrow).withLatest())) {
        fixture.apply(one.tree(device, 5, "a", 5), one.tree(device, 3, "a", 3, "b", "x"));
        fixture.apply(one.tree(device, 4, "a", 4));
        db.assertRows(latest.formatted(table), "a|5|5|null", "b|3|null|x");
        fixture.apply(one.delete(device + ".a", 5, 9));
        db.assertRows(latest.formatted(table), "a|4|4|null", "b|3|null|x");
        fixture.apply(one.tree(device, 4, "a", 44), one.delete(device + ".**", 3, 3));
        db.assertRows(latest.formatted(table), "a|4|44|null");
      }
    }
  }
}
