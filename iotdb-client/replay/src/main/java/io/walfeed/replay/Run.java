package io.walfeed.replay;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.walfeed.client.TopicInfo;
import io.walfeed.protocol.StreamId;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The coordinator of one attempt, from the durable state until the first failure. Whatever goes
 * wrong, the next attempt recovers as it would from a crash, so there is one path to get right.
 */
final class Run implements AutoCloseable {
  private static final long CHECKPOINT_MS = 100;
  private static final long STOP_WAIT_MS = 10_000;
  private static final long GOAL_REFRESH_MS = 2_000;
  private static final long MISSING_NODE_WAIT_MS = 30_000;

  /** Connections that the server keeps for its other clients. */
  private static final int SPARE_CONNECTIONS = 3;

  private final ReplayOptions options;
  private final Counters counters;
  private final Goal goal;
  private final BooleanSupplier stopped;
  private final List<Link> links = new ArrayList<>();
  private @Nullable Feed feed;
  private @Nullable Following following;
  private int ownerPid;
  private boolean advanced;
  private boolean linksIdle = true;
  private volatile boolean copying;
  private volatile Set<Integer> missingNodes = Set.of();

  Run(ReplayOptions options, Counters counters, Goal goal, BooleanSupplier stopped) {
    this.options = options;
    this.counters = counters;
    this.goal = goal;
    this.stopped = stopped;
  }

  /**
   * Takes over the target's progress and the source's group.
   *
   * @param abandonedPid the owner's backend in this process's previous run, or 0
   * @param again the source may not yet have noticed that the previous run has gone
   */
  void open(int abandonedPid, boolean again) throws SQLException, InterruptedException {
    Link link = connect();
    Feed source = new Feed(options);
    feed = source;
    TopicInfo topic = source.describe();
    goal.update(topic);
    Identity identity = Feed.identity(topic, options.schema, options.narrow);
    Store store = Store.claim(link, options.name, abandonedPid);
    ownerPid = link.backendPid();
    Store.History before = store.history(link);
    link.commit();
    String conflict = before == null ? null : before.identity().conflictWith(identity);
    if (conflict != null) {
      throw new ReplayException(
          String.format(
              "replay %s in this target %s. To start it afresh: DELETE FROM _walfeed.replays WHERE"
                  + " id = %d",
              options.name, conflict, store.id));
    }
    List<String> members = source.members();
    if (!members.isEmpty()) {
      String problem =
          String.format(
              "group %s is in use by %s: stop that, or choose another --name",
              options.name, String.join(", ", members));
      throw again ? new StartOver(problem, null) : new ReplayException(problem);
    }
    Resumption resumption = resume(link, store, source, before);
    Store.History history = store.begin(link, identity);
    for (StreamId stream : resumption.seeks) {
      Mark mark = source.seek(stream, requireNonNull(resumption.marks.get(stream)));
      resumption.marks.put(stream, mark);
      store.advance(link, stream, mark);
    }
    link.commit();
    source.acknowledge(resumption.marks);
    following = new Following(link, store, source, topic, history, resumption.marks);
  }

  /** Joins the group, and stores where to go on from, without committing that. */
  private Resumption resume(Link link, Store store, Feed source, Store.@Nullable History before)
      throws SQLException {
    boolean groupLost = before != null && !source.groupExists();
    if (before == null && !options.copyExisting && !source.groupExists()) {
      options.log.accept(
          "Group " + options.name + " is new and starts now. For older data, add --copy-existing");
    }
    if (groupLost) {
      copyOverGap(link, store, "the source no longer has group " + options.name);
      link.commit();
    }
    List<Resumption.Standing> standings = source.join();
    Resumption resumption =
        new Resumption(
            store.marks(link), standings, before == null || groupLost, options.copyExisting);
    if (!resumption.gaps.isEmpty()) {
      String streams = resumption.gaps.stream().map(Origin::describe).collect(joining(", "));
      copyOverGap(
          link,
          store,
          "group " + options.name + " was moved past this target's progress in " + streams);
    } else if (options.copyExisting && !groupLost && (before == null || !before.copiedExisting())) {
      store.save(link, Copy.everything(Copy.Kind.EXISTING));
    }
    for (Map.Entry<StreamId, Mark> mark : resumption.marks.entrySet()) {
      store.advance(link, mark.getKey(), mark.getValue());
    }
    return resumption;
  }

  private void copyOverGap(Link link, Store store, String gap) throws SQLException {
    if (!options.copyExisting) {
      throw new ReplayException(
          gap + ", so changes may be missing: replay with --copy-existing to read them from IoTDB");
    }
    options.log.accept(gap);
    store.forgetCopyProgress(link);
    store.save(link, Copy.everything(Copy.Kind.SUSPECT));
  }

  private Link connect() throws SQLException {
    Link link = options.target.connect();
    links.add(link);
    return link;
  }

  /** As many as were asked for and the server allows, and at least one. */
  private List<Link> connectWorkers(Link owner) throws SQLException {
    long free =
        owner.number(
            "SELECT current_setting('max_connections')::int - count(*)"
                + " - current_setting('superuser_reserved_connections')::int"
                + " FROM pg_stat_activity WHERE datid IS NOT NULL");
    owner.commit();
    List<Link> workers = new ArrayList<>();
    try {
      do {
        workers.add(connect());
      } while (workers.size() < Math.min(options.workers, free - SPARE_CONNECTIONS));
    } catch (SQLException e) {
      if (workers.isEmpty() || !Faults.is(e, Faults.TOO_MANY_CONNECTIONS)) {
        throw e;
      }
    }
    if (workers.size() < options.workers) {
      options.log.accept(
          "PostgreSQL has room for " + workers.size() + " of " + options.workers + " workers");
    }
    return workers;
  }

  /** Returns true once it has caught up as asked, or false once it has stopped. */
  boolean follow() throws SQLException, InterruptedException {
    return requireNonNull(following).follow();
  }

  int ownerPid() {
    return ownerPid;
  }

  boolean hasAdvanced() {
    return advanced;
  }

  boolean isCopying() {
    return copying;
  }

  Set<Integer> missingNodes() {
    return missingNodes;
  }

  @Override
  public void close() {
    if (following != null) {
      following.pipeline.close();
    }
    // The owner's goes last, so that a successor finds the group free.
    if (feed != null) {
      feed.close();
    }
    Collections.reverse(links);
    links.forEach(linksIdle ? Link::closeIdle : Link::close);
  }

  /** The steady state: checkpoints, with the feed held back whenever a copy is due. */
  private final class Following {
    private final Link link;
    private final Store store;
    private final Feed source;
    private final Pipeline pipeline;
    private final Copier copier;
    private final Agenda agenda;
    private final Map<StreamId, Mark> stored;
    private long goalRefreshedMs = nowMs();
    private long progressedMs = nowMs();

    Following(
        Link link,
        Store store,
        Feed source,
        TopicInfo topic,
        Store.History history,
        Map<StreamId, Mark> marks)
        throws SQLException {
      this.link = link;
      this.store = store;
      this.source = source;
      stored = new HashMap<>(marks);
      Catalog catalog =
          Catalog.load(link, store, history.identity(), options.latest || history.latest());
      if (options.latest && !history.latest()) {
        for (TableId id : catalog.ids()) {
          Catalog.Mapped tables = requireNonNull(catalog.find(id));
          new Latest(link, tables.history(), requireNonNull(tables.latest())).rebuild();
        }
        store.keepLatest(link);
      }
      agenda = new Agenda(store.copies(link));
      List<Receipt> receipts = store.receipts(link);
      List<Applier> appliers = new ArrayList<>();
      for (Link worker : connectWorkers(link)) {
        store.enlist(worker, history.run());
        appliers.add(new Applier(worker, store, catalog, options.rejects, counters));
      }
      Scheduler scheduler =
          new Scheduler(options.limits(appliers.size()), marks, receipts, catalog::ids);
      scheduler.copiedUntil(history.copiedUntilMs());
      copier = new Copier(options.source, new Selection(topic), catalog, appliers, stopped);
      linksIdle = false;
      pipeline = new Pipeline(scheduler, appliers);
      source.startReading(pipeline, Map.copyOf(marks));
    }

    boolean follow() throws SQLException, InterruptedException {
      boolean caughtUp = false;
      while (!caughtUp && !stopped.getAsBoolean() && pipeline.failure() == null) {
        List<Copy> due = agenda.due(nowMs());
        pipeline.setPaused(!due.isEmpty());
        if (due.isEmpty()) {
          boolean ending = options.untilCaughtUp && agenda.isSettled();
          pipeline.await(s -> ending && goal.awaitedNodes(s.marks()).isEmpty(), CHECKPOINT_MS);
        } else if (pipeline.await(Scheduler::isIdle, CHECKPOINT_MS) && !copy(due.get(0))) {
          return false;
        }
        checkpoint();
        caughtUp = options.untilCaughtUp && hasCaughtUp();
      }
      linksIdle = pipeline.finish(STOP_WAIT_MS);
      Throwable failure = pipeline.failure();
      if (failure instanceof SQLException e) {
        throw e;
      }
      checkpoint();
      if (failure != null && !caughtUp) {
        Copier.rethrow(failure);
      }
      return caughtUp;
    }

    /** Stores the contiguous progress, with the copies that it calls for, and then acknowledges. */
    private void checkpoint() throws SQLException {
      Scheduler.Snapshot snapshot = pipeline.inspect(Scheduler::snapshot);
      Map<StreamId, Mark> moved = new HashMap<>(snapshot.marks());
      moved.entrySet().removeAll(stored.entrySet());
      for (Map.Entry<StreamId, Mark> mark : moved.entrySet()) {
        store.advance(link, mark.getKey(), mark.getValue());
      }
      for (Copy copy : snapshot.copies()) {
        store.save(link, agenda.add(copy, nowMs()));
        store.forgetCopyProgress(link);
      }
      link.commit();
      stored.putAll(moved);
      if (!moved.isEmpty()) {
        advanced = true;
        source.acknowledge(moved);
      }
      counters.oldestArrivalMs = pipeline.inspect(Scheduler::oldestUnfinishedArrivalMs);
      missingNodes = source.missingNodes();
    }

    /** Runs while the workers are idle. Returns false if it was stopped. */
    private boolean copy(Copy copy) throws SQLException, InterruptedException {
      if (copy.pass() == 0) {
        options.log.accept("Copying " + copy);
      }
      copying = true;
      try {
        long before = counters.copiedRows.sum();
        Map<UUID, Long> progress = store.copyProgress(link);
        copier.run(copy, link, progress);
        if (stopped.getAsBoolean()) {
          linksIdle = true;
          return false;
        }
        if (counters.copiedRows.sum() > before || !progress.isEmpty()) {
          long now = System.currentTimeMillis();
          store.copiedUntil(link, now);
          pipeline.copiedUntil(now);
        }
        store.forgetCopyProgress(link);
        store.save(link, agenda.passed(copy, nowMs()));
        link.commit();
        return true;
      } finally {
        copying = false;
      }
    }

    private boolean hasCaughtUp() {
      Set<Integer> awaited = goal.awaitedNodes(stored);
      if (awaited.isEmpty()) {
        return agenda.isSettled();
      }
      if (!missingNodes.containsAll(awaited) || !agenda.isSettled()) {
        progressedMs = nowMs();
      } else if (nowMs() - progressedMs > MISSING_NODE_WAIT_MS) {
        throw new ReplayException(
            "not caught up: DataNodes " + awaited + " are down. The others' writes are applied");
      }
      if (nowMs() - goalRefreshedMs > GOAL_REFRESH_MS && !missingNodes.containsAll(awaited)) {
        goal.update(source.describe());
        goalRefreshedMs = nowMs();
      }
      return false;
    }
  }

  private static long nowMs() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }
}
