package io.walfeed.replay.schema;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.walfeed.it.replay.Database;
import io.walfeed.replay.ScriptedStream;
import io.walfeed.replay.TargetFixture;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.postgres.SqlStates;
import io.walfeed.replay.support.FatalException;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;
import org.junit.rules.Timeout;

/** Tables, publications and grants that an administrator has set up. */
public class PreparedTablesIT {
  @Rule public final Database db = new Database();
  @Rule public final Timeout timeout = Timeout.seconds(300);

  private final ScriptedStream script = new ScriptedStream(1);

  @Test
  public void aTableMayHaveAPrimaryKeyOfItsOwn() throws Exception {
    db.prepare(
        """
        CREATE TABLE p (id bigserial PRIMARY KEY, device text, time timestamptz);
        CREATE TABLE t (id bigint GENERATED ALWAYS AS IDENTITY, time timestamptz, PRIMARY KEY (id, time))
          PARTITION BY RANGE (time);
        CREATE TABLE part PARTITION OF t DEFAULT
        """);
    for (int run = 0; run < 2; run++) {
      try (TargetFixture fixture = new TargetFixture(db.url())) {
        fixture.apply(
            script.tree("root.p.d", 1, "v", run, "id", 77L),
            script.table("t", "id=x k", 1, "v", run));
      }
    }
    db.assertRows("SELECT id, v FROM p", "1|1");
    db.assertRows("SELECT id, k, v FROM t", "1|null|1");
    List<String> renamed =
        db.rows(
            "SELECT target_column FROM _walfeed.columns WHERE source_column = 'id' ORDER BY role");
    db.assertRows("SELECT p.%s, t.%s FROM p, t".formatted(renamed.toArray()), "77|x");
  }

  @Test
  public void aPartOfARowJoinsTheRowThatMeetsTheConstraints() throws Exception {
    List<String> definitions =
        List.of(
            "a integer NOT NULL",
            "a integer CHECK (a IS NOT NULL)",
            "a integer, twice integer NOT NULL GENERATED ALWAYS AS (2 * a) STORED",
            "a integer NOT NULL DEFAULT -1");
    for (int i = 0; i < definitions.size(); i++) {
      String table = "t" + i;
      db.prepare("CREATE TABLE " + table + " (time timestamptz, " + definitions.get(i) + ")");
      try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.rejects = true)) {
        for (String column : List.of("a", "b")) {
          fixture.apply(
              IntStream.range(0, 200)
                  .mapToObj(t -> script.table(table, t % 2 == 0 ? "k" : "k=x", t / 2, column, t))
                  .toArray(FeedItem[]::new));
        }
        assertEquals(0, fixture.counters.rejectedRows.sum());
        fixture.apply(script.table(table, "k", 500, "b", 5), script.table(table, "k", 501, "a", 6));
        assertEquals(i < 3 ? 1 : 0, fixture.counters.rejectedRows.sum());
      }
      assertEquals(200, db.count(table + " WHERE a = b"));
    }
    db.assertRows("SELECT a, b FROM t3 WHERE a IS DISTINCT FROM b ORDER BY 1", "-1|5", "6|null");
  }

  private void overwriteAndDelete(TargetFixture fixture) throws Exception {
    for (int value = 1; value <= 2; value++) {
      fixture.apply(
          script.table("t", "k", 1, "v", value, "w", value),
          script.table("parted", "k=a", 1, "v", value),
          script.tree("root.p.d", 1, "v", value));
    }
    fixture.apply(script.deleteFrom("t", List.of(), "w"), script.delete("root.p.d.v", 0, 9));
    fixture.checkpoint();
    db.assertRows("SELECT k, v, w FROM t", "null|2|null");
    db.assertRows("SELECT measurement, value_int32 FROM t_latest", "v|2");
    db.assertRows("SELECT v FROM parted", "2");
    assertEquals(0, db.count("p"));
  }

  private void preparePartitions() throws SQLException {
    db.prepare(
        "CREATE TABLE parted (time timestamptz) PARTITION BY RANGE (time);"
            + " CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO ('2000-01-01')");
  }

  @Test
  public void everyTableCanBePublished() throws Exception {
    db.execute("CREATE PUBLICATION everything FOR ALL TABLES");
    preparePartitions();
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.latest = true)) {
      overwriteAndDelete(fixture);
      // PostgreSQL refuses these even on an empty table, if it has no replica identity.
      for (String table :
          db.rows("SELECT format('%I.%I', schemaname, tablename) FROM pg_publication_tables")) {
        db.execute("DELETE FROM " + table + " WHERE false");
      }
      db.prepare("CREATE TABLE late PARTITION OF parted DEFAULT");
      fixture.apply(script.table("parted", "k=a", 2_000_000_000_000L, "v", 3));
    }
    db.assertRows("SELECT v FROM late", "3");
  }

  @Test
  public void tablesFromBeforeReplicaIdentitiesGetOneWhenTheyArePublished() throws Exception {
    preparePartitions();
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.latest = true)) {
      overwriteAndDelete(fixture);
    }
    for (String table : List.of("t", "t_latest", "parted", "early")) {
      db.execute("ALTER TABLE " + table + " REPLICA IDENTITY DEFAULT");
    }
    db.execute("ALTER TABLE _walfeed.rejects DROP COLUMN id");
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.latest = true)) {
      db.execute("CREATE PUBLICATION everything FOR ALL TABLES");
      overwriteAndDelete(fixture);
    }
    db.execute("DELETE FROM _walfeed.rejects");
  }

  /** The grants that the failure names are made, one failure after another. Returns them. */
  private String grantUntil(ThrowingRunnable works) throws Throwable {
    StringBuilder granted = new StringBuilder();
    while (true) {
      try {
        works.run();
        return granted.toString().replace(db.name(), "DB");
      } catch (SQLException e) {
        assertMentions(SqlStates.describe(e), "It needs: ");
        String grants = SqlStates.describe(e).replaceAll(".*It needs: ", "");
        db.execute(grants);
        granted.append(grants).append('\n');
      }
    }
  }

  private void replayOneRow(String table) throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(script.table(table, "k", 1, "v", 1));
    }
  }

  @Test
  public void aRefusalNamesTheGrantThatMendsIt() throws Throwable {
    db.execute(
        "REVOKE ALL ON DATABASE "
            + db.name()
            + " FROM replay; REVOKE ALL ON SCHEMA public FROM replay");
    assertEquals(
        """
        GRANT CONNECT ON DATABASE DB TO replay
        GRANT CREATE ON DATABASE DB TO replay
        GRANT USAGE ON SCHEMA public TO replay
        GRANT CREATE ON SCHEMA public TO replay
        """,
        grantUntil(() -> replayOneRow("t")));

    db.execute(
        "CREATE SEQUENCE numbers; CREATE TABLE u (n bigint DEFAULT nextval('numbers'), time timestamptz)");
    assertEquals(
        "ALTER TABLE public.u OWNER TO replay\nGRANT USAGE ON SEQUENCE numbers TO replay\n",
        grantUntil(() -> replayOneRow("u")));

    db.execute("REVOKE INSERT ON t, _walfeed.receipts FROM replay");
    assertEquals(
        "GRANT INSERT ON public.t TO replay\nGRANT INSERT ON _walfeed.receipts TO replay\n",
        grantUntil(() -> replayOneRow("t")));
  }

  @Test
  public void aReaderThatRowSecurityWouldDeceiveIsRefused() throws Exception {
    replayOneRow("t");
    db.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
    assertMentions(
        assertThrows(FatalException.class, () -> new TargetFixture(db.url())).getMessage(),
        "row-level security");
  }
}
