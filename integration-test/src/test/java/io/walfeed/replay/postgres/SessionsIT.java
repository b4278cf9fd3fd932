package io.walfeed.replay.postgres;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.common.DataType;
import io.walfeed.it.replay.Database;
import io.walfeed.it.replay.Freeze;
import io.walfeed.it.replay.PostgresProxy;
import io.walfeed.it.replay.SharedPostgres;
import io.walfeed.it.support.Await;
import io.walfeed.postgres.PgBouncer;
import io.walfeed.postgres.PostgresCluster;
import io.walfeed.replay.ScriptedStream;
import io.walfeed.replay.TargetFixture;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.schedule.TargetTransaction;
import io.walfeed.replay.state.ReplayLocks;
import io.walfeed.replay.support.RetryableException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** Settings, locks, frozen backends and poolers: nothing changes a result or waits for ever. */
public class SessionsIT {
  private static final PgTimeouts SHORT =
      new PgTimeouts(
          Duration.ofMillis(100),
          Duration.ofSeconds(10),
          Duration.ofSeconds(1),
          Duration.ofHours(1));

  @Rule public final Database db = new Database();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  @Rule public final Timeout timeout = Timeout.seconds(300);

  private final ScriptedStream script = new ScriptedStream(1);

  private static final String HOSTILE_SETTINGS =
      """
      statement_timeout=1ms lock_timeout=1ms idle_session_timeout=500ms \
      idle_in_transaction_session_timeout=500ms default_transaction_isolation=serializable \
      default_transaction_read_only=on default_transaction_deferrable=on exit_on_error=on \
      DateStyle=German TimeZone=Pacific/Apia extra_float_digits=-10 bytea_output=escape \
      row_security=off standard_conforming_strings=off array_nulls=off transform_null_equals=on \
      quote_all_identifiers=on work_mem=64kB client_encoding=LATIN1 search_path=public,pg_catalog""";

  @Test
  public void noSettingOfTheDatabaseChangesAResult() throws Exception {
    prepareTraps();
    for (String setting : HOSTILE_SETTINGS.split(" ")) {
      String[] sides = setting.split("=");
      String value = "search_path".equals(sides[0]) ? sides[1] : "'" + sides[1] + "'";
      db.execute(
          "ALTER ROLE replay IN DATABASE %s SET %s = %s".formatted(db.name(), sides[0], value));
    }
    assertExact(db.url());
  }

  @Test
  public void noParameterOfTheUrlChangesAResult() throws Exception {
    prepareTraps();
    assertExact(
        db.url()
            + "?binaryTransfer=false&preferQueryMode=simple&readOnly=true&autosave=always"
            + "&maxResultBuffer=10&prepareThreshold=0&options=-c%20"
            + HOSTILE_SETTINGS.replace(" ", "%20-c%20").replace("=", "%3D"));
  }

  @Test
  public void aTimeoutThatEndsASessionAtOnceIsTurnedOffAtTheLogin() throws Exception {
    db.execute("ALTER ROLE replay IN DATABASE " + db.name() + " SET idle_session_timeout = 1");
    try (PostgresProxy proxy = new PostgresProxy(SharedPostgres.get().port())) {
      proxy.delayFirstStatements(Duration.ofMillis(200));
      try (PgSession session =
          TargetFixture.connector(proxy.url(db.name()), Map.of(), PgTimeouts.DEFAULTS).connect()) {
        assertEquals(1, session.queryLong("SELECT 1"));
      }
    }
  }

  @Test
  public void theHeartbeatFindsAFrozenBackendThatHasNoWork() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.timeouts = SHORT);
        Freeze freeze = new Freeze(fixture.owner.backendPid)) {
      Await.Action idle =
          () ->
              Await.until(
                  "it fails",
                  () -> {
                    fixture.owner.heartbeat();
                    return false;
                  });
      assertMentions(
          assertThrows(SQLException.class, idle::run).getMessage(),
          "timed out",
          "backend " + freeze.pid());
    }
  }

  @Test
  public void aStatementSentWithTheCommitSharesItsTransaction() throws Exception {
    db.prepare("CREATE TABLE n (v integer CHECK (v > 0))");
    String insert = "INSERT INTO n VALUES (?)";
    try (PgSession session =
        TargetFixture.connector(db.url(), Map.of(), PgTimeouts.DEFAULTS).connect()) {
      session.updateAtCommit(insert, 1);
      session.rollBack();
      session.update(insert, 2);
      session.updateAtCommit(insert, -3);
      session.rollBackAfter(assertThrows(SQLException.class, session::commit));
      session.updateAtCommit(insert, 4);
      session.updateAtCommit(insert, 5);
      session.commit();
      session.commit();
    }
    db.assertRows("SELECT v FROM n ORDER BY 1", "4", "5");
  }

  private void prepareTraps() throws SQLException {
    db.prepare(
        """
        CREATE DOMAIN public.text AS varchar(1); CREATE TABLE public.pg_namespace ();
        CREATE TABLE p (device pg_catalog.text, time timestamptz);
        ALTER TABLE p ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY everything ON p USING (true);
        CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql
          AS $$ BEGIN PERFORM pg_sleep(0.05); RETURN NULL; END $$;
        CREATE TRIGGER slow AFTER DELETE ON p EXECUTE FUNCTION slow()
        """);
  }

  private void assertExact(String url) throws Exception {
    try (TargetFixture fixture = new TargetFixture(url, s -> s.rejects = true)) {
      fixture.apply(
          script.tree("root.p.`a\\b`", 1, "d", 0.1 + 0.2, "x", new byte[] {0, '\\'}, "s", "€\\"),
          script.tree("root.p.`a\\b`", 1, "day", new ScriptedStream.Typed(DataType.DATE, 20111230)),
          script.tree("root.p.`a\\b`", 2, "s", "zero \0"),
          script.tree("root.p.`a\\b`", 3, "d", 1.0),
          script.delete("root.p.*.d", 3, 3));
      fixture.checkpoint();
      assertEquals(1, fixture.counters.rejectedRows.sum());
      assertEquals(0, fixture.counters.retries.sum());
      // The owner idles past its timeout, and the worker does so in a transaction.
      fixture.worker.execute("SELECT 1");
      String idle =
          "pg_stat_activity WHERE state_change < now() - interval '0.6 s' AND pid IN (%d, %d)"
              .formatted(fixture.owner.backendPid, fixture.worker.backendPid);
      Await.until("both are idle for too long", () -> db.count(idle) == 2);
      fixture.worker.commit();
      assertEquals(
          List.of("0.30000000000000004 \\x005c €\\ 20111230 1970-01-01 00:00:00.001+00"),
          fixture.owner.query(
              "SELECT concat_ws(' ', d, x, s, to_char(day, 'YYYYMMDD'), time) FROM public.p",
              row -> row.getString(1)));
    }
  }

  @Test
  public void aFrozenBackendTimesOutAsAnOutageAndNothingIsLost() throws Exception {
    db.audit();
    FeedItem write = script.tree("root.p.d", 1, "v", 1);
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.timeouts = SHORT);
        Freeze freeze = new Freeze(fixture.worker.backendPid)) {
      SQLException failure = assertThrows(SQLException.class, () -> fixture.apply(write));
      assertTrue(SqlStates.isOutage(failure));
      assertMentions(SqlStates.describe(failure), "timed out", "backend " + freeze.pid());
      assertMentions("" + fixture.log, "backend " + freeze.pid() + " does not answer");
    }
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(write);
    }
    db.assertNothingAppliedTwice();
  }

  @Test
  public void aFrozenOwnerIsWaitedForAndNotTakenForARival() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url());
        Freeze freeze = new Freeze(fixture.owner.backendPid)) {
      PgSession next = fixture.connect();
      assertMentions(
          assertThrows(
                  RetryableException.class,
                  () -> ReplayLocks.takeOwnership(next, "r", freeze.pid()))
              .getMessage(),
          "backend " + freeze.pid());
    }
  }

  @Test
  public void aReadGoesOnThroughANewConnection() throws Exception {
    try (RetryingReader reader =
            new RetryingReader(TargetFixture.connector(db.url(), Map.of(), SHORT));
        Freeze freeze = new Freeze(reader.read(session -> session.backendPid))) {
      long pid = reader.read(session -> session.queryLong("SELECT pg_backend_pid()"));
      assertNotEquals(freeze.pid(), pid);
    }
  }

  @Test
  public void aStatementThatIsMerelyLongIsReportedAndLeftAlone() throws Exception {
    try (TargetFixture fixture =
        new TargetFixture(db.url() + "?socketTimeout=1&queryTimeout=1", s -> s.timeouts = SHORT)) {
      assertEquals(1, fixture.worker.queryLong("SELECT 1 FROM pg_sleep(3)"));
      assertMentions("" + fixture.log, "has not finished its statement");
    }
  }

  @Test
  public void aWaitForALockNamesItsHolder() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.timeouts = SHORT)) {
      fixture.apply(script.tree("root.p.d", 1, "v", 1));
      PgSession holder = fixture.connect();
      holder.execute("LOCK p");
      Future<?> write = fixture.applyLater(script.tree("root.p.d", 2, "v", 2));
      String cause = "a lock that backend " + holder.backendPid + " holds";
      Await.until(
          "it is reported",
          () -> fixture.log.toString().contains(cause) && fixture.target.isStalled());
      holder.commit();
      write.get();
      Await.until("it is over", () -> !fixture.target.isStalled());
    }
    assertEquals(2, db.count("p"));
  }

  @Test
  public void aNewColumnWaitsForALongReadWithoutHoldingUpOtherReaders() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url());
        Connection reader = db.connect();
        Statement longRead = reader.createStatement()) {
      fixture.apply(script.tree("root.p.d", 1, "v", 1));
      longRead.execute("SET application_name = report; BEGIN; SELECT FROM p");
      FeedItem.Write wider = script.tree("root.p.d", 2, "w", 2);
      SQLException failure =
          assertThrows(
              SQLException.class,
              () ->
                  fixture.catalog.ensureColumns(
                      fixture.owner, wider.table(), List.of(wider.rows())));
      assertMentions(
          SqlStates.describe(failure), "ALTER TABLE", "(" + PostgresCluster.USER + ", report)");

      Future<?> write = fixture.applyLater(wider);
      Await.until(
          "others read meanwhile", () -> db.count("p") == 1 && fixture.counters.retries.sum() > 1);
      assertFalse(write.isDone());
      longRead.execute("COMMIT");
      write.get();
    }
    db.assertRows("SELECT v, w FROM p ORDER BY time", "1|null", "null|2");
  }

  private PgBouncer pooler(String... settings) throws Exception {
    return new PgBouncer(SharedPostgres.get(), folder.getRoot().toPath(), settings);
  }

  @Test
  public void aSmallPoolOrAConnectionLimitMeansFewerWorkers() throws Exception {
    try (PgBouncer pooler = pooler("pool_mode = session", "default_pool_size = 5")) {
      assertFewerWorkers(pooler.url(db.name()));
    }
    Await.until(
        "the pool has gone",
        () -> db.count("pg_stat_activity WHERE datname = current_database()") == 1);
    // The test's own connection counts too.
    db.execute("ALTER DATABASE " + db.name() + " CONNECTION LIMIT 6");
    assertFewerWorkers(db.url());
    assertEquals(4, db.count("p"));
  }

  /** Of five connections the fixture has two, and one stays free. */
  private void assertFewerWorkers(String url) throws Exception {
    try (TargetFixture fixture = new TargetFixture(url)) {
      assertEquals(fixture.owner.queryLong("SELECT pg_backend_pid()"), fixture.owner.backendPid);
      List<PgSession> workers =
          ConnectionLimits.connectWorkers(fixture.target, fixture.owner, 8, fixture.log::add);
      assertEquals(List.of("PostgreSQL has room for 2 of 8 workers"), fixture.log);
      for (PgSession worker : workers) {
        fixture.scheduler.admit(script.tree("root.p.d" + worker.backendPid, 1, "v", 1));
        TargetTransaction transaction = fixture.scheduler.take();
        fixture.newWriter(worker).apply(transaction);
        fixture.scheduler.finish(transaction);
        worker.closeGracefully();
      }
    }
  }

  @Test
  public void aPoolerInTransactionModeIsRefusedBeforeAnyLockIsTaken() throws Exception {
    try (PgBouncer pooler = pooler("pool_mode = transaction")) {
      SQLException refusal =
          assertThrows(SQLException.class, () -> new TargetFixture(pooler.url(db.name())));
      assertMentions(refusal.getMessage(), "must be in session mode");
      assertFalse(SqlStates.isOutage(refusal));
      assertEquals(0, db.count("_walfeed.replays"));
    }
  }
}
