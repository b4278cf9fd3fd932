package io.walfeed.it.cluster;

import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.time.Instant;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** Causes one fault after another on three DataNodes. {@code -Dwalfeed.firstSeed} chooses them. */
final class RandomFaults {
  /** What the faults do to the consumers, if there are any. */
  interface Consumers {
    /** Starts or stops the member of the group that mostly has none. */
    default void setAbsentReads(boolean reads) throws Exception {}

    default void restart() throws Exception {}
  }

  final Map<String, Integer> counts = new TreeMap<>();
  private final Random random = new Random(Long.getLong("walfeed.firstSeed", 1));
  private final Sandbox sandbox;
  private final ChangeLoad load;
  private final Consumers consumers;
  private int caused;

  RandomFaults(Sandbox sandbox, ChangeLoad load, Consumers consumers) {
    this.sandbox = sandbox;
    this.load = load;
    this.consumers = consumers;
  }

  /** Returns once the fault is over, and some more writes have been acknowledged. */
  void next() throws Exception {
    String name = causeAFault();
    counts.merge(name, 1, Integer::sum);
    System.out.printf("%s fault %d: %s%n", Instant.now(), ++caused, name);
    load.awaitWrites(20 + random.nextInt(60));
  }

  private String causeAFault() throws Exception {
    int number = 1 + random.nextInt(3);
    DataNode victim = sandbox.dataNode(number);
    Topology topology = new Topology(sandbox, sandbox.dataNode(number % 3 + 1));
    int dice = random.nextInt(100);
    if (dice < 50) {
      if (dice < 47) {
        victim.kill();
      } else {
        victim.stop();
      }
      // In half of them, the group with a backlog reads while the DataNode is away.
      consumers.setAbsentReads(random.nextBoolean());
      Thread.sleep(random.nextInt(4_000));
      victim.start();
      topology.awaitAllRunning();
      consumers.setAbsentReads(false);
      return dice < 47 ? "kill" : "stop";
    }
    if (dice < 74) {
      boolean untilNoticed = dice < 53;
      int id = victim.id();
      topology.frozen(
          victim,
          () -> {
            if (untilNoticed) {
              topology.awaitNoticedDown(id);
              consumers.setAbsentReads(true);
            }
            Thread.sleep(1_000 + random.nextInt(4_000));
          });
      topology.awaitAllRunning();
      consumers.setAbsentReads(false);
      return untilNoticed ? "long freeze" : "short freeze";
    }
    if (dice < 86) {
      topology.withoutLeaders(victim, () -> load.awaitWrites(20));
      return "read-only";
    }
    consumers.restart();
    return "consumers restarted";
  }
}
