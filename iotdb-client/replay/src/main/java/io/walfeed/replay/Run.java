package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The connections and threads of one attempt, from the durable state until the first failure.
 * Whatever goes wrong, the next attempt recovers as it would from a crash, so there is one path to
 * get right. {@link Startup} and {@link Coordinator} make its decisions.
 */
final class Run implements AutoCloseable {
  private static final long CHECKPOINT_MS = 100;

  private final Coordinator.Shared shared;
  private final ReplayOptions options;
  private final IotdbSessions sessions;
  private final List<Link> links = new ArrayList<>();
  private @Nullable Pipeline pipeline;
  private @Nullable SourceWatcher watcher;
  private volatile @Nullable Feed feed;
  private volatile @Nullable Coordinator coordinator;
  private int ownerPid;

  Run(Coordinator.Shared shared, IotdbSessions sessions) {
    this.shared = shared;
    this.sessions = sessions;
    options = shared.options();
  }

  /**
   * Takes over the target's progress and the source's group, and starts the threads.
   *
   * @param abandonedPid the owner's backend in this process's previous run, or 0
   * @param again the source may not yet have noticed that the previous run has gone
   */
  void open(Startup startup, int abandonedPid, boolean again)
      throws SQLException, InterruptedException {
    Link link = options.target.connect();
    links.add(link);
    Feed source = new Feed(options, sessions, shared.health());
    feed = source;
    // A wrong topic must not leave a row in the target.
    Selection selection = source.selection();
    Store store = Store.claim(link, options.name, abandonedPid);
    ownerPid = link.backendPid();
    StoredState target = new StoredState(link, store);
    Startup.Start start = startup.start(source, target, again);

    Catalog catalog = loadCatalog(link, store, start.history());
    if (selection.tableModel && !selection.hasAttributes) {
      startup.sayOnce(AttributeNotice.of(catalog));
    }
    List<Receipt> receipts = store.receipts(link);
    TtlHistory ttls = new TtlHistory(target.ttls());
    List<Applier> appliers = new ArrayList<>();
    List<Link> workers = Poolers.connectWorkers(options.target, link, options.workers, options.log);
    links.addAll(workers);
    for (Link worker : workers) {
      store.enlist(worker, start.history().run());
      appliers.add(new Applier(worker, store, catalog, options.rejects, shared.counters()));
    }
    Scheduler scheduler =
        new Scheduler(options.limits(appliers.size()), start.marks(), receipts, catalog::ids);
    scheduler.copiedUntil(start.history().copiedUntilMs());
    start.repeats().forEach(scheduler::checkFrom);
    Copier copier = new Copier(shared, source, sessions, selection, ttls, catalog, link, appliers);
    pipeline = new Pipeline(scheduler, appliers);
    coordinator = new Coordinator(shared, source, target, start, pipeline, copier, ttls);
    source.startReading(pipeline, Map.copyOf(start.marks()), start.uncheckedNodes());
    // Its queries are not work that anyone waits for.
    IotdbSessions unwatched = new IotdbSessions(options.source, new Counters().waits);
    watcher = new SourceWatcher(source, unwatched, selection, ttls, options.log);
    watcher.start();
  }

  private Catalog loadCatalog(Link link, Store store, Store.History history) throws SQLException {
    Catalog catalog =
        Catalog.load(link, store, history.identity(), options.latest || history.latest());
    if (options.latest && !history.latest()) {
      for (TableId id : catalog.ids()) {
        Catalog.Mapped tables = requireNonNull(catalog.find(id));
        new Latest(link, tables.history(), requireNonNull(tables.latest())).rebuild();
      }
      store.keepLatest(link);
    }
    return catalog;
  }

  Coordinator.Outcome follow() throws SQLException, InterruptedException {
    Coordinator following = requireNonNull(coordinator);
    Link owner = links.get(0);
    Coordinator.Outcome outcome;
    do {
      try (Waits.Wait wait = shared.counters().waits.begin("PostgreSQL")) {
        owner.heartbeat();
      }
      outcome = following.step(CHECKPOINT_MS);
    } while (outcome == null);
    if (outcome == Coordinator.Outcome.CAUGHT_UP) {
      requireNonNull(watcher).awaitFirstRound();
      following.checkpoint();
    }
    return outcome;
  }

  int ownerPid() {
    return ownerPid;
  }

  boolean hasAdvanced() {
    Coordinator following = coordinator;
    return following != null && following.hasAdvanced();
  }

  boolean isCopying() {
    Coordinator following = coordinator;
    return following != null && following.isCopying();
  }

  Set<Integer> missingNodes() {
    Feed source = feed;
    return source == null ? Set.of() : source.missingNodes();
  }

  @Override
  public void close() {
    if (watcher != null) {
      watcher.close();
    }
    if (pipeline != null) {
      pipeline.close();
    }
    // The owner's goes last, so that a successor finds the group free.
    Feed source = feed;
    if (source != null) {
      source.close();
    }
    Coordinator following = coordinator;
    Collections.reverse(links);
    links.forEach(following == null || following.areWorkersIdle() ? Link::closeIdle : Link::close);
  }
}
