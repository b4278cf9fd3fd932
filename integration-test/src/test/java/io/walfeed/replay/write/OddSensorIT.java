package io.walfeed.replay.write;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;

import io.walfeed.common.DataType;
import io.walfeed.it.replay.Database;
import io.walfeed.replay.ScriptedStream;
import io.walfeed.replay.TargetFixture;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.TableId;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.Rule;
import org.junit.Test;

/** One name with several types, columns of the user's own types, and values that fit nowhere. */
public class OddSensorIT {
  private static final String COLUMNS =
      "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
          + " WHERE attrelid = 'p'::regclass AND attname LIKE 'x%' AND attnum > 0 ORDER BY 1";

  @Rule public final Database db = new Database();
  private final ScriptedStream script = new ScriptedStream(1);

  private FeedItem many(String device, Object value) {
    return script.insert(TableId.tree("root.p"), ScriptedStream.timeSeries(device, 1, 200, value));
  }

  @Test
  public void aPreparedColumnTakesWhatItHoldsExactlyByUpsertAndByCopy() throws Exception {
    db.prepare(
        "CREATE TABLE p (device varchar(20), time timestamptz(3), a bigint, b numeric,"
            + " c double precision, d varchar(2), e numeric(6,2), f smallint, g integer)");
    Object[] plain = {"a", 1, "c", 0.1f, "d", "é😀", "g", 7L};
    Object[] cast = {"b", Long.MAX_VALUE, "e", 12.3, "f", -4};
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.latest = true)) {
      for (Object[] values : List.of(plain, cast)) {
        String device = values == plain ? "root.p.plain" : "root.p.cast";
        fixture.apply(script.tree(device, 0, values));
        fixture.apply(
            IntStream.range(1, 200)
                .mapToObj(t -> script.tree(device, t, values))
                .toArray(FeedItem[]::new));
      }
      // A failed COPY would be halved until it is upserted, and hide its fault.
      assertEquals(4, fixture.counters.commits.sum());
      fixture.apply(script.delete("root.p.cast.*", 199, 199));
      fixture.assertStops(
          script.tree("root.p.a_name_that_is_too_long", 1, "a", 1), "column \"device\"");
    }
    db.assertRows(
        "SELECT a, b, c, d, e, f, g, count(*) FROM p GROUP BY 1, 2, 3, 4, 5, 6, 7 ORDER BY 1",
        "1|null|0.10000000149011612|é😀|null|null|7|200",
        "null|9223372036854775807|null|null|12.30|-4|null|199");
    db.assertRows(
        "SELECT value_int64, value_double FROM p_latest WHERE measurement IN ('b', 'e') ORDER BY 1",
        "9223372036854775807|null",
        "null|12.3");
  }

  @Test
  public void theReplaysOwnColumnIsWidenedIfThatLosesNothingAndElseGetsASibling() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(
          script.tree(
              "root.p.a", 1, "x1", 1, "x2", 0.1f, "x3", Integer.MAX_VALUE, "x4", 4L, "x5", 5));
      fixture.apply(
          script.tree(
              "root.p.b", 1, "x1", 1L << 40, "x2", 0.1, "x3", 0.5f, "x4", 4.5, "x5", "five"));
      // Within one transaction, on columns that it creates.
      fixture.apply(
          script.tree("root.p.c", 1, "x6", 6),
          script.tree("root.p.d", 1, "x6", 6.5),
          script.tree("root.p.e", 1, "x6", true));
      assertMentions(
          String.join("\n", fixture.log), "column \"x1\" is bigint", "go to column \"x5_text\"");
    }
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(script.tree("root.p.f", 1, "x1", 2, "x4", 2.0, "x5", "six"));
    }
    db.assertRows(
        COLUMNS,
        "x1|bigint",
        "x2|double precision",
        "x3|double precision",
        "x4|bigint",
        "x4_double|double precision",
        "x5|integer",
        "x5_text|text",
        "x6|double precision",
        "x6_boolean|boolean");
    db.assertRows(
        "SELECT concat_ws(' ', x1, x2, x3, x4, '/', x4_double, x5, x5_text, x6, x6_boolean) FROM p ORDER BY device",
        "1 0.10000000149011612 2147483647 4 / 5",
        "1099511627776 0.1 0.5 / 4.5 five",
        "/ 6",
        "/ 6.5",
        "/ t",
        "2 / 2 six");
  }

  @Test
  public void aColumnThatTheUserMadeOrBuildsOnIsNeverWidened() throws Exception {
    db.prepare("CREATE TABLE p (device text, time timestamptz, x1 integer)");
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(script.tree("root.p.a", 1, "x1", 1, "x2", 1, "x3", 1));
      db.prepare("CREATE VIEW report AS SELECT x2 FROM p; CREATE INDEX ON p (x3)");
      fixture.apply(script.tree("root.p.b", 1, "x1", 2L, "x2", 2L, "x3", 2L));
      fixture.apply(script.tree("root.p.c", 1, "x1", 1L << 40));
    }
    db.assertRows(
        COLUMNS, "x1|integer", "x1_int64|bigint", "x2|integer", "x2_int64|bigint", "x3|bigint");
    db.assertRows(
        "SELECT x1, x1_int64 FROM p ORDER BY device", "1|null", "2|null", "null|1099511627776");
  }

  @Test
  public void theOddSensorMayBeTheFirstToReachAPreparedTable() throws Exception {
    db.prepare("CREATE TABLE p (device text, time timestamptz, x integer)");
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(script.tree("root.p.a", 1, "x", 1.5), script.tree("root.p.b", 1, "x", 2));
    }
    db.assertRows("SELECT x, x_double FROM p ORDER BY device", "null|1.5", "2|null");
  }

  /**
   * Binary COPY of four bytes into a column of eight fails with the state of a broken connection.
   */
  @Test
  public void aCopyThatMeetsAWidenedColumnIsRepeated() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(many("root.p.a", 1));
      db.prepare("ALTER TABLE p ALTER v TYPE bigint");
      fixture.apply(many("root.p.b", 2));
    }
    db.assertRows("SELECT v, count(*) FROM p GROUP BY 1 ORDER BY 1", "1|200", "2|200");
  }

  @Test
  public void aRejectedRowIsRecordedWholeAndItsOtherValuesAreApplied() throws Exception {
    db.prepare(
        "CREATE TABLE strict (device text, time timestamptz, a integer NOT NULL, z integer NOT NULL)");
    Object[] values = {
      "a", 1, "bad", "\0", "m", 2, "worse", new ScriptedStream.Typed(DataType.DATE, 99), "z", 3
    };
    try (TargetFixture wide = new TargetFixture(db.url(), s -> s.withRejects().withLatest());
        TargetFixture narrow = new TargetFixture(db.url(), s -> s.named("n", true).withRejects())) {
      wide.apply(
          script.tree("root.p.d", 1, values),
          script.tree("root.strict.d", 1, "a", 1, "bad", "\0", "z", 3));
      narrow.apply(script.tree("root.n.d", 1, values));
      assertEquals(2, wide.counters.rejectedRows.sum());
    }
    db.assertRows("SELECT a, bad, m, worse, z FROM p", "1|null|2|null|3");
    db.assertRows("SELECT a, bad, z FROM strict", "1|null|3");
    for (String table : List.of("n", "p_latest")) {
      db.assertRows(
          "SELECT measurement, value_int32 FROM " + table + " ORDER BY 1", "a|1", "m|2", "z|3");
    }
    db.assertRows(
        "SELECT source_database, count(*) FROM _walfeed.rejects, json_each(source_row->'values') GROUP BY 1 ORDER BY 1",
        "root.n|5",
        "root.p|5",
        "root.strict|3");
  }
}
