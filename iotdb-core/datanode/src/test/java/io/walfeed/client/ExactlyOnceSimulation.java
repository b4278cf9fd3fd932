package io.walfeed.client;

import static org.junit.Assert.assertEquals;

import io.walfeed.client.SimulatedCluster.Origin;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * A lone member that stores its positions with its data, seeks to them, and dies at random. Its
 * store must get each change of each stream once, in order, and it must never hear of a gap.
 */
final class ExactlyOnceSimulation {
  int starts;

  private final SimulatedCluster cluster;
  private final Random random;
  private final Map<Origin, Integer> applied = new HashMap<>();
  private final Map<RegionStream, String> stored = new HashMap<>();
  private WalfeedConsumer consumer;

  ExactlyOnceSimulation(SimulatedCluster cluster, Random random) {
    this.cluster = cluster;
    this.random = random;
    cluster.origins.forEach(origin -> applied.put(origin, 0));
  }

  void run(int steps) throws IOException {
    cluster.network.lossOneIn = 30 << random.nextInt(4);
    for (int step = 0; step < steps; step++) {
      try {
        act();
      } catch (WalfeedException e) {
        assertEquals(e.getMessage(), WalfeedException.Kind.UNAVAILABLE, e.kind());
        die();
      }
    }
    cluster.heal();
    for (int round = 0; round < 30 || (round < 1_000 && !hasAll()); round++) {
      cluster.runRound();
      work();
    }
    applied.forEach(
        (origin, count) -> assertEquals("" + origin, cluster.written(origin), (int) count));
    die();
  }

  private void act() throws IOException {
    int dice = random.nextInt(200);
    if (cluster.play(dice)) {
      return;
    }
    if (dice > 196) {
      die();
    } else {
      work();
    }
  }

  private void work() {
    if (consumer == null) {
      start();
      return;
    }
    List<Change> changes = consumer.poll(Duration.ZERO);
    if (cluster.network.lossOneIn > 0 && random.nextInt(30) == 0) {
      die();
      return;
    }
    for (Change change : changes) {
      Origin origin = Origin.of(change.stream());
      assertEquals("" + origin, (int) applied.get(origin), SimulatedCluster.numberOf(change));
      applied.merge(origin, 1, Integer::sum);
    }
    consumer.positions().forEach((stream, position) -> stored.put(stream, position.toString()));
    if (random.nextBoolean()) {
      consumer.commit();
    }
  }

  private void start() {
    consumer = cluster.subscribe();
    GroupHistory history;
    try (WalfeedAdmin admin = cluster.admin()) {
      history = admin.history(SimulatedCluster.TOPIC, SimulatedCluster.GROUP);
    }
    if (!history.missingNodes().isEmpty()) {
      die();
      return;
    }
    List<Position> resume = new ArrayList<>();
    for (GroupHistory.Stream stream : history.streams()) {
      String position = stored.get(stream.stream());
      resume.add(position == null ? stream.start() : Position.parse(position));
    }
    consumer.seek(resume);
    starts++;
  }

  private void die() {
    if (consumer != null) {
      consumer.close();
      consumer = null;
    }
  }

  private boolean hasAll() {
    return cluster.origins.stream().allMatch(o -> applied.get(o) == cluster.written(o));
  }
}
