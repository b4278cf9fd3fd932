package io.walfeed.replay.write;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.it.replay.Database;
import io.walfeed.it.replay.PostgresProxy;
import io.walfeed.it.replay.SharedPostgres;
import io.walfeed.it.support.Await;
import io.walfeed.replay.ScriptedStream;
import io.walfeed.replay.TargetFixture;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.SqlStates;
import io.walfeed.replay.schedule.Scheduler;
import io.walfeed.replay.schedule.TargetTransaction;
import io.walfeed.replay.schedule.WorkerPool;
import io.walfeed.replay.support.FatalException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.Rule;
import org.junit.Test;

/** Orders of commit that real timing seldom brings, forced against a real PostgreSQL. */
public class ExactlyOnceIT {
  private static final TableId PLANT = TableId.tree("root.plant");

  @Rule public final Database db = new Database();
  private final ScriptedStream script = new ScriptedStream(1);

  private static Consumer<TargetFixture.Setup> batchesOf(int writes) {
    return setup -> setup.limits = new Scheduler.Limits(writes, 16 << 20, 512, 64 << 20, 16);
  }

  @Test
  public void aGapIsFilledAndItsReceiptsAreRemoved() throws Exception {
    db.audit();
    FeedItem[] work =
        IntStream.range(0, 12)
            .mapToObj(i -> script.tree("root.plant.d" + i % 3, i, "v", i))
            .toArray(FeedItem[]::new);
    try (TargetFixture fixture = new TargetFixture(db.url(), batchesOf(1))) {
      Stream.of(work).forEach(fixture.scheduler::admit);
      assertNotNull("the first write is taken, and never commits", fixture.scheduler.take());
      fixture.apply();
    }
    db.assertRows("SELECT DISTINCT device FROM plant ORDER BY 1", "root.plant.d1", "root.plant.d2");
    assertEquals(0, db.count("_walfeed.progress"));
    assertEquals(8, db.count("_walfeed.receipts"));

    try (TargetFixture fixture = new TargetFixture(db.url(), batchesOf(5))) {
      fixture.apply(work);
      assertEquals(4, fixture.counters.rows.sum());
      fixture.checkpoint();
    }
    assertEquals(12, db.count("plant"));
    db.assertNothingAppliedTwice();
    db.assertRows("SELECT position FROM _walfeed.progress", "{0,12,0}");
    assertEquals(0, db.count("_walfeed.receipts"));
  }

  @Test
  public void aPossibleRepeatAddsRowsAndReplacesNoValue() throws Exception {
    RegionStream takeover = new RegionStream(2, 1, 8);
    ChangeOrigin repeat =
        new ChangeOrigin(
            Position.of(takeover, 0, 0, 0), Position.of(takeover, 0, 1, 0), 9, takeover, true);
    try (TargetFixture fixture = new TargetFixture(db.url(), batchesOf(5))) {
      fixture.apply(script.tree("root.plant.d", 1, "v", 2));
      // Enough rows for COPY, and in one transaction with a newer write.
      fixture.apply(
          script.tree("root.plant.d", 2, "v", 3),
          new FeedItem.Write(repeat, PLANT, ScriptedStream.timeSeries("root.plant.d", 1, 200, 1)));
    }
    db.assertRows("SELECT v, count(*) FROM plant GROUP BY 1 ORDER BY 1", "1|198", "2|1", "3|1");
  }

  @Test
  public void manyWritesFinishThroughASmallWindow() throws Exception {
    db.audit();
    List<FeedItem> work =
        IntStream.range(0, 2048)
            .<FeedItem>mapToObj(i -> script.tree("root.t" + i % 16 + ".d", i, "v", i))
            .toList();
    try (TargetFixture fixture = new TargetFixture(db.url(), batchesOf(1))) {
      try (WorkerPool pool = new WorkerPool(fixture.scheduler, fixture.newWriters(8))) {
        pool.setPaused(false);
        assertEquals(work.size(), pool.admit(work, 0, Long.MAX_VALUE));
        assertTrue(pool.await(Scheduler::isIdle, Await.TIMEOUT.toMillis()));
      }
      fixture.checkpoint();
    }
    assertEquals(2048, db.count("audit.rows"));
    db.assertNothingAppliedTwice();
    db.assertRows("SELECT position FROM _walfeed.progress", "{0,2048,0}");
  }

  @Test
  public void independentTransactionsAreOpenAtTheSameTime() throws Exception {
    db.audit();
    List<FeedItem> work =
        Stream.of("root.a.d", "root.b.d", "root.c.d0", "root.c.d1", "root.c.d2")
            .<FeedItem>map(device -> script.tree(device, 1, "v", 1))
            .toList();
    try (TargetFixture fixture = new TargetFixture(db.url(), batchesOf(1));
        Database.Gate gate = db.gateAt(1)) {
      try (WorkerPool pool = new WorkerPool(fixture.scheduler, fixture.newWriters(work.size()))) {
        pool.setPaused(false);
        pool.admit(work, 0, Long.MAX_VALUE);
        gate.awaitTransactions(work.size());
        gate.close();
        assertTrue(pool.await(Scheduler::isIdle, Await.TIMEOUT.toMillis()));
      }
    }
    assertEquals(work.size(), db.count("audit.rows"));
  }

  @Test
  public void aCounterEndsAtItsNewestValueWhicheverCommitsFirst() throws Exception {
    ScriptedStream sameTime = new ScriptedStream(2);
    List<FeedItem> first = new ArrayList<>();
    List<FeedItem> second = new ArrayList<>();
    for (int i = 1; i <= 2000; i++) {
      (i <= 1000 ? first : second).add(script.tree("root.plant.d", i, "rising", i));
      (i <= 1000 ? first : second).add(sameTime.tree("root.plant.d", 0, "overwritten", i));
    }
    // The scheduler would never let the second overtake, so each has a scheduler of its own.
    for (List<FeedItem> writes : List.of(second, first)) {
      try (TargetFixture fixture = new TargetFixture(db.url(), s -> s.latest = true)) {
        Scheduler alone =
            new Scheduler(
                new Scheduler.Limits(2000, 1 << 30, 2000, 1 << 30, 64),
                Map.of(),
                List.of(),
                List::of);
        writes.forEach(alone::admit);
        TargetTransaction transaction = alone.take();
        assertEquals(2000, transaction.slices().size());
        fixture.writer.apply(transaction);
      }
      db.assertRows(
          "SELECT measurement, value_int32 FROM plant_latest ORDER BY 1",
          "overwritten|2000",
          "rising|2000");
    }
  }

  @Test
  public void aLargeTransactionSyncsAfterEachMegabyte() throws Exception {
    try (PostgresProxy proxy = new PostgresProxy(SharedPostgres.get().port());
        TargetFixture fixture = new TargetFixture(proxy.url(db.name()))) {
      fixture.apply(script.tree("root.plant.d", 0, "v", ""));
      // New rows go by COPY, and the same rows again by upsert.
      for (String letter : List.of("a", "b")) {
        proxy.bytesBetweenSyncs().clear();
        fixture.counters.commits.reset();
        fixture.apply(
            script.insert(
                PLANT, ScriptedStream.timeSeries("root.plant.d", 1, 5 << 10, letter.repeat(1024))));
        List<Long> sent = List.copyOf(proxy.bytesBetweenSyncs());
        assertEquals(1, fixture.counters.commits.sum());
        assertTrue("" + sent, sent.stream().filter(bytes -> bytes > 900_000).count() >= 5);
        assertTrue("" + sent, Collections.max(sent) <= 1 << 20);
        db.assertRows("SELECT count(*) FROM plant WHERE v LIKE '" + letter + "%'", "5120");
      }
    }
  }

  @Test
  public void aConnectionLostDuringCommitLosesAndRepeatsNothing() throws Exception {
    db.audit();
    try (PostgresProxy proxy = new PostgresProxy(SharedPostgres.get().port())) {
      for (PostgresProxy.Cut cut : PostgresProxy.Cut.values()) {
        FeedItem write = script.tree("root.plant.d", cut.ordinal(), "v", 1);
        try (TargetFixture fixture = new TargetFixture(proxy.url(db.name()))) {
          proxy.cutNextCommit(cut);
          assertTrue(
              SqlStates.isOutage(assertThrows(SQLException.class, () -> fixture.apply(write))));
        }
        try (TargetFixture fixture = new TargetFixture(db.url())) {
          fixture.apply(write);
          assertEquals(cut == PostgresProxy.Cut.BEFORE_COMMIT ? 1 : 0, fixture.counters.rows.sum());
        }
      }
    }
    assertEquals(2, db.count("plant"));
    db.assertNothingAppliedTwice();
  }

  @Test
  public void aDeadlockIsRetried() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(script.tree("root.plant.d", 1, "v", 1));
      db.prepare(
          """
          CREATE SEQUENCE attempts;
          CREATE FUNCTION clash() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('attempts') < 3 THEN RAISE deadlock_detected; END IF;
            RETURN NEW;
          END $$;
          CREATE TRIGGER clash BEFORE INSERT ON plant FOR EACH ROW EXECUTE FUNCTION clash();
          """);
      fixture.apply(script.tree("root.plant.d", 2, "v", 2));
      assertEquals(2, fixture.counters.retries.sum());
    }
    assertEquals(2, db.count("plant"));
  }

  @Test
  public void aSuccessorIsRefusedWhileTheOwnerLivesAndThenFencesItsWorkers() throws Exception {
    try (TargetFixture old = new TargetFixture(db.url())) {
      String refusal =
          assertThrows(FatalException.class, () -> new TargetFixture(db.url())).getMessage();
      assertTrue(refusal, refusal.contains("another replay named r is running"));
      old.owner.close();
      try (TargetFixture successor = new TargetFixture(db.url())) {
        assertThrows(SQLException.class, () -> old.apply(script.tree("root.plant.d", 1, "v", 1)));
        assertThrows(FatalException.class, () -> old.newWriters(1));
        successor.apply(script.tree("root.plant.d", 2, "v", 2));
      }
    }
    db.assertRows("SELECT v FROM plant", "2");
  }

  @Test
  public void sessionsAreDurableAndCannotIdleInATransaction() throws Exception {
    db.execute("ALTER DATABASE " + db.name() + " SET synchronous_commit = off");
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      String sql =
          "SELECT current_setting('synchronous_commit') || ' '"
              + " || current_setting('idle_in_transaction_session_timeout')";
      assertEquals(List.of("on 2min"), fixture.connect().query(sql, row -> row.getString(1)));
    }
  }

  @Test
  public void anOrdinaryUserCanReplayIntoADatabaseThatIsPublished() throws Exception {
    db.execute("CREATE PUBLICATION everything FOR ALL TABLES");
    for (int run = 0; run < 2; run++) {
      try (TargetFixture fixture = new TargetFixture(db.url())) {
        fixture.apply(script.tree("root.plant.d", 1, "v", run));
        fixture.checkpoint();
      }
    }
    db.assertRows(
        "SELECT v, tableowner FROM plant, pg_tables WHERE tablename = 'plant'", "1|replay");
  }

  @Test
  public void aLaterLayoutIsRefused() throws Exception {
    new TargetFixture(db.url()).close();
    db.execute("UPDATE _walfeed.layout SET version = 4");
    String refusal =
        assertThrows(FatalException.class, () -> new TargetFixture(db.url())).getMessage();
    assertTrue(refusal, refusal.contains("layout version 4"));
  }
}
