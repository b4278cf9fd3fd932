package io.walfeed.client;

import static org.junit.Assert.assertEquals;

import io.walfeed.client.SimulatedCluster.Origin;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** Members of one group join, poll, commit, seek and leave at random, under faults. */
final class GroupSimulation {
  int moves;
  int deliveries;

  private final SimulatedCluster cluster;
  private final Random random;
  private final Map<Origin, DeliveryOracle> oracles = new HashMap<>();
  private final Map<Integer, WalfeedConsumer> members = new TreeMap<>();

  /** The position of each change that has come, as a program would store it. */
  private final Map<Position, Integer> numbers = new HashMap<>();

  private final List<Position> seen = new ArrayList<>();
  private int joined;
  private boolean interleaving;

  GroupSimulation(SimulatedCluster cluster, Random random) {
    this.cluster = cluster;
    this.random = random;
    cluster.origins.forEach(origin -> oracles.put(origin, new DeliveryOracle()));
  }

  void run(int steps) throws IOException {
    cluster.network.observer = this::handled;
    cluster.network.lossOneIn = 20 << random.nextInt(4);
    for (int step = 0; step < steps; step++) {
      try {
        act();
      } catch (WalfeedException e) {
        assertEquals(e.getMessage(), WalfeedException.Kind.UNAVAILABLE, e.kind());
      }
    }
    drain();
  }

  private void act() throws IOException {
    int dice = random.nextInt(200);
    if (dice < 40) {
      cluster.write();
    } else if (dice < 110) {
      cluster.stepAFetcher();
    } else if (dice < 125) {
      cluster.advance(random.nextInt(1_500));
    } else if (dice < 128) {
      cluster.network.dropAConnection();
    } else if (dice < 133) {
      cluster.network.noticeBrokenConnections();
    } else if (dice < (cluster.network.down.isEmpty() ? 134 : 140)) {
      if (cluster.restartANode()) {
        cluster.origins.stream()
            .filter(origin -> cluster.network.down.contains(origin.node()))
            .forEach(origin -> oracles.get(origin).crashed());
      }
    } else if (members.isEmpty() || (dice < 144 && members.size() < 3)) {
      join();
    } else if (dice < 146) {
      members.remove(anyMember()).close();
    } else if (dice < 149) {
      seek(anyMember());
    } else {
      pollOrCommit(anyMember());
    }
  }

  private int anyMember() {
    return List.copyOf(members.keySet()).get(random.nextInt(members.size()));
  }

  private void join() {
    int member = joined++;
    oracles.values().forEach(oracle -> oracle.joined(member));
    members.put(member, cluster.subscribe());
  }

  private void pollOrCommit(int member) {
    if (random.nextInt(3) > 0) {
      poll(member);
    } else if (members.get(member).commit()) {
      oracles.values().forEach(oracle -> oracle.committed(member));
    }
  }

  private void poll(int member) {
    for (Change change : members.get(member).poll(Duration.ZERO)) {
      int number = SimulatedCluster.numberOf(change);
      Position stored = Position.parse(change.position().toString());
      Integer before = numbers.put(stored, number);
      if (before == null) {
        seen.add(stored);
      } else {
        assertEquals("the change at " + stored, (int) before, number);
      }
      oracles.get(Origin.of(change.stream())).delivered(member, number);
      deliveries++;
    }
  }

  private void seek(int member) {
    if (!seen.isEmpty()) {
      Position target = seen.get(random.nextInt(seen.size()));
      int before = moves;
      members.get(member).seek(target);
      if (moves > before) {
        oracles.get(Origin.of(target.stream())).seekReturned(member);
      }
    }
  }

  /** While a reply is on its way, the program's thread or another fetcher may get a turn. */
  private void handled(RequestType type, ByteBuffer request, boolean succeeded) throws IOException {
    if (type == RequestType.SEEK && succeeded) {
      noteMoves(Codec.decode(request, Requests.Seek.class));
    }
    if (interleaving || members.isEmpty() || random.nextBoolean()) {
      return;
    }
    interleaving = true;
    try {
      if (type == RequestType.POLL && random.nextInt(20) == 0) {
        seek(anyMember());
      } else if (type == RequestType.POLL) {
        pollOrCommit(anyMember());
      } else if (type == RequestType.SEEK) {
        // A real fetcher's own seek would wait for the lock that this thread holds.
        cluster.network.blocked.add(RequestType.SEEK);
        for (int i = 0; i < 6; i++) {
          cluster.stepAFetcher();
        }
      }
    } catch (WalfeedException e) {
      assertEquals(e.getMessage(), WalfeedException.Kind.UNAVAILABLE, e.kind());
    } finally {
      cluster.network.blocked.clear();
      interleaving = false;
    }
  }

  private void noteMoves(Requests.Seek seek) {
    for (Requests.SeekStream moved :
        seek.preview() ? List.<Requests.SeekStream>of() : seek.streams()) {
      RegionStream stream = RegionStream.of(moved.stream());
      oracles.get(Origin.of(stream)).moved(numbers.get(Position.of(stream, moved.position())));
      moves++;
    }
  }

  /** With the faults over, the members that are left must get all the rest. */
  private void drain() throws IOException {
    cluster.heal();
    interleaving = true;
    if (members.isEmpty()) {
      join();
    }
    for (int round = 0; round < 30 || (round < 1_000 && !hasAll()); round++) {
      cluster.runRound();
      members.keySet().forEach(this::pollOrCommit);
    }
    oracles.forEach((origin, oracle) -> oracle.assertHasAll(cluster.written(origin)));
    members.values().forEach(WalfeedConsumer::close);
  }

  private boolean hasAll() {
    return cluster.origins.stream().allMatch(o -> oracles.get(o).hasAll(cluster.written(o)));
  }
}
