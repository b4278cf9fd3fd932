package io.walfeed.replay;

import static org.junit.Assert.assertThrows;

import io.walfeed.client.Source;
import io.walfeed.it.support.Errors;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.ConnectionSettings;
import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgTimeouts;
import io.walfeed.replay.schedule.Scheduler;
import io.walfeed.replay.schedule.TargetTransaction;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.state.ReplayLocks;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.ReplayCounters;
import io.walfeed.replay.write.EraseCounts;
import io.walfeed.replay.write.ErasePolicy;
import io.walfeed.replay.write.TransactionWriter;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * One attempt of a replay against a real PostgreSQL, with no source and no threads: tests step it.
 */
public final class TargetFixture implements AutoCloseable {
  static final Scheduler.Limits USUAL = new Scheduler.Limits(1024, 16 << 20, 8192, 64 << 20, 16);

  /** What a test may vary. */
  public static final class Setup {
    public Scheduler.Limits limits = USUAL;
    public TimeUnit precision = TimeUnit.MILLISECONDS;
    public String name = "r";
    public final ReplayConfig config =
        new ReplayConfig(Source.of("localhost", "root", ""), "t", line -> {});
    public Map<String, String> templates = Map.of();
    public boolean narrow;
    public boolean latest;
    public boolean rejects;
    public PgTimeouts timeouts = PgTimeouts.DEFAULTS;

    public Setup named(String replay, boolean narrowLayout) {
      name = replay;
      narrow = narrowLayout;
      return this;
    }

    public Setup mapping(String... rules) {
      config.maps.addAll(List.of(rules));
      return this;
    }

    public Setup withLatest() {
      latest = true;
      return this;
    }

    public Setup withRejects() {
      rejects = true;
      return this;
    }
  }

  public final ReplayCounters counters = new ReplayCounters(line -> {});
  public final List<String> log = new CopyOnWriteArrayList<>();
  public final PgConnector target;
  public final Scheduler scheduler;
  public final TargetCatalog catalog;
  public final StateStore store;
  public final PgSession owner;
  public final PgSession worker;
  public final TransactionWriter writer;

  private final Setup setup = new Setup();
  private final List<PgSession> sessions = new ArrayList<>();
  private final long run;

  public TargetFixture(String url) throws SQLException {
    this(url, usual -> {});
  }

  public TargetFixture(String url, Consumer<Setup> changes) throws SQLException {
    changes.accept(setup);
    target = new PgConnector(new ConnectionSettings(url, Map.of()), setup.timeouts, log::add);
    owner = connect();
    try {
      store = ReplayLocks.takeOwnership(owner, setup.name, 0);
      FixedSettings settings =
          new FixedSettings("cluster", "t", 1, setup.precision, "public", setup.narrow);
      run = store.beginAttempt(settings).attempt();
      store.saveOptions(store.optionsFor(setup.config));
      catalog =
          new TargetCatalog(
              store,
              settings,
              setup.latest,
              (database, device) -> setup.templates.getOrDefault(device, ""),
              log::add);
      scheduler =
          new Scheduler(
              setup.limits, store.applied().checkpoints(), store.receipts(), catalog::ids);
      if (catalog.options.keepDeleted()) {
        scheduler.recordDeletes();
      }
      owner.commit();
      worker = connect();
      writer = newWriter(worker);
    } catch (SQLException | RuntimeException e) {
      close();
      throw e;
    }
  }

  public static PgConnector connector(
      String url, Map<String, String> environment, PgTimeouts timeouts) {
    return new PgConnector(new ConnectionSettings(url, environment), timeouts, line -> {});
  }

  public PgSession connect() throws SQLException {
    PgSession session = target.connect();
    sessions.add(session);
    return session;
  }

  public List<TransactionWriter> newWriters(int count) throws SQLException {
    List<TransactionWriter> writers = new ArrayList<>();
    while (writers.size() < count) {
      writers.add(newWriter(connect()));
    }
    return writers;
  }

  /** Applies the rows as all that a backfill has read of their device between the two times. */
  public EraseCounts backfill(
      TableId table, SourceRows rows, long start, long end, ErasePolicy policy) throws Exception {
    UUID hash = new UUID(0, 0);
    return writer.apply(
        List.of(
            new TransactionWriter.Chunk(
                table, rows.devices()[0], start, end, rows, policy, hash, List.of())));
  }

  public TransactionWriter newWriter(PgSession session) throws SQLException {
    return new TransactionWriter(
        ReplayLocks.registerWorker(session, store, run), catalog, setup.rejects, counters);
  }

  /** Admits the work, and applies all that is waiting. */
  public void apply(FeedItem... work) throws Exception {
    Stream.of(work).forEach(scheduler::admit);
    for (TargetTransaction transaction = scheduler.take();
        transaction != null;
        transaction = scheduler.take()) {
      writer.apply(transaction);
      scheduler.finish(transaction);
    }
  }

  /** Applies the work on another thread. */
  public Future<?> applyLater(FeedItem... work) {
    FutureTask<?> task =
        new FutureTask<>(
            () -> {
              apply(work);
              return true;
            });
    Thread thread = new Thread(task, "fixture");
    thread.setDaemon(true);
    thread.start();
    return task;
  }

  public void assertStops(FeedItem work, String... parts) {
    Errors.assertMentions(
        assertThrows(FatalException.class, () -> apply(work)).getMessage(), parts);
  }

  public void checkpoint() throws SQLException {
    for (Checkpoint checkpoint : scheduler.checkpoints().values()) {
      store.saveCheckpoint(checkpoint);
    }
    owner.commit();
  }

  /** As abrupt as a crash. */
  @Override
  public void close() {
    sessions.forEach(PgSession::close);
  }
}
