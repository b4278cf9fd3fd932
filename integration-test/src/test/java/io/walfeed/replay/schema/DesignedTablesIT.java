package io.walfeed.replay.schema;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.walfeed.client.Delete.TagMatch;
import io.walfeed.it.replay.Database;
import io.walfeed.replay.ReplayAdmin;
import io.walfeed.replay.ScriptedStream;
import io.walfeed.replay.TargetFixture;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.support.FatalException;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.junit.Rule;
import org.junit.Test;

/** Mapped tables, time indexes, partitions and archives. */
public class DesignedTablesIT {
  private static final long HOUR = 3_600_000;
  private static final long DAY = 24 * HOUR;
  private static final String BOUNDS =
      "SELECT relname, regexp_replace(pg_get_expr(relpartbound, oid), 'FOR VALUES |:00:00\\+00|\\x27', '', 'g')"
          + " FROM pg_class WHERE relispartition AND relkind = 'r' ORDER BY 1";

  @Rule public final Database db = new Database();
  private final ScriptedStream script = new ScriptedStream(1);

  @Test
  public void devicesGoToTheirTablesWithTheirLevelsAndNames() throws Exception {
    Consumer<TargetFixture.Setup> design =
        setup -> {
          setup
              .withLatest()
              .mapping(
                  "root.P.{Line}.pump* as Pumps",
                  "root.P.{Line}.{kind}.{machine} as {kind}",
                  "db.t as readings");
          setup.config.renames.addAll(
              List.of("T as temperature", "T in oven as heat", "time in readings as at"));
          setup.config.lowerCase = true;
        };
    FeedItem[] work = {
      script.tree("root.P.l1.pump1", 1, "T", 1, "RPM", 10),
      script.tree("root.P.l2.Oven.o1", 1, "T", 2),
      script.tree("root.P.l2.Oven.o1", 2, "T", 3),
      script.tree("root.P.other", 1, "T", 4),
      script.table("t", "k=a", 1, "v", 5)
    };
    try (TargetFixture fixture = new TargetFixture(db.url(), design)) {
      fixture.apply(work);
    }
    // The mapping is stored, and the receipts cover all the tables of a transaction.
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.latest = true)) {
      fixture.apply(work);
      assertEquals(0, fixture.counters.rows.sum());
      fixture.apply(
          script.tree("root.P.l3.pump2", 2, "T", 6),
          script.delete("root.P.**.T", 2, 2),
          script.tree("root.P.l3.pump2", 3, "T", 7));
    }
    db.assertRows(
        "SELECT device, line, temperature, rpm FROM pumps ORDER BY 1",
        "root.P.l1.pump1|l1|1|10",
        "root.P.l3.pump2|l3|7|null");
    db.assertRows("SELECT * FROM oven", "root.P.l2.Oven.o1|l2|o1|1970-01-01 00:00:00.001+00|2|1");
    db.assertRows("SELECT line, machine, measurement, value_int32 FROM oven_latest", "l2|o1|T|2");
    db.assertRows("SELECT device, temperature FROM p", "root.P.other|4");
    db.assertRows("SELECT k, at, v FROM readings", "a|1970-01-01 00:00:00.001+00|5");
    assertMentions(
        assertThrows(
                FatalException.class,
                () -> new TargetFixture(db.url(), s -> s.mapping("root.** as x")))
            .getMessage(),
        "--map 'db.t as readings'",
        "--lower-case",
        "cannot change");
  }

  @Test
  public void aReplayWhoseFirstRunFailedCanBeForgottenForAnotherMapping() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.mapping("root.** as wrong"))) {
      fixture.apply(script.tree("root.p.d", 1, "v", 1));
      fixture.store.forgetAttempts();
      fixture.store.commit();
    }
    new ReplayAdmin(db.url(), Map.of(), line -> {}).forget(null, "r", true);
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.mapping("root.** as good"))) {
      fixture.apply(script.tree("root.p.d", 1, "v", 1));
    }
    db.assertRows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", "good");
  }

  @Test
  public void aDeleteInOneDatabaseSparesTheOthersOfASharedTable() throws Exception {
    try (TargetFixture fixture =
        new TargetFixture(db.url(), s -> s.named("r", true).mapping("root.{site}.* as sites"))) {
      for (String site : List.of("root.a", "root.ab")) {
        fixture.backfill(
            TableId.tree(site), ScriptedStream.timeSeries(site + ".d", 1, 1, 1), 1, 1, null);
      }
      assertEquals(
          List.of(DeviceKey.device("root.a.d")),
          fixture.catalog.devices(fixture.owner, TableId.tree("root.a")));
      FeedItem.RangeEvent delete = (FeedItem.RangeEvent) script.delete("root.*.d.v", 0, 9);
      fixture.apply(
          new FeedItem.RangeEvent(
              delete.origin(), delete.kind(), "root.a", false, null, delete.points()));
    }
    db.assertRows("SELECT site, measurement FROM sites", "ab|v");
  }

  @Test
  public void aDeviceKeepsItsTableWhenItsTemplateIsGone() throws Exception {
    try (TargetFixture fixture =
        new TargetFixture(
            db.url(),
            s -> s.mapping("template * as {template}").templates = Map.of("root.p.a", "pump"))) {
      fixture.apply(script.tree("root.p.a", 1, "v", 1), script.tree("root.p.b", 1, "v", 2));
    }
    try (TargetFixture fixture =
        new TargetFixture(db.url(), s -> s.templates = Map.of("root.p.b", "fan"))) {
      fixture.apply(script.tree("root.p.a", 2, "v", 3), script.tree("root.p.b", 2, "v", 4));
    }
    db.assertRows("SELECT v FROM pump ORDER BY 1", "1", "3");
    db.assertRows("SELECT v FROM p ORDER BY 1", "2", "4");
  }

  @Test
  public void onlyTheReplaysOwnNewTablesGetATimeIndex() throws Exception {
    db.prepare("CREATE TABLE prepared (device text, time timestamptz)");
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.latest = true)) {
      fixture.apply(script.tree("root.a.d", 1, "v", 1), script.tree("root.prepared.d", 1, "v", 1));
    }
    for (String method : List.of("brin", "")) {
      try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.config.timeIndex = method)) {
        fixture.apply(script.table("t" + method, "k", 1, "v", 1));
      }
    }
    db.assertRows(
        "SELECT tablename, substring(indexdef, 'USING (.*?\\))') FROM pg_indexes"
            + " WHERE schemaname = 'public' AND indexdef NOT LIKE '%UNIQUE%' ORDER BY 1",
        "a|btree (\"time\")", "tbrin|brin (\"time\")");
  }

  @Test
  public void partitionsAreMadeAsRowsNeedThemAndFitBetweenTheOthers() throws Exception {
    try (TargetFixture fixture =
            new TargetFixture(db.url(), s -> s.withRejects().config.partitionMs = DAY);
        Connection analyst = db.connect()) {
      fixture.apply(
          script.tree("root.p.d", -1, "v", 1), script.tree("root.p.d", Long.MAX_VALUE, "v", 1));
      analyst.setAutoCommit(false);
      analyst.createStatement().execute("SELECT * FROM p");
      fixture.apply(
          script.insert(
              TableId.tree("root.p"), ScriptedStream.timeSeries("root.p.d", DAY - 100, 200, 2)));
      assertEquals(0, fixture.counters.retries.sum());
      analyst.commit();
      db.prepare("DROP TABLE p_19700101");
      fixture.apply(script.tree("root.p.d", 5, "v", 3.5));
    }
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.config.partitionMs = 7 * DAY)) {
      fixture.apply(script.tree("root.p.d", 3 * DAY, "v", 4));
    }
    db.assertRows(
        BOUNDS,
        "p_19691231|FROM (1969-12-31 00) TO (1970-01-01 00)",
        "p_19700101|FROM (1970-01-01 00) TO (1970-01-02 00)",
        "p_19700102|FROM (1970-01-02 00) TO (1970-01-03 00)",
        "p_19700103|FROM (1970-01-03 00) TO (1970-01-08 00)");
    db.assertRows(
        "SELECT tableoid::regclass, v, count(*) FROM p GROUP BY 1, 2 ORDER BY 2",
        "p_19691231|1|1",
        "p_19700102|2|100",
        "p_19700101|3.5|1",
        "p_19700103|4|1");
    assertEquals(1, db.count("_walfeed.rejects"));
  }

  @Test
  public void aPreparedTableOfNanosecondsGetsPartitionsThatCanBePublished() throws Exception {
    db.prepare(
        "CREATE TABLE t (k text, time bigint) PARTITION BY RANGE (time);"
            + " CREATE TABLE old PARTITION OF t FOR VALUES FROM (MINVALUE) TO (5)");
    db.execute("CREATE PUBLICATION everything FOR ALL TABLES");
    Consumer<TargetFixture.Setup> hourly =
        s -> {
          s.precision = TimeUnit.NANOSECONDS;
          s.config.partitionMs = HOUR;
        };
    try (TargetFixture fixture = new TargetFixture(db.url(), hourly)) {
      fixture.apply(
          script.table("t", "k", 4, "v", 1),
          script.table("t", "k", 6, "v", 2),
          script.table("t", "k", Long.MAX_VALUE, "v", 3));
    }
    db.assertRows(
        BOUNDS,
        "old|FROM (MINVALUE) TO (5)",
        "t_19700101_0000|FROM (5) TO (3600000000000)",
        "t_22620411_2300|FROM (9223369200000000000) TO (MAXVALUE)");
    db.prepare("UPDATE t SET v = 9");
    assertEquals(3, db.count("t WHERE v = 9"));
  }

  @Test
  public void anArchiveRecordsEachDeleteOnceAndStaysAnArchive() throws Exception {
    FeedItem[] work = {
      script.tree("root.p.d", 1, "v", 1),
      script.table("t", "a=1", 1, "v", 1),
      script.delete("root.p.d.v", 0, 5),
      script.deleteFrom("t", List.of(new TagMatch(0, "a", "1"), new TagMatch(1, null, null)), "v")
    };
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.config.keepDeleted = true)) {
      fixture.apply(work);
    }
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(work);
      fixture.apply(script.drop("db"));
    }
    db.assertRows("SELECT p.v, t.v FROM p, t", "1|1");
    db.assertRows(
        "SELECT source_database, source_table, paths, tags, columns, greatest(start_time, -9), least(end_time, 9)"
            + " FROM _walfeed.deletes ORDER BY deleted_at",
        "root.p||{root.p.d.v}|{}|{}|0|5",
        "db|t|{}|{\"a\": \"1\", \"#1\": null}|{v}|-9|9",
        "db|t|{}|{}|{}|-9|9");
    assertMentions(
        assertThrows(
                FatalException.class,
                () -> new TargetFixture(db.url(), s -> s.config.allowErase = true))
            .getMessage(),
        "is an archive");
  }
}
