package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.ReplicatedCluster.Delivery;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import org.junit.Test;

/**
 * Origins and replicas crash, stop, are cut off and return, at random. Whatever a surviving disk
 * has must be delivered, each repeat must be marked, and the WAL must be freed in the end.
 */
public class FailoverSimulationTest {
  private static final int SEEDS = 12;
  private static final int FAULTS = 6;

  /** Commits reach the replicas with the next report, so the latest are repeated. */
  private static final long UNREPORTED_MS = 1_500;

  /**
   * A second of writes from each replica, for what shares a span with those. A backlog has ten
   * times as many or more.
   */
  private static final int FURTHER_REPEATS = 20;

  private ReplicatedCluster cluster;
  private Random random;
  private int takenOver;

  private interface Scenario {
    void play() throws IOException;
  }

  private void playSeeds(Scenario scenario) throws IOException {
    double fromReplicas =
        Seeds.play(
            SEEDS,
            (seed, folder) -> {
              random = new Random(seed * 7919L);
              takenOver = 0;
              try (ReplicatedCluster opened =
                  new ReplicatedCluster(folder, 2 + seed % 2, Map.of(), random)) {
                cluster = opened;
                scenario.play();
                finish();
              }
              return takenOver;
            });
    assertTrue("replicas have delivered only " + fromReplicas + " a seed", fromReplicas > 20);
  }

  @Test
  public void oneFaultAtATimeRepeatsOnlyAFewSeconds() throws IOException {
    playSeeds(
        () -> {
          for (int fault = 0; fault < FAULTS; fault++) {
            backlogAndOutage(anyRunning().id);
          }
        });
  }

  private void backlogAndOutage(int node) throws IOException {
    long most = cluster.repeats() + (long) FURTHER_REPEATS * (cluster.nodes().size() - 1);
    if (random.nextBoolean()) {
      cluster.unsubscribe();
    }
    cluster.write(node, 10 * FURTHER_REPEATS * (1 + random.nextInt(3)));
    cluster.roll();
    if (cluster.consumer == null && random.nextBoolean()) {
      cluster.subscribe();
    }
    cluster.run(random.nextInt(3_000));
    writeAndReplicateSome(node);
    most += cluster.deliveredWithin(UNREPORTED_MS).count();
    boolean keepsRunning = random.nextInt(3) == 0;
    if (keepsRunning) {
      cluster.cutOff(node, true);
    } else {
      cluster.crash(node);
    }
    cluster.write(anyRunning().id, 20);
    cluster.run(random.nextInt(2 * (int) ReplicatedCluster.FAILOVER_MS));
    if (cluster.consumer == null) {
      cluster.subscribe();
    }
    cluster.run(random.nextInt(2 * (int) ReplicatedCluster.FAILOVER_MS));
    if (keepsRunning) {
      cluster.reconnect(node);
    } else {
      cluster.restart(node, random.nextInt(20));
    }
    cluster.run(UNREPORTED_MS);
    // What a takeover delivers around the origin's return is not committed in time either.
    most +=
        cluster
            .deliveredWithin(2 * UNREPORTED_MS)
            .filter(one -> one.stream().node() != node)
            .count();
    cluster.run(30_000);
    assertTrue(cluster.repeats() + " repeats, of at most " + most, cluster.repeats() <= most);
  }

  @Test
  public void faultsOnTopOfEachOtherLoseNothing() throws IOException {
    playSeeds(
        () -> {
          for (int step = 0; step < 400; step++) {
            play(random.nextInt(100));
          }
          // One of them is lost for good, with its disk.
          heal();
          SimulatedReplica victim = anyRunning();
          cluster.write(victim.id, 30);
          writeAndReplicateSome(victim.id);
          cluster.crash(victim.id);
          victim.held.clear();
        });
  }

  private void play(int dice) throws IOException {
    SimulatedReplica node = cluster.node(1 + random.nextInt(cluster.nodes().size()));
    boolean isLastReadable =
        cluster.nodes().stream().allMatch(one -> one == node || !isReadable(one));
    if (dice < 35) {
      if (node.running) {
        writeAndReplicateSome(node.id);
      }
    } else if (dice < 65) {
      cluster.run(random.nextInt(1_000));
    } else if (dice < 70) {
      cluster.run(ReplicatedCluster.FAILOVER_MS + 2_000);
    } else if (dice < 74) {
      cluster.replicates = !cluster.replicates;
    } else if (dice < 78) {
      cluster.roll();
    } else if (dice < 82) {
      if (cluster.consumer == null) {
        cluster.subscribe();
      } else {
        cluster.unsubscribe();
      }
    } else if (!isReadable(node)) {
      heal(node);
    } else if (dice < 92 && !isLastReadable) {
      switch (dice % 5) {
        case 0 -> cluster.stop(node.id);
        case 1, 2 -> cluster.cutOff(node.id, dice % 5 == 1);
        default -> cluster.crash(node.id);
      }
    }
  }

  private boolean isReadable(SimulatedReplica node) {
    return node.running && !cluster.cutOff.contains(node.id);
  }

  /** Some of it is then in no WAL file, and some on no replica. */
  private void writeAndReplicateSome(int node) throws IOException {
    for (int left = random.nextInt(8); left > 0; left--) {
      int kind = random.nextInt(12);
      if (kind == 2) {
        cluster.writeAcrossAFlush(node);
      } else {
        cluster.write(node, kind == 0, kind != 1);
      }
      if (random.nextInt(4) == 0) {
        cluster.node(node).flush();
      }
    }
    for (SimulatedReplica other : cluster.nodes()) {
      cluster.replicate(node, other.id, random.nextInt(10));
    }
  }

  private SimulatedReplica anyRunning() {
    List<SimulatedReplica> running = cluster.nodes().stream().filter(this::isReadable).toList();
    return running.get(random.nextInt(running.size()));
  }

  private void heal(SimulatedReplica node) throws IOException {
    if (!node.running) {
      // A restart takes time, and that is how a replica tells the two runs apart.
      cluster.tick();
      cluster.restart(node.id, random.nextInt(20));
    }
    cluster.reconnect(node.id);
  }

  private void heal() throws IOException {
    for (SimulatedReplica node : cluster.nodes()) {
      heal(node);
    }
    cluster.replicates = true;
    cluster.run(2_000);
  }

  private void finish() throws IOException {
    if (cluster.consumer == null) {
      cluster.subscribe();
    }
    cluster.run(60_000);
    Set<Long> lostByOrigin = new HashSet<>();
    cluster.nodes().forEach(node -> lostByOrigin.addAll(node.lost));
    Set<Long> missing = new TreeSet<>();
    for (SimulatedReplica node : cluster.nodes()) {
      // If both crash in the same moment, a replica cannot tell that its origin has lost a write.
      node.held.stream()
          .filter(time -> !(lostByOrigin.contains(time) && node.withoutOrigin.contains(time)))
          .forEach(missing::add);
    }
    // Nor can the origin, if its disk has that index from a failed write that is not its last
    // entry.
    cluster.nodes().forEach(node -> missing.removeAll(node.lostBehindAFailure));
    missing.removeAll(cluster.deliveredTimes());
    assertEquals("missing", Set.of(), missing);

    Map<Long, RegionStream> unmarked = new HashMap<>();
    for (Delivery delivery : cluster.deliveries) {
      if (delivery.possibleRepeat()) {
        takenOver++;
      } else {
        assertEquals(
            "unmarked twice: " + delivery,
            unmarked.computeIfAbsent(delivery.time(), time -> delivery.stream()),
            delivery.stream());
      }
    }

    cluster.roll();
    cluster.run(6_000);
    for (SimulatedReplica node : cluster.nodes()) {
      if (node.running) {
        assertEquals(
            "files that DataNode " + node.id + " retains",
            0,
            node.region.log().range().sealedFiles().size());
      }
    }
    try (WalfeedAdmin admin = cluster.admin()) {
      assertEquals(
          Set.of(),
          admin.history(ReplicatedCluster.TOPIC, ReplicatedCluster.GROUP).unfinishedNodes());
    }
  }
}
