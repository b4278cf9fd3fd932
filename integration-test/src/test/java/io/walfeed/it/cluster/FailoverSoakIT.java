package io.walfeed.it.cluster;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.BackgroundWrites;
import io.walfeed.it.support.Cells;
import io.walfeed.sandbox.Sandbox;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.Test;

/**
 * Random faults on three DataNodes under load, as many as {@code -Dwalfeed.faults} says. It prints
 * its result.
 */
public class FailoverSoakIT {
  private static final int FAULTS = Integer.getInteger("walfeed.faults", 0);
  private static final int REPLICAS = Integer.getInteger("walfeed.replicas", 2);
  private static final int CHECK_EVERY = 25;
  private static final long SETTLING_MS = 30_000;

  private static final boolean WITHOUT_AGENT = Boolean.getBoolean("walfeed.withoutAgent");

  private FailoverRig rig;

  @Test
  public void noAcknowledgedWriteIsLost() throws Exception {
    assumeTrue("It needs -Dwalfeed.faults=N", FAULTS > 0 && !WITHOUT_AGENT);
    try (FailoverRig started = new FailoverRig(FailoverRig.withQuickFailover(cluster()))) {
      rig = started;
      rig.start();
      RigConsumers consumers = new RigConsumers();
      RandomFaults faults = new RandomFaults(rig.sandbox, rig.load, consumers);
      for (int fault = 1; fault <= FAULTS; fault++) {
        faults.next();
        if (fault % CHECK_EVERY == 0) {
          Set<Long> soFar = Set.copyOf(rig.load.acknowledged.keySet());
          Await.until(
              "the client has all so far", () -> rig.client.writes.keySet().containsAll(soFar));
          rig.replay.values();
        }
      }
      rig.stopWriting();
      consumers.setAbsentReads(true);
      try {
        rig.assertAllAcknowledgedAreDelivered();
        rig.assertRepeatsAreMarked(FAULTS);
        rig.awaitCommitted();
        rig.replay.awaitBackfills();
        assertEquals(List.of(), rig.wrongInTarget(ChangeLoad.selectOnAllReplicas(rig.sandbox)));
      } finally {
        printResult(faults);
      }
    }
  }

  /** Why the target may have any replica's value. Once this fails, that can be made stricter. */
  @Test
  public void withoutTheAgentIotdbsReplicasDifferToo() throws Exception {
    assumeTrue("It needs -Dwalfeed.withoutAgent=true", FAULTS > 0 && WITHOUT_AGENT);
    try (Sandbox sandbox = cluster().agent(false).start();
        ChangeLoad load = new ChangeLoad(sandbox.dataNodes())) {
      Topology topology = new Topology(sandbox, sandbox.dataNode(1));
      topology.execute("CREATE DATABASE " + ChangeLoad.DATABASE);
      RandomFaults faults = new RandomFaults(sandbox, load, new RandomFaults.Consumers() {});
      try (BackgroundWrites writes = load.start(topology)) {
        for (int fault = 1; fault <= FAULTS; fault++) {
          faults.next();
        }
      }
      // Ample time for the replicas to send each other what they still have.
      Thread.sleep(SETTLING_MS);
      long differences = load.differences(ChangeLoad.selectOnAllReplicas(sandbox));
      System.out.printf(
          "faults: %s%npoints: %d; IoTDB's replicas differ at %d%n",
          faults.counts, load.expected.size(), differences);
      assertTrue("the replicas agree", differences > 0);
    }
  }

  /** With SYNC, IoTDB itself loses no acknowledged write in a kill. */
  private static Sandbox.Builder cluster() {
    return FailoverRig.cluster("soak", REPLICAS).set("wal_mode", "SYNC");
  }

  private final class RigConsumers implements RandomFaults.Consumers {
    private boolean absentReads;

    @Override
    public void restart() throws Exception {
      rig.client.close();
      rig.replay.disconnect();
      rig.load.awaitWrites(20);
      rig.client.start();
      rig.replay.connect();
    }

    @Override
    public void setAbsentReads(boolean reads) throws InterruptedException {
      if (reads && !absentReads) {
        rig.absent.start();
      } else if (!reads) {
        rig.absent.close();
      }
      absentReads = reads;
    }
  }

  private void printResult(RandomFaults faults) throws Exception {
    List<Map<Cells.Key, Long>> answers = ChangeLoad.selectOnAllReplicas(rig.sandbox);
    Map<Cells.Key, Long> selected = answers.get(0);
    Map<Cells.Key, Long> target = rig.replay.values();
    System.out.printf(
        "faults: %s%nacknowledged: %d writes, %d deletes%n",
        faults.counts, rig.load.acknowledged.size(), rig.load.deletions.size());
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
        rig.load.differences(answers),
        rig.load.differences(List.of(selected, rig.load.expected)),
        rig.load.differences(List.of(target, selected)),
        rig.load.differences(List.of(target, rig.load.expected)),
        rig.wrongInTarget(answers).size());
  }
}
