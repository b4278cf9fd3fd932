package io.walfeed.replay.attempt;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.source.FakeSource;
import io.walfeed.replay.source.FakeSource.Log;
import io.walfeed.replay.support.ClusterHealth;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.write.EraseCounts;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.Before;
import org.junit.Test;

/** Each test begins with a replay that has caught up with two writes on each of two nodes. */
public class AttemptDecisionsTest {
  private final FakeSource source = new FakeSource();
  private final FakeTarget target = new FakeTarget();
  private final Log first = source.addRegion(1);
  private final Log second = source.addRegion(2);

  @Before
  public void catchUp() throws Exception {
    replay().catchUp();
    write(first, 2);
    write(second, 2);
    assertCatchesUpWithoutABackfill();
  }

  private SteppedReplay replay() {
    return new SteppedReplay(source, target, new Random(1));
  }

  private SteppedReplay copying() {
    SteppedReplay replay = replay();
    replay.config.copyExisting = true;
    return replay;
  }

  private void write(Log log, int writes) {
    for (int i = 0; i < writes; i++) {
      source.write(log, true);
    }
  }

  private void assertComplete() {
    assertTrue(target.data.rows.toString(), target.data.rows.containsAll(source.stored.keySet()));
  }

  private void assertCatchesUpWithoutABackfill() throws Exception {
    assertEquals(List.of(), replay().catchUp().copied);
    assertComplete();
  }

  /** It is refused, also when run again, until the remedy that it names makes up for the gap. */
  private void assertGap(String... parts) throws Exception {
    for (int run = 0; run < 2; run++) {
      String message = assertThrows(FatalException.class, () -> replay().catchUp()).getMessage();
      for (String part : parts) {
        assertTrue(message, message.contains(part));
      }
      assertTrue(message, message.contains("Replay with --copy-existing"));
      source.served().forEach(log -> write(log, 5));
    }
    List<Backfill> copied = copying().catchUp().copied;
    assertFalse(copied.isEmpty());
    copied.forEach(backfill -> assertEquals(List.of(), backfill.erasable()));
    assertComplete();
    source.served().forEach(log -> write(log, 1));
    assertCatchesUpWithoutABackfill();
  }

  /** The target goes back to before a write that the group has committed. */
  private void loseAWriteByRestoringTheTarget(Log log) throws Exception {
    FakeTarget.Data backup = target.data.backUp();
    write(log, 1);
    replay().catchUp();
    target.data = backup;
  }

  @Test
  public void aRestoredTargetGetsRetainedChangesAgain() throws Exception {
    loseAWriteByRestoringTheTarget(first);
    assertCatchesUpWithoutABackfill();
  }

  @Test
  public void aRestoredTargetGetsAStreamThatItHasNoCheckpointFor() throws Exception {
    loseAWriteByRestoringTheTarget(source.addRegion(1));
    assertCatchesUpWithoutABackfill();
  }

  @Test
  public void aRestoredTargetHasAGapWhereTheWalIsGone() throws Exception {
    loseAWriteByRestoringTheTarget(first);
    first.beginning = 3;
    assertGap("root.db1, DataNode 1 region 1, from file 0 offset 2 to file 0 offset 3");
  }

  @Test
  public void aRestoredTargetHasAGapInAStreamWithoutCheckpointWhoseWalIsGone() throws Exception {
    Log third = source.addRegion(1);
    loseAWriteByRestoringTheTarget(third);
    third.beginning = 1;
    assertGap("root.db3", "their WAL is gone");
  }

  @Test
  public void aRestoredTargetHasAGapWhereTheRegionIsGone() throws Exception {
    loseAWriteByRestoringTheTarget(first);
    first.gone = true;
    assertGap("root.db1", "their region is gone");
  }

  @Test
  public void whatTheTopicDoesNotSelectIsNoGap() throws Exception {
    Log third = source.addRegion(1);
    for (Log log : List.of(first, second, third)) {
      source.write(log, false);
      log.beginning = log.writes.size();
    }
    second.gone = true;
    assertCatchesUpWithoutABackfill();
  }

  @Test
  public void anAgentWithoutHistoryGivesAGapOnlyWhereWalIsGone() throws Exception {
    source.keepsHistory = false;
    loseAWriteByRestoringTheTarget(source.addRegion(1));
    assertCatchesUpWithoutABackfill();
    source.write(first, false);
    first.beginning = 3;
    assertGap("too old to tell");
  }

  @Test
  public void aNodeThatIsDownAtTheStartIsCheckedWhenItReturns() throws Exception {
    loseAWriteByRestoringTheTarget(second);
    source.down.add(2);
    SteppedReplay replay = replay();
    replay.open();
    for (int step = 0; step < 50; step++) {
      assertFalse(replay.step());
    }
    source.down.clear();
    replay.goOn();
    assertComplete();
  }

  @Test
  public void itHasNotCaughtUpWhileReplicasHaveWritesOfARetiredNode() throws Exception {
    source.awaitsReplicas = true;
    SteppedReplay replay = replay();
    replay.open();
    for (int step = 0; step < 50; step++) {
      assertFalse(replay.step());
    }
    assertTrue("asked " + source.askedForReplicas + " times", source.askedForReplicas < 25);
    source.awaitsReplicas = false;
    replay.goOn();
    assertComplete();
  }

  @Test
  public void aNodeThatStaysDownEndsTheWait() {
    source.down.add(2);
    String message = assertThrows(FatalException.class, () -> replay().catchUp()).getMessage();
    assertTrue(message, message.startsWith("not caught up: DataNodes [2] are down"));
  }

  @Test
  public void progressBeyondTheEndOfAStreamIsAGap() throws Exception {
    source.cutBack(first, 0);
    write(first, 1);
    assertGap("restore from a backup", "root.db1");
  }

  @Test
  public void aRestoredStreamThatHasGrownToTheSameLengthIsAGap() throws Exception {
    source.cutBack(first, 1);
    write(first, 1);
    assertGap("restore from a backup", "from file 0 offset 1");
  }

  @Test
  public void aRestoredStreamThatHasGrownPastTheProgressIsAGap() throws Exception {
    source.cutBack(first, 1);
    write(first, 4);
    assertGap("restore from a backup");
  }

  @Test
  public void aCommitThatTheNodeForgotIsNoGapAndIsSentAgain() throws Exception {
    first.committed = 0;
    source.nowMs += 60_000;
    assertCatchesUpWithoutABackfill();
    assertEquals(2, first.committed);
  }

  @Test
  public void aResetIsUndoneWhileTheWalIsThere() throws Exception {
    write(first, 1);
    first.move(3);
    second.move(0);
    assertCatchesUpWithoutABackfill();
  }

  @Test
  public void aResetPastWalThatIsGoneIsAGap() throws Exception {
    write(first, 1);
    first.move(3);
    first.beginning = 3;
    assertGap("was moved past");
  }

  @Test
  public void aLostGroupIsAGapEvenIfSomeoneMakesItAgain() throws Exception {
    source.groupExists = false;
    assertThrows(FatalException.class, () -> replay().catchUp());
    assertFalse("a refusal makes no group", source.groupExists);
    source.join(Set.of());
    assertGap("no longer has group t", "the whole topic");
  }

  @Test
  public void aGroupThatWasMadeAnewUnnoticedIsAGap() throws Exception {
    write(first, 1);
    source.groupExists = false;
    source.join(Set.of());
    assertGap("created again", "the whole topic");
  }

  @Test
  public void aNodeRemovedUndrainedIsAGap() throws Exception {
    write(second, 1);
    source.remove(2, true);
    assertGap("DataNode 2 has left the cluster before the group had read");
  }

  @Test
  public void aNodeRemovedWithoutARecordIsAGapEvenIfItHadNoStream() throws Exception {
    source.nodes.add(3);
    replay().catchUp();
    write(source.addRegion(3), 1);
    source.remove(3, false);
    assertGap("DataNode 3 has left", "nothing shows");
  }

  @Test
  public void aNodeThatCameAndWentWhileTheReplayWasStoppedIsAGap() throws Exception {
    source.nodes.add(3);
    write(source.addRegion(3), 1);
    source.remove(3, true);
    assertGap("DataNode 3 has left");
  }

  @Test
  public void aNodeRemovedDuringTheRunIsAGap() throws Exception {
    write(second, 100);
    SteppedReplay replay = replay();
    replay.open();
    replay.step();
    source.remove(2, true);
    assertThrows(FatalException.class, replay::goOn);
    assertGap("DataNode 2 has left");
  }

  @Test
  public void aDrainedNodeIsNoGap() throws Exception {
    source.remove(2, true);
    assertCatchesUpWithoutABackfill();
  }

  @Test
  public void aDrainedNodeIsAGapForATargetThatIsBehindItsGroup() throws Exception {
    FakeTarget.Data backup = target.data.backUp();
    write(first, 1);
    write(second, 1);
    replay().catchUp();
    source.remove(2, true);
    target.data = backup;
    assertGap("behind the group that drained it");
  }

  @Test
  public void copyExistingCopiesOrSaysWhyNot() throws Exception {
    assertEquals(1, copying().catchUp().copied.size());
    SteppedReplay again = copying().catchUp();
    assertEquals(List.of(), again.copied);
    assertTrue(again.log.toString(), again.log.get(0).startsWith("--copy-existing copies nothing"));

    SteppedReplay erasing = copying();
    erasing.config.allowErase = true;
    assertEquals(1, erasing.catchUp().copied.size());
    assertEquals("once a process, not once an attempt", 1, erasing.catchUp().copied.size());
  }

  @Test
  public void aUserWhoCannotSeeIsRefusedBeforeAGroupIsMade() {
    source.groupExists = false;
    source.hidesSeries = true;
    assertThrows(FatalException.class, () -> copying().catchUp());
    assertFalse(source.groupExists);
  }

  @Test
  public void anErasureThatAMissingReplicaPreventedIsRepeatedWhenItIsBack() throws Exception {
    target.data.backfills.put(
        new Backfill.Id(Backfill.Kind.SUSPECT, "root.db1", ""),
        Backfill.ofDatabase(Backfill.Kind.SUSPECT, "root.db1"));
    source.down.add(2);
    SteppedReplay replay = replay();
    replay.countsInOutage = new EraseCounts(0, 0, 0, 4);
    write(first, 3);
    replay.open();
    for (int step = 0; step < 100; step++) {
      assertFalse(replay.step());
    }
    assertComplete();
    assertEquals(1, replay.copied.size());
    assertTrue(
        replay.log.toString(),
        replay.log.contains(
            "Left 4 rows of root.db1 that IoTDB does not return: 4 until every DataNode is up"));

    source.down.clear();
    long returnedMs = source.nowMs;
    replay.goOn();
    assertTrue(source.nowMs >= returnedMs + ClusterHealth.REPLICA_CATCH_UP_MS);
    assertTrue(replay.copied.size() > 1);
    assertTrue(target.data.backfills.isEmpty());
  }

  @Test
  public void aRepairThatMayHaveReadAStaleReplicaIsRepeatedWhenAllAreBack() throws Exception {
    Backfill repair = Backfill.ofDatabase(Backfill.Kind.SUSPECT, "root.db1");
    target.data.backfills.put(repair.id(), repair);
    source.down.add(2);
    SteppedReplay replay = replay();
    replay.open();
    for (int step = 0; step < 100; step++) {
      assertFalse(replay.step());
    }
    assertEquals(List.of(repair), replay.copied);

    source.down.clear();
    replay.goOn();
    assertEquals(List.of(repair, repair), replay.copied);
    assertTrue(target.data.backfills.isEmpty());
  }

  @Test(timeout = 60_000)
  public void aNodeThatHasJustReturnedDelaysTheBackfills() throws Exception {
    Backfill lastPass =
        Backfill.ofDatabase(Backfill.Kind.CROSSED, "root.db1").nextPass().nextPass();
    Backfill loaded = Backfill.ofDatabase(Backfill.Kind.LOADED, "root.db1");
    source.down.add(2);
    SteppedReplay replay = replay();
    replay.config.untilCaughtUp = false;
    replay.open();
    replay.step();
    target.data.backfills.put(lastPass.id(), lastPass);
    target.data.backfills.put(loaded.id(), loaded);
    source.down.clear();
    long returnedMs = source.nowMs;
    while (replay.copied.isEmpty()) {
      replay.step();
    }
    assertEquals(List.of(loaded), replay.copied);
    assertTrue(source.nowMs - returnedMs >= ClusterHealth.REPLICA_CATCH_UP_MS);
    while (replay.copied.size() == 1) {
      replay.step();
    }
    assertTrue(source.nowMs - returnedMs >= 60_000);
  }

  @Test
  public void theLagCountsAWaitingBackfillAndAChangeThatWaitsBehindIt() throws Exception {
    SteppedReplay replay = copying();
    replay.open();
    long later = System.currentTimeMillis() + 60_000;
    assertTrue(replay.counters.lag(later).toSeconds() >= 60);

    ChangeOrigin origin = new ChangeOrigin(first.at(2), first.at(3), 1_000);
    SourceRows rows =
        SourceRows.ofDevice(List.of(), DeviceKey.device("root.db1.d"), new long[] {9}, List.of());
    List<FeedItem> work = List.of(new FeedItem.Write(origin, TableId.tree("root.db1"), rows));
    assertEquals("it is paused", 0, replay.pool.admit(work, 0, 0));
    assertEquals(Duration.ofSeconds(4), replay.counters.lag(5_000));

    replay.goOn();
    assertEquals(Duration.ZERO, replay.counters.lag(later));
    replay.counters.outageBegan(later);
    assertEquals(Duration.ofSeconds(3), replay.counters.lag(later + 3_000));
  }
}
