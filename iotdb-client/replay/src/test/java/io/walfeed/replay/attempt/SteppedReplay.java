package io.walfeed.replay.attempt;

import io.walfeed.client.Source;
import io.walfeed.replay.attempt.Coordinator.Outcome;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.schedule.Scheduler;
import io.walfeed.replay.schedule.TargetTransaction;
import io.walfeed.replay.schedule.WorkerPool;
import io.walfeed.replay.source.FakeSource;
import io.walfeed.replay.source.NodeReturnedException;
import io.walfeed.replay.support.ClusterHealth;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.ReplayContext;
import io.walfeed.replay.support.ReplayCounters;
import io.walfeed.replay.write.EraseCounts;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;

/**
 * One process of {@code replay --until-caught-up}, with the real {@link AttemptStarter}, {@link
 * Coordinator} and {@link Scheduler}. The caller's thread plays the reader and the workers.
 */
final class SteppedReplay {
  private static final int MOST_STEPS = 5_000;

  final List<String> log = new ArrayList<>();
  final List<Backfill> copied = new ArrayList<>();
  final ReplayConfig config = new ReplayConfig(Source.of("unused", "u", "p"), "t", log::add);
  final ReplayCounters counters = new ReplayCounters(line -> {});
  final ClusterHealth health;

  /** What a backfill finds while a replica is missing, and otherwise. */
  EraseCounts countsInOutage = EraseCounts.NONE;

  EraseCounts counts = EraseCounts.NONE;
  WorkerPool pool;

  private final FakeSource source;
  private final FakeTarget target;
  private final Random random;
  private final AttemptStarter starter = new AttemptStarter(config);
  private Coordinator coordinator;
  private Set<Integer> missing;

  SteppedReplay(FakeSource source, FakeTarget target, Random random) {
    this.source = source;
    this.target = target;
    this.random = random;
    config.untilCaughtUp = true;
    health = new ClusterHealth(() -> source.nowMs);
  }

  void open() throws Exception {
    target.rollBack();
    health.update(source.nodes());
    AttemptStarter.Start start = starter.start(source, target, coordinator != null);
    Scheduler scheduler =
        new Scheduler(
            new Scheduler.Limits(2, 1 << 20, 6, 1 << 20, 64),
            start.checkpoints(),
            List.copyOf(target.data.receipts),
            List::of);
    start.redeliveries().values().forEach(scheduler::expectRedeliveryFrom);
    pool = new WorkerPool(scheduler, List.of());
    missing = start.group().missingNodes();
    ReplayContext context =
        new ReplayContext(config, counters, health, () -> false, () -> source.nowMs);
    coordinator = new Coordinator(context, start, pool, (backfill, progress) -> backfill(backfill));
  }

  private EraseCounts backfill(Backfill backfill) {
    copied.add(backfill);
    source.stored.forEach(
        (id, database) -> {
          if (backfill.id().database().isEmpty() || backfill.id().database().equals(database)) {
            target.data.rows.add(id);
          }
        });
    return health.hasEveryReplica() ? counts : countsInOutage;
  }

  /** Reads a little, applies a little, and checkpoints. Returns whether it has caught up. */
  boolean step() throws Exception {
    source.nowMs += 100;
    health.update(source.nodes());
    try {
      NodeReturnedException.check(missing, source.missingNodes());
      missing = source.missingNodes();
      for (FakeSource.Log stream : source.served()) {
        read(stream);
      }
    } catch (NodeReturnedException | Scheduler.StreamRewrittenException e) {
      pool.fail(e);
    }
    while (random.nextInt(4) > 0) {
      pool.withScheduler(this::applyOneTransaction);
    }
    Outcome outcome = coordinator.step(0);
    if (outcome == Outcome.CLUSTER_CHANGED) {
      open();
    }
    return outcome == Outcome.CAUGHT_UP;
  }

  private void read(FakeSource.Log stream) throws InterruptedException {
    for (; stream.cursor < stream.writes.size() && random.nextInt(4) > 0; stream.cursor++) {
      FakeSource.Write write = stream.writes.get(stream.cursor);
      ChangeOrigin origin =
          new ChangeOrigin(
              stream.at(stream.cursor), stream.at(stream.cursor + 1), write.arrivalMs());
      DeviceKey device = DeviceKey.device(stream.database() + ".d" + write.id() % 3);
      SourceRows rows = SourceRows.ofDevice(List.of(), device, new long[] {write.id()}, List.of());
      FeedItem work = new FeedItem.Write(origin, TableId.tree(stream.database()), rows);
      if (write.selected() && pool.admit(List.of(work), 0, 0) < 1) {
        return;
      }
    }
    if (pool.oldestArrivalMs() == ReplayCounters.NEVER || random.nextBoolean()) {
      pool.admit(List.of(new FeedItem.Skip(stream.at(stream.cursor))), 0, 0);
    }
  }

  private boolean applyOneTransaction(Scheduler scheduler) {
    TargetTransaction transaction = scheduler.take();
    if (transaction != null) {
      transaction.slices().stream()
          .filter(part -> part.deleted() == null)
          .forEach(part -> target.data.rows.add(part.rows().times()[0]));
      target.data.receipts.addAll(transaction.receipts());
      scheduler.finish(transaction);
    }
    return transaction != null;
  }

  /** Returns once it has caught up, and throws as the replay does. */
  SteppedReplay catchUp() throws Exception {
    open();
    return goOn();
  }

  SteppedReplay goOn() throws Exception {
    for (int step = 0; !step(); step++) {
      if (step == MOST_STEPS) {
        throw new AssertionError("it never ends");
      }
    }
    return this;
  }

  /** Returns false if the target crashed first. */
  boolean tryToCatchUp() throws Exception {
    try {
      catchUp();
      return true;
    } catch (SQLException crash) {
      return false;
    }
  }
}
