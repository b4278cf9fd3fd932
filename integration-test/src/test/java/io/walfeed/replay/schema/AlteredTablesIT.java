package io.walfeed.replay.schema;

import static org.junit.Assert.assertEquals;

import io.walfeed.common.DataType;
import io.walfeed.it.replay.Database;
import io.walfeed.replay.ScriptedStream;
import io.walfeed.replay.TargetFixture;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.TableId;
import java.util.List;
import java.util.function.Consumer;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Someone changes a table while the replay runs. */
public class AlteredTablesIT {
  private static final String FUNCTION =
      "CREATE OR REPLACE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN %s; END $$;";
  private static final String TRIGGER =
      "CREATE TRIGGER f BEFORE INSERT OR UPDATE ON TABLE FOR EACH ROW EXECUTE FUNCTION f()";

  @Rule public final Database db = new Database();
  @Rule public final Timeout timeout = Timeout.seconds(300);

  private int tables;

  /** Tries one row, which is upserted, and many, which are copied. TABLE stands for the table. */
  private void assertStopsAfter(String change, String... parts) throws Exception {
    for (int rows : new int[] {1, 200}) {
      String table = "p" + ++tables;
      String device = "root." + table + ".d";
      ScriptedStream script = new ScriptedStream(tables);
      try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.name = table)) {
        fixture.apply(script.tree(device, 0, "v", 1.0, "w", 2.0));
        // A statement that has passed the check once is not checked until it is parsed again.
        fixture.apply(script.tree(device, 0, "v", 1.5));
        fixture.apply(script.tree(device, 0, "v", 2.5));
        db.prepare(change.replaceAll("(?<!ALTER |CREATE )TABLE", table));
        FeedItem write =
            script.insert(
                TableId.tree("root." + table), ScriptedStream.timeSeries(device, 1, rows, 3.14159));
        fixture.assertStops(write, parts);
      }
      assertEquals(change, 1, db.count(table));
      assertEquals(change, 3, db.count("_walfeed.receipts WHERE region = " + tables));
    }
  }

  @Test
  public void aTypeThatWouldRoundOrCutStopsTheReplay() throws Exception {
    for (String type : List.of("numeric(8,2)", "real", "bigint")) {
      assertStopsAfter("ALTER TABLE TABLE ALTER v TYPE " + type, "column \"v\"", "is " + type);
    }
    assertStopsAfter("ALTER TABLE TABLE ALTER time TYPE timestamptz(0)", "column \"time\"");
    assertStopsAfter("ALTER TABLE TABLE ALTER time TYPE date", "column time");
    assertStopsAfter("ALTER TABLE TABLE ALTER device TYPE char(40)", "column device");
  }

  @Test
  public void aNameThatComesToMeanAnotherColumnOrTableStopsTheReplay() throws Exception {
    String rename = "ALTER TABLE TABLE RENAME ";
    assertStopsAfter(rename + "v TO x", "column \"v\"", "renamed");
    assertStopsAfter(rename + "v TO x;" + rename + "w TO v;" + rename + "x TO w", "column \"v\"");
    assertStopsAfter("ALTER TABLE TABLE DROP v, ADD v double precision", "column \"v\"");
    assertStopsAfter(
        rename
            + "TO TABLE_old; CREATE TABLE TABLE (LIKE TABLE_old INCLUDING ALL);"
            + " INSERT INTO TABLE SELECT * FROM TABLE_old",
        "was replaced");
  }

  @Test
  public void aKeyThatWouldMergeRowsStopsTheReplay() throws Exception {
    assertStopsAfter(
        """
        DO $$ BEGIN EXECUTE (
          SELECT format('ALTER TABLE TABLE DROP CONSTRAINT %I, ADD CONSTRAINT %1$I UNIQUE (device)', conname)
          FROM pg_constraint WHERE conrelid = 'TABLE'::regclass AND contype = 'p');
        END $$
        """,
        "lost its unique key");
    db.prepare(
        "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
    assertStopsAfter(
        "ALTER TABLE TABLE ALTER device TYPE text COLLATE loose", "\"device\"", "collation");
  }

  @Test
  public void aTriggerRuleOrPolicyThatWouldDivertRowsStopsTheReplay() throws Exception {
    assertStopsAfter(
        FUNCTION.formatted("NEW.v = round(NEW.v); RETURN NEW") + TRIGGER,
        "trigger",
        "column \"v\"");
    assertStopsAfter(FUNCTION.formatted("RETURN NULL") + TRIGGER, "trigger", "dropped a row");
    assertStopsAfter(
        FUNCTION.formatted("EXECUTE 'DELETE FROM ' || TG_RELID::regclass; RETURN NULL")
            + "CREATE TRIGGER f AFTER INSERT ON TABLE EXECUTE FUNCTION f()",
        "dropped a row");
    assertStopsAfter("CREATE RULE r AS ON INSERT TO TABLE DO INSTEAD NOTHING", "rule r");
    assertStopsAfter("ALTER TABLE TABLE SET UNLOGGED", "unlogged");
    assertStopsAfter(
        "ALTER TABLE TABLE ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;"
            + " CREATE POLICY few ON TABLE USING (v > 2)",
        "row-level security");
  }

  @Test
  public void aTriggerOnOnePartitionIsNoticed() throws Exception {
    db.prepare(
        "CREATE TABLE t (k text, time timestamptz) PARTITION BY RANGE (time);"
            + " CREATE TABLE part PARTITION OF t DEFAULT");
    ScriptedStream script = new ScriptedStream(1);
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(script.table("t", "k", 1, "v", 1.5));
      db.prepare(FUNCTION.formatted("RETURN NEW") + TRIGGER.replace("TABLE", "part"));
      fixture.apply(script.table("t", "k", 2, "v", 2.5), script.table("t", "k=a", 2, "v", -0.0));
      db.prepare(FUNCTION.formatted("NEW.v = 0; RETURN NEW"));
      fixture.assertStops(script.table("t", "k", 3, "v", 3.5), "trigger", "column \"v\"");
    }
    db.assertRows("SELECT v FROM t ORDER BY 1", "-0", "1.5", "2.5");
  }

  @Test
  public void aDeleteAndTheLatestValuesAreCheckedToo() throws Exception {
    ScriptedStream script = new ScriptedStream(1);
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.latest = true)) {
      fixture.apply(
          script.tree("root.p.d", 1, "v", 1.0, "w", 2.0), script.tree("root.q.d", 1, "v", 1.0));
      db.prepare("ALTER TABLE q_latest ALTER value_double TYPE numeric(8,2)");
      fixture.assertStops(
          script.tree("root.q.d", 2, "v", 3.14159), "\"value_double\"", "numeric(8,2)");
      db.prepare(
          "ALTER TABLE p RENAME v TO x; ALTER TABLE p RENAME w TO v; ALTER TABLE p RENAME x TO w");
      fixture.assertStops(script.delete("root.p.d.v", 0, 9), "column \"v\"");
    }
    db.assertRows("SELECT v, w FROM p", "2|1");
    db.assertRows("SELECT value_double FROM q_latest", "1.00");
  }

  @Test
  public void harmlessChangesAreToleratedAndADefaultInventsNoValue() throws Exception {
    ScriptedStream script = new ScriptedStream(1);
    List<String> changes =
        List.of(
            "ALTER TABLE t ADD note text DEFAULT 'mine'",
            "CREATE INDEX ON t (v); ANALYZE t",
            "ALTER TABLE t ALTER w SET DEFAULT 7, ALTER k SET DEFAULT 'none'",
            "ALTER TABLE t ADD CHECK (v > 0)",
            "ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;"
                + " CREATE POLICY everything ON t USING (true)");
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(script.table("t", "k=a", 0, "v", 1, "w", 1));
      for (int i = 0; i < changes.size(); i++) {
        db.prepare(changes.get(i));
        fixture.apply(script.table("t", "k", i, "v", 1));
      }
    }
    db.assertRows(
        "SELECT k, w, note, count(*) FROM t GROUP BY 1, 2, 3 ORDER BY 1",
        "a|1|mine|1",
        "null|null|mine|5");
  }

  @Test
  public void aSeriesWithAnotherTypeGetsAColumnOfItsOwnAndOtherDevicesKeepTheirs()
      throws Exception {
    ScriptedStream script = new ScriptedStream(1);
    FeedItem[] work = {
      script.tree("root.p.a", 1, "x", 1),
      script.tree("root.p.b", 1, "x", 2),
      script.delete("root.p.b.x", Long.MIN_VALUE, Long.MAX_VALUE),
      script.tree("root.p.b", 2, "x", "2.5"),
      script.tree("root.p.b", 3, "x", "3.5")
    };
    String column = "x_text";
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.latest = true)) {
      fixture.apply(work);
      fixture.apply(script.delete("root.p.*.x", 3, 3));
    }
    db.assertRows(
        "SELECT device, x, " + column + " FROM p ORDER BY 1",
        "root.p.a|1|null",
        "root.p.b|null|2.5");
    db.assertRows(
        "SELECT value_int32, value_text FROM p_latest ORDER BY device", "1|null", "null|2.5");
  }

  /** IoTDB can alter a series' type, and keeps its points. */
  @Test
  public void aPointThatIsOverwrittenWithAnotherTypeHasOneValue() throws Exception {
    for (boolean narrow : new boolean[] {false, true}) {
      String table = "p" + ++tables;
      String device = "root." + table + ".d";
      String other = narrow ? "value_double" : PgNames.ofOtherType("x", DataType.DOUBLE);
      ScriptedStream script = new ScriptedStream(tables);
      Consumer<TargetFixture.Setup> layout = setup -> setup.named(table, narrow);
      try (TargetFixture fixture = new TargetFixture(db.url(), layout)) {
        fixture.apply(script.tree(device, 1, "x", 1), script.tree(device, 2, "x", 2));
      }
      if (!narrow) {
        db.prepare("ALTER TABLE " + table + " ADD COLUMN " + other + " double precision");
      }
      try (TargetFixture fixture = new TargetFixture(db.url(), layout)) {
        // Time 2 is overwritten in the table, and time 3 within one statement.
        fixture.apply(
            script.tree(device, 3, "x", 3),
            script.tree(device, 2, "x", 2.5),
            script.tree(device, 3, "x", 3.5));
      }
      db.assertRows(
          "SELECT %s, %s FROM %s ORDER BY time"
              .formatted(narrow ? "value_int32" : "x", other, table),
          "1|null",
          "null|2.5",
          "null|3.5");
    }
  }
}
