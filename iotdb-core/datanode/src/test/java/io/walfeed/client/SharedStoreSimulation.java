package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.protocol.RequestType;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/**
 * Up to three members feed one store. They come, go, pause, and sit on what they have polled while
 * their streams move on. The store must get each change once, in order, and nobody may hear of a
 * gap.
 */
final class SharedStoreSimulation {
  final FencedStore store = new FencedStore();

  private final SimulatedCluster cluster;
  private final Random random;
  private final boolean manual;
  private final List<Worker> workers = new ArrayList<>();
  private boolean interleaving;

  /** With {@code manual}, the members take regions from each other at random. */
  SharedStoreSimulation(SimulatedCluster cluster, Random random, boolean manual) {
    this.cluster = cluster;
    this.random = random;
    this.manual = manual;
  }

  private final class Worker implements StreamListener {
    final WalfeedConsumer consumer;
    final Set<RegionStream> told = new HashSet<>();
    List<Change> unapplied;
    boolean busy;

    Worker() {
      WalfeedConsumer.Builder builder = cluster.member().streamListener(this);
      consumer = (manual ? builder.manualAssignment() : builder).build();
      if (manual) {
        consumer.subscribe(SimulatedCluster.TOPIC);
      } else {
        consumer.subscribe(SimulatedCluster.TOPIC, store);
      }
    }

    @Override
    public void onAssigned(Set<RegionStream> streams) {
      streams.forEach(stream -> assertTrue("assigned twice", told.add(stream)));
    }

    @Override
    public void onRevoked(Set<RegionStream> streams) {
      streams.forEach(stream -> assertTrue("revoked but not assigned", told.remove(stream)));
    }

    /** Polls, or else applies the last poll. */
    void work() {
      if (unapplied == null) {
        poll();
      } else {
        store.apply(unapplied, consumer.positions());
        unapplied = null;
        if (random.nextBoolean()) {
          consumer.commit();
        }
      }
    }

    private void poll() {
      try {
        unapplied = consumer.poll(Duration.ZERO);
      } catch (WalfeedException e) {
        assertTrue(e.getMessage(), manual && e.isFenced());
        return;
      }
      assertEquals(told, consumer.positions().keySet());
      for (Change change : unapplied) {
        assertFalse("a paused stream", consumer.paused().contains(change.stream()));
      }
    }

    /** Nothing else runs meanwhile, as an engine would see to. */
    void take(Set<RegionStream> streams) {
      if (unapplied != null) {
        work();
      }
      told.removeAll(streams);
      Map<RegionStream, Long> tokens = consumer.assign(streams, storedIn(streams));
      store.fence(tokens);
      consumer.unassign(streams.stream().filter(one -> !tokens.containsKey(one)).toList());
    }
  }

  private List<Position> storedIn(Set<RegionStream> streams) {
    return store.positions().stream().filter(one -> streams.contains(one.stream())).toList();
  }

  void run(int steps) throws IOException {
    cluster.network.lossOneIn = 30 << random.nextInt(4);
    cluster.network.observer = (type, request, succeeded) -> interleave(type == RequestType.CLAIM);
    store.meanwhile = () -> interleave(true);
    for (int step = 0; step < steps; step++) {
      int dice = random.nextInt(230);
      if (!cluster.play(dice)) {
        despiteOutages(() -> act(dice));
      }
    }
    drain();
  }

  private static void despiteOutages(Runnable action) {
    try {
      action.run();
    } catch (WalfeedException e) {
      assertEquals(e.getMessage(), WalfeedException.Kind.UNAVAILABLE, e.kind());
    }
  }

  private void act(int dice) {
    if (workers.isEmpty() || (dice > 226 && workers.size() < 3)) {
      workers.add(new Worker());
      return;
    }
    Worker worker = workers.get(random.nextInt(workers.size()));
    if (dice == 226) {
      workers.remove(worker);
      worker.consumer.close();
    } else if (dice > 223) {
      worker.consumer.pause(aRegionOf(worker));
    } else if (dice > 219) {
      worker.consumer.resume(worker.consumer.paused());
    } else if (dice > 211 && manual) {
      worker.take(aRegionOf(worker));
    } else {
      work(worker);
    }
  }

  private Set<RegionStream> aRegionOf(Worker worker) {
    int region = 1 + random.nextInt(3);
    Set<RegionStream> streams = worker.consumer.discoverStreams();
    streams.removeIf(stream -> stream.region() != region);
    return streams;
  }

  private void work(Worker worker) {
    if (!worker.busy) {
      worker.busy = true;
      try {
        worker.work();
      } finally {
        worker.busy = false;
      }
    }
  }

  /** Between the steps of a claim, fetchers and other members get their turns. */
  private void interleave(boolean now) {
    if (now && !interleaving && !manual && !workers.isEmpty()) {
      interleaving = true;
      for (int turn = random.nextInt(8); turn > 0; turn--) {
        cluster.stepAFetcher();
        despiteOutages(() -> work(workers.get(random.nextInt(workers.size()))));
      }
      interleaving = false;
    }
  }

  private void drain() throws IOException {
    cluster.heal();
    workers.add(new Worker());
    workers.forEach(worker -> worker.consumer.resume(worker.consumer.paused()));
    if (manual) {
      Worker last = workers.get(workers.size() - 1);
      last.take(last.consumer.discoverStreams());
    }
    for (int round = 0; round < 30 || (round < 1_000 && !hasAll()); round++) {
      cluster.runRound();
      workers.forEach(this::work);
    }
    cluster.origins.forEach(one -> assertEquals("" + one, cluster.written(one), store.count(one)));
    workers.forEach(worker -> worker.consumer.close());
  }

  private boolean hasAll() {
    return cluster.origins.stream().allMatch(one -> store.count(one) == cluster.written(one));
  }
}
