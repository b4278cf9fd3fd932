package io.walfeed.it.cluster;

import static org.junit.Assert.assertEquals;
import static org.junit.Assume.assumeTrue;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.sandbox.DataNode;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import org.junit.Test;

/**
 * Random faults on three DataNodes under load, as many as {@code -Dwalfeed.faults} says. It prints
 * its result.
 */
public class FailoverSoakIT {
  private static final int FAULTS = Integer.getInteger("walfeed.faults", 0);
  private static final int REPLICAS = Integer.getInteger("walfeed.replicas", 2);
  private static final int CHECK_EVERY = 25;

  private final Random random = new Random(Long.getLong("walfeed.firstSeed", 1));
  private final Map<String, Integer> counts = new TreeMap<>();
  private FailoverRig rig;
  private boolean absentReads;

  @Test
  public void noAcknowledgedWriteIsLost() throws Exception {
    assumeTrue("It needs -Dwalfeed.faults=N", FAULTS > 0);
    // With SYNC, IoTDB itself loses no acknowledged write in a kill.
    try (FailoverRig started =
        new FailoverRig(
            FailoverRig.withQuickFailover(FailoverRig.cluster("soak", REPLICAS))
                .set("wal_mode", "SYNC"))) {
      rig = started;
      rig.start();
      for (int fault = 1; fault <= FAULTS; fault++) {
        String name = causeAFault();
        counts.merge(name, 1, Integer::sum);
        System.out.printf("%s fault %d: %s%n", Instant.now(), fault, name);
        rig.load.awaitWrites(20 + random.nextInt(60));
        if (fault % CHECK_EVERY == 0) {
          Set<Long> soFar = Set.copyOf(rig.load.acknowledged.keySet());
          Await.until(
              "the client has all so far", () -> rig.client.writes.keySet().containsAll(soFar));
          rig.replay.values();
        }
      }
      rig.stopWriting();
      setAbsentReads(true);
      try {
        rig.assertAllAcknowledgedAreDelivered();
        rig.assertRepeatsAreMarked(FAULTS);
        rig.awaitCommitted();
        List<Map<Cells.Key, Long>> answers = rig.answersOfAllReplicas();
        Await.untilAsserted(() -> assertEquals(List.of(), rig.wrongInTarget(answers)));
      } finally {
        printResult();
      }
    }
  }

  private void setAbsentReads(boolean reads) throws InterruptedException {
    if (reads && !absentReads) {
      rig.absent.start();
    } else if (!reads) {
      rig.absent.close();
    }
    absentReads = reads;
  }

  private String causeAFault() throws Exception {
    int number = 1 + random.nextInt(3);
    DataNode victim = rig.sandbox.dataNode(number);
    Topology topology = rig.through(rig.sandbox.dataNode(number % 3 + 1));
    int dice = random.nextInt(100);
    if (dice < 50) {
      if (dice < 47) {
        victim.kill();
      } else {
        victim.stop();
      }
      // In half of them, the group with a backlog reads while the DataNode is away.
      setAbsentReads(random.nextBoolean());
      Thread.sleep(random.nextInt(4_000));
      victim.start();
      topology.awaitAllRunning();
      setAbsentReads(false);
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
              setAbsentReads(true);
            }
            Thread.sleep(1_000 + random.nextInt(4_000));
          });
      topology.awaitAllRunning();
      setAbsentReads(false);
      return untilNoticed ? "long freeze" : "short freeze";
    }
    if (dice < 86) {
      topology.withoutLeaders(victim, () -> rig.load.awaitWrites(20));
      return "read-only";
    }
    rig.client.close();
    rig.replay.disconnect();
    rig.load.awaitWrites(20);
    rig.client.start();
    rig.replay.connect();
    return "consumers restarted";
  }

  private void printResult() throws Exception {
    List<Map<Cells.Key, Long>> answers = rig.answersOfAllReplicas();
    Map<Cells.Key, Long> selected = answers.get(0);
    Map<Cells.Key, Long> target = rig.replay.values();
    System.out.printf(
        "faults: %s%nacknowledged: %d writes, %d deletes%n",
        counts, rig.load.acknowledged.size(), rig.load.deletions.size());
    for (FeedRecorder feed : rig.feeds()) {
      long missing =
          rig.load.acknowledged.keySet().stream()
              .filter(value -> !feed.writes.containsKey(value))
              .count();
      System.out.printf("group %s: %d missing, %d repeats%n", feed.group, missing, feed.repeats());
    }
    System.out.printf(
        "marked: client %d, absent %d; repeated with no mark: %d%n",
        rig.client.marked.get(), rig.absent.marked.get(), rig.client.unmarkedRepeats.size());
    System.out.printf(
        "points: %d; IoTDB's replicas differ at %d; IoTDB from the acknowledged at %d; the target from IoTDB at %d, from the acknowledged at %d, from all at %d%n",
        rig.load.expected.size(),
        differences(answers),
        differences(List.of(selected, rig.load.expected)),
        differences(List.of(target, selected)),
        differences(List.of(target, rig.load.expected)),
        rig.wrongInTarget(answers).size());
  }

  private long differences(List<Map<Cells.Key, Long>> sides) {
    return sides.stream()
        .flatMap(side -> side.keySet().stream())
        .distinct()
        .filter(key -> !rig.load.inDoubt.contains(key))
        .filter(key -> sides.stream().map(side -> side.get(key)).distinct().count() > 1)
        .count();
  }
}
