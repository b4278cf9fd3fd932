package io.walfeed.it.cluster;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import io.walfeed.it.release.EarlierRelease;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Host;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.DataNode;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.Test;

/**
 * DataNodes die, freeze, restart and are upgraded under writes, overwrites and deletes. The longer
 * tests need {@code -Dwalfeed.long=true}.
 */
public class FailoverIT {
  /** Four seconds of the load, which each DataNode takes a third of. */
  private static final int MOST_REPEATS_A_FAULT = 200;

  private static void assumeLongTests() {
    assumeTrue("It needs -Dwalfeed.long=true", Boolean.getBoolean("walfeed.long"));
  }

  private static void assertFewRepeats(FailoverRig rig, int faults) {
    rig.assertRepeatsAreMarked(faults);
    for (FeedRecorder feed : rig.feeds()) {
      assertTrue(
          feed.group + " has had " + feed.repeats() + " repeats",
          feed.repeats() <= faults * MOST_REPEATS_A_FAULT);
    }
  }

  @Test
  public void aLeaderIsLostWithItsDiskAndItsReplicasDeliverWhatIotdbStillHas() throws Exception {
    try (FailoverRig rig =
        new FailoverRig(FailoverRig.withQuickFailover(FailoverRig.cluster("lost-disk", 2)))) {
      rig.start();
      rig.replay.disconnect();
      rig.load.awaitWrites(100);
      Set<ChangeLoad.Deletion> replicatedDeletes = Set.copyOf(rig.load.deletions);
      Set<Long> replicated = Set.copyOf(rig.load.acknowledged.keySet());
      rig.load.awaitWrites(150);
      DataNode victim = rig.sandbox.dataNode(1);
      DataNode survivor = rig.sandbox.dataNode(2);
      int id = victim.id();
      victim.kill();
      MoreFiles.deleteRecursively(
          victim.dir().resolve("data"), RecursiveDeleteOption.ALLOW_INSECURE);

      rig.load.awaitWrites(100);
      Await.untilAsserted(
          () ->
              assertMentions(
                  rig.walfeed(0, "status --group absent"),
                  " for " + id,
                  "to come from DataNode",
                  "walfeed node retire " + id));
      rig.absent.start();
      rig.replay.connect();
      rig.load.awaitWrites(100);
      rig.stopWriting();

      rig.assertDelivered(replicated);
      rig.assertDelivered(ChangeLoad.select(survivor).values());
      assertTrue(
          !replicatedDeletes.isEmpty() && rig.absent.deletions.containsAll(replicatedDeletes));
      assertTrue("nothing is marked", rig.absent.marked.get() > 50);
      assertFewRepeats(rig, 1);
      rig.assertTargetConverges(survivor);

      assertMentions(rig.walfeed(0, "node retire " + id), "DataNode " + id + " is retired");
      rig.awaitCommitted();
      assertFalse(rig.walfeed(0, "status").contains("is missing:"));
      Await.until("the replay waits for no DataNode", () -> rig.replay.missingNodes().isEmpty());
      rig.assertTargetConverges(survivor);
      rig.client.close();
      rig.walfeed(0, "tail --until-caught-up --group client --topic " + FailoverRig.TOPIC);
    }
  }

  @Test
  public void aFrozenNodeIsTakenOverAndDoesNotRepeatItsBacklogWhenItReturns() throws Exception {
    assumeLongTests();
    try (FailoverRig rig =
        new FailoverRig(FailoverRig.withQuickFailover(FailoverRig.cluster("freeze", 3)))) {
      rig.start();
      rig.load.awaitWrites(1_000);
      Set<Long> replicated = Set.copyOf(rig.load.acknowledged.keySet());
      rig.load.awaitWrites(150);
      rig.through(rig.sandbox.dataNode(2))
          .frozen(
              rig.sandbox.dataNode(1),
              () -> {
                rig.absent.start();
                Await.until(
                    "the replicas deliver its backlog",
                    () -> rig.absent.writes.keySet().containsAll(replicated));
                rig.load.awaitWrites(150);
              });
      rig.load.awaitWrites(300);
      assertNothingIsLost(rig);
      assertTrue("too little was taken over", rig.absent.marked.get() > MOST_REPEATS_A_FAULT);
      assertFewRepeats(rig, 1);
    }
  }

  private static void assertNothingIsLost(FailoverRig rig) throws Exception {
    rig.stopWriting();
    rig.assertAllAcknowledgedAreDelivered();
    rig.awaitCommitted();
    rig.assertTargetConverges(rig.sandbox.dataNode(2));
  }

  private static void restartInTurn(FailoverRig rig, Consumer<DataNode> whileStopped)
      throws Exception {
    for (DataNode node : rig.sandbox.dataNodes()) {
      node.stop();
      whileStopped.accept(node);
      node.start();
      rig.through(node).awaitAllRunning();
      rig.load.awaitWrites(300);
    }
  }

  @Test
  public void aRollingRestartNeedsNoTakeover() throws Exception {
    assumeLongTests();
    // The default time could pass during one restart on a busy machine.
    try (FailoverRig rig =
        new FailoverRig(
            FailoverRig.cluster("rolling", 2)
                .set("subscription_consensus_failover_after_in_ms", "5m"))) {
      rig.start();
      restartInTurn(rig, node -> {});
      rig.absent.start();
      assertNothingIsLost(rig);
      assertEquals(0, rig.client.marked.get() + rig.absent.marked.get());
      assertFewRepeats(rig, 1);
    }
  }

  @Test
  public void aRollingUpgradeFromTheFirstReleaseLosesNothingAndThenFailsOver() throws Exception {
    assumeLongTests();
    assumeTrue("The first release runs on 2.0.1-beta alone", Host.IOTDB.home().isEmpty());
    try (FailoverRig rig =
        new FailoverRig(
            FailoverRig.cluster("rolling-upgrade", 2)
                .agentJar(EarlierRelease.all().get(0).agentJar()))) {
      rig.start();
      // The absent group's backlog begins in files that the first release has retained.
      Set<Long> ofFirstRelease = Set.copyOf(rig.load.acknowledged.keySet());
      restartInTurn(
          rig,
          node ->
              node.agentJar(Checkout.agentJar())
                  .set("subscription_consensus_failover_after_in_ms", "5s"));
      rig.sandbox.dataNode(1).stop();
      rig.absent.start();
      rig.load.awaitWrites(100);
      rig.assertDelivered(ofFirstRelease);
      // After a restart IoTDB can take a minute to replicate again, so it is asked what it has.
      rig.assertDelivered(ChangeLoad.select(rig.sandbox.dataNode(2)).values());
      rig.sandbox.dataNode(1).start();
      assertNothingIsLost(rig);
      assertTrue(
          rig.client.repeats() + " repeats", rig.client.repeats() <= 4 * MOST_REPEATS_A_FAULT);
    }
  }
}
