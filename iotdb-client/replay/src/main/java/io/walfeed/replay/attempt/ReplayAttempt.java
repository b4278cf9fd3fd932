package io.walfeed.replay.attempt;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.TopicSelection;
import io.walfeed.replay.backfill.Backfiller;
import io.walfeed.replay.metadata.MetadataTables;
import io.walfeed.replay.model.Receipt;
import io.walfeed.replay.model.TableOptions;
import io.walfeed.replay.postgres.ConnectionLimits;
import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.schedule.Scheduler;
import io.walfeed.replay.schedule.WorkerPool;
import io.walfeed.replay.schema.TableRouter;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.source.BacklogPoller;
import io.walfeed.replay.source.IotdbConnector;
import io.walfeed.replay.source.IotdbGroup;
import io.walfeed.replay.source.MetadataPoller;
import io.walfeed.replay.source.SourceReader;
import io.walfeed.replay.source.SourceSchema;
import io.walfeed.replay.state.ReplayLocks;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.state.TargetState;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.ReplayContext;
import io.walfeed.replay.support.StallTracker;
import io.walfeed.replay.write.LatestValues;
import io.walfeed.replay.write.TransactionWriter;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Owns the connections and threads of one attempt, which runs from the stored state until the first
 * failure. The next attempt recovers as it would from a crash, so there is only one recovery path.
 */
public final class ReplayAttempt implements AutoCloseable {
  private static final long CHECKPOINT_MS = 100;

  private final ReplayContext context;
  private final IotdbConnector iotdb;
  private final PgConnector postgres;
  private final MetadataPoller metadata = new MetadataPoller();
  private final BacklogPoller backlog = new BacklogPoller();

  /** The owner's session, and then the workers'. */
  private final List<PgSession> sessions = new ArrayList<>();

  private @Nullable WorkerPool pool;
  private volatile @Nullable IotdbGroup group;
  private @Nullable Coordinator coordinator;
  private @Nullable SourceSchema templates;
  private @Nullable MetadataTables metadataTables;

  public ReplayAttempt(ReplayContext context, IotdbConnector iotdb, PgConnector postgres) {
    this.context = context;
    this.iotdb = iotdb;
    this.postgres = postgres;
  }

  /** Takes over the target's state and the source's group, and starts the threads. */
  public void open(AttemptStarter starter, boolean isRetry)
      throws SQLException, InterruptedException {
    ReplayConfig config = context.config();
    PgSession owner = postgres.connect();
    sessions.add(owner);
    IotdbGroup source = new IotdbGroup(config, iotdb, context.health());
    group = source;
    // This comes first, so that a wrong topic leaves no row in the target.
    TopicSelection selection = source.selection();
    StateStore store = ReplayLocks.takeOwnership(owner, config.name, starter.ownerPid);
    starter.ownerPid = owner.backendPid;
    TableOptions options = store.optionsFor(config);
    AttemptStarter.Start start = starter.start(source, store, isRetry);
    store.saveOptions(options);
    SourceSchema schema = new SourceSchema(config.source, source::nodes, selection);
    templates = schema;
    TargetCatalog catalog = loadCatalog(store, start.row(), schema::templateOf);
    if (selection.tableModel() && !selection.hasAttributes()) {
      starter.logOnce(attributeWarning(catalog));
    }
    List<Receipt> receipts = store.receipts();

    sessions.addAll(ConnectionLimits.connectWorkers(postgres, owner, config.workers, config.log));
    List<TransactionWriter> writers = new ArrayList<>();
    for (PgSession worker : sessions.subList(1, sessions.size())) {
      StateStore workerStore = ReplayLocks.registerWorker(worker, store, start.row().attempt());
      writers.add(
          new TransactionWriter(workerStore, catalog, options.rejects(), context.counters()));
    }
    Scheduler.Limits limits = Scheduler.Limits.of(config, writers.size());
    Scheduler scheduler = new Scheduler(limits, start.checkpoints(), receipts, catalog::ids);
    scheduler.setLastBackfillMs(start.row().lastBackfillMs());
    if (options.keepDeleted()) {
      scheduler.recordDeletes();
    }
    start.redeliveries().values().forEach(scheduler::expectRedeliveryFrom);
    Backfiller backfiller =
        new Backfiller(context, source, iotdb, selection, start.ttls(), catalog, store, writers);
    pool = new WorkerPool(scheduler, writers);
    coordinator = new Coordinator(context, start, pool, backfiller);
    if (!config.requestsOnly) {
      new SourceReader(source, selection, start.checkpoints(), start.group().missingNodes())
          .start(pool);
    }
    metadata.start(source, selection, start.ttls());
    backlog.start(source, context.counters());
    if (config.metadataIntervalMs > 0) {
      metadataTables =
          new MetadataTables(
              () -> new SourceSchema(config.source, source::nodes, selection),
              catalog,
              context::log);
      metadataTables.start(
          () -> connectWorker(store, start.row().attempt()), config.metadataIntervalMs);
    }
  }

  private PgSession connectWorker(StateStore owner, long attempt) throws SQLException {
    PgSession session = postgres.connect();
    try {
      return ReplayLocks.registerWorker(session, owner, attempt).session();
    } catch (SQLException | RuntimeException e) {
      session.close();
      throw e;
    }
  }

  /** The first time that latest values are asked for, it fills their tables. */
  private TargetCatalog loadCatalog(
      StateStore store, TargetState.ReplayRow row, TableRouter.Templates templateOf)
      throws SQLException {
    boolean latest = context.config().latest || row.latest();
    TargetCatalog catalog =
        new TargetCatalog(store, row.settings(), latest, templateOf, context::log);
    if (latest && !row.latest()) {
      for (TargetCatalog.Tables tables : catalog.all()) {
        requireNonNull(LatestValues.of(store.session(), tables)).rebuild();
      }
      store.enableLatest();
    }
    return catalog;
  }

  private static String attributeWarning(TargetCatalog catalog) {
    String stale = String.join(", ", catalog.attributeColumns());
    String kept = ". These keep their old values, and are null in new rows: " + stale;
    return "ATTRIBUTE columns are not replayed with the rows, because this IoTDB does not write them to its WAL."
        + " The tables named *_devices have their current values"
        + (stale.isEmpty() ? "" : kept);
  }

  /** Steps the coordinator on the calling thread, until the attempt ends. */
  public Coordinator.Outcome follow() throws SQLException, InterruptedException {
    Coordinator running = requireNonNull(coordinator);
    Coordinator.Outcome outcome;
    do {
      try (StallTracker.Call call = context.counters().stalls.begin("PostgreSQL")) {
        sessions.get(0).heartbeat();
      }
      outcome = running.step(CHECKPOINT_MS);
    } while (outcome == null);
    if (outcome == Coordinator.Outcome.CAUGHT_UP) {
      metadata.awaitFirstPoll();
      running.checkpoint();
      if (metadataTables != null) {
        metadataTables.finish(sessions.get(0));
      }
    }
    return outcome;
  }

  public Set<Integer> missingNodes() {
    IotdbGroup source = group;
    return source == null ? Set.of() : source.missingNodes();
  }

  @Override
  public void close() {
    metadata.close();
    backlog.close();
    Optional.ofNullable(metadataTables).ifPresent(MetadataTables::close);
    Optional.ofNullable(templates).ifPresent(SourceSchema::close);
    Optional.ofNullable(pool).ifPresent(WorkerPool::close);
    Optional.ofNullable(group).ifPresent(IotdbGroup::close);
    // The owner's session closes last, so that whoever gets its lock finds the group free.
    Collections.reverse(sessions);
    boolean idle = coordinator == null || coordinator.workersIdle;
    sessions.forEach(idle ? PgSession::closeGracefully : PgSession::close);
  }
}
