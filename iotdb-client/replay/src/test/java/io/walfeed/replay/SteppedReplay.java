package io.walfeed.replay;

import io.walfeed.client.Source;
import io.walfeed.replay.Coordinator.Outcome;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/**
 * One process of {@code replay --until-caught-up}, with the real {@link Startup}, {@link
 * Coordinator} and {@link Scheduler}. The caller's thread plays the reader and the workers.
 */
final class SteppedReplay {
  private static final int MOST_STEPS = 5_000;

  final List<String> log = new ArrayList<>();
  final List<Copy> copied = new ArrayList<>();
  final ReplayOptions options =
      new ReplayOptions(Source.of("unused", "u", "p"), "t", "postgresql://u@unused/d")
          .untilCaughtUp(true)
          .log(log::add);
  final Counters counters = new Counters();
  final ClusterHealth health;

  /** What a copy finds while a replica is missing, and otherwise. */
  SurplusCount surplusInOutage = SurplusCount.NONE;

  SurplusCount surplus = SurplusCount.NONE;
  Pipeline pipeline;

  private final FakeSource source;
  private final FakeTarget target;
  private final Random random;
  private final Goal goal = new Goal();
  private final Startup startup = new Startup(options, goal);
  private Coordinator coordinator;
  private Set<Integer> missing;

  SteppedReplay(FakeSource source, FakeTarget target, Random random) {
    this.source = source;
    this.target = target;
    this.random = random;
    health = new ClusterHealth(() -> source.nowMs);
  }

  void open() throws Exception {
    target.rollBack();
    health.heard(source.nodes());
    Startup.Start start = startup.start(source, target, coordinator != null);
    Scheduler scheduler =
        new Scheduler(
            new Scheduler.Limits(2, 1 << 20, 6, 1 << 20),
            start.marks(),
            List.copyOf(target.data.receipts),
            List::of);
    start.repeats().forEach(scheduler::checkFrom);
    pipeline = new Pipeline(scheduler, List.of());
    missing = start.uncheckedNodes();
    coordinator =
        new Coordinator(
            new Coordinator.Shared(
                options, counters, goal, health, () -> false, () -> source.nowMs),
            source,
            target,
            start,
            pipeline,
            (copy, progress) -> copy(copy),
            new TtlHistory(new TtlHistory.Stored(Map.of())));
  }

  private SurplusCount copy(Copy copy) {
    copied.add(copy);
    source.stored.forEach(
        (id, database) -> {
          if (copy.id().database().isEmpty() || copy.id().database().equals(database)) {
            target.data.rows.add(id);
          }
        });
    return health.hasEveryReplica() ? surplus : surplusInOutage;
  }

  /** Reads a little, applies a little, and checkpoints. Returns whether it has caught up. */
  boolean step() throws Exception {
    source.nowMs += 100;
    health.heard(source.nodes());
    try {
      NodeReturned.check(missing, source.missingNodes());
      missing = source.missingNodes();
      for (FakeSource.Log stream : source.served()) {
        read(stream);
      }
    } catch (NodeReturned | Scheduler.Rewritten e) {
      pipeline.fail(e);
    }
    while (random.nextInt(4) > 0) {
      pipeline.inspect(this::applyOneBatch);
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
      Origin origin =
          new Origin(
              stream.id,
              FakeSource.at(stream.cursor),
              FakeSource.at(stream.cursor + 1),
              write.arrivalMs());
      Key device = Key.device(stream.database() + ".d" + write.id() % 3);
      Rows rows = Rows.ofDevice(List.of(), device, new long[] {write.id()}, List.of());
      Work work = new Work.Insert(origin, TableId.tree(stream.database()), rows);
      if (write.selected() && pipeline.admit(List.of(work), 0, 0) < 1) {
        return;
      }
    }
    if (pipeline.oldestArrivalMs() == Counters.NEVER || random.nextBoolean()) {
      pipeline.admit(List.of(new Work.Skip(stream.id, FakeSource.at(stream.cursor))), 0, 0);
    }
  }

  private boolean applyOneBatch(Scheduler scheduler) {
    Batch batch = scheduler.take();
    if (batch != null) {
      batch.parts().forEach(part -> target.data.rows.add(part.rows().times()[0]));
      target.data.receipts.addAll(batch.receipts());
      scheduler.finish(batch);
    }
    return batch != null;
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
