package io.walfeed.broker;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import com.google.common.io.MoreFiles;
import io.walfeed.log.EventIntent;
import io.walfeed.log.StrayWal;
import io.walfeed.log.WriteOrigin;
import io.walfeed.protocol.Event;
import io.walfeed.wal.Damage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.Test;

/** A delete or a load reaches each group once, or else a notice does. */
public class EventDeliveryTest extends BrokerTestBase {
  private static final Event DELETE =
      new Event(Event.Kind.DELETE, List.of("root.db.in.v"), null, List.of(), List.of(), 1, 2);
  private static final Event UNCERTAIN = DELETE.withKind(Event.Kind.UNCERTAIN_DELETE);
  private static final List<Event> LOAD = List.of(DELETE.withKind(Event.Kind.LOAD));

  private interface Harm {
    void to(Path journal, long sizeAfterFirstRecord) throws IOException;
  }

  private void assertNoticeAfter(Harm harm) throws IOException {
    RawClient client = join("g");
    RawClient ahead = join("ahead");
    Path journal = region.log().range().directory().resolve("0.events");
    region.record(DELETE);
    long size = Files.size(journal);
    region.write(SELECTED);
    client.drainAndCommit();
    region.record(DELETE);
    region.roll();
    ahead.drainAndCommit();
    rig.stop();
    harm.to(journal, size);
    for (int run = 0; run < 2; run++) {
      rig.restart();
      assertEquals(List.of("UNOBSERVED"), join("g").drain());
      assertEquals(List.of(), join("ahead").drain());
      rig.stop();
    }
    rig.restart();
  }

  @Test
  public void aTruncatedJournalIsANoticeForAGroupThatHadPassedItsLastSoundRecord()
      throws IOException {
    assertNoticeAfter((journal, first) -> Damage.truncate(journal, Files.size(journal) - 10));
  }

  @Test
  public void soIsOneThatIsCutBetweenTwoRecords() throws IOException {
    assertNoticeAfter(Damage::truncate);
  }

  @Test
  public void soIsAMissingOne() throws IOException {
    assertNoticeAfter((journal, first) -> Files.delete(journal));
  }

  @Test
  public void aCrashInTheMiddleOfADeleteGivesANoticeOnce() throws IOException {
    join("g");
    region.tap().beginDeleteOrLoad(List.of(UNCERTAIN)).resolve(List.of(DELETE));
    region.tap().beginDeleteOrLoad(List.of(UNCERTAIN));
    for (int run = 0; run < 2; run++) {
      rig.crash();
      rig.restart();
      assertEquals(List.of("DELETE", "UNCERTAIN_DELETE"), join("g").drain());
    }
  }

  @Test
  public void aWalThatIsOpenedAgainDuringAStopIsNoNewRegionAndItsLocalWritesAreOneNotice()
      throws IOException {
    join("g");
    region.record(DELETE);
    assertNull(rig.broker().strayWal(1));
    rig.stop();
    assertNull(rig.broker().strayWal(2));
    StrayWal stray = rig.broker().strayWal(1);
    List.of(5, WriteOrigin.LOCAL, WriteOrigin.LOCAL).forEach(stray::entryAccepted);
    rig.restart();
    region.record(DELETE);
    assertEquals(List.of("DELETE", "UNOBSERVED", "DELETE"), join("g").drain());
  }

  @Test
  public void aClientGetsOnlyKindsThatItHasNamed() {
    RawClient current = join("g");
    region.record(UNCERTAIN);
    assertEquals(List.of("UNCERTAIN_DELETE"), current.drain());
    current.disconnect();
    RawClient old = new RawClient(rig, "g");
    old.join("member", List.of("a-feature-of-a-later-release"));
    assertEquals(List.of("UNOBSERVED"), old.drain());
  }

  private void hold(String load) {
    EventIntent intent = region.tap().beginDeleteOrLoad(LOAD);
    rig.broker().loadNotices().hold(load, 1, intent, LOAD);
  }

  @Test
  public void aReplicaReportsALoadIfItIsNamedOrHearsNothing() {
    RawClient client = join("g");
    List.of("ours", "theirs", "forgotten").forEach(this::hold);
    rig.broker().loadNotices().reportersChosen("theirs", Map.of(1, 2));
    settle();
    assertEquals(List.of(), client.drain());
    rig.broker().loadNotices().reportersChosen("ours", Map.of(1, WriteOrigin.LOCAL));
    assertEquals(List.of("LOAD"), client.drain());
    rig.advance(PendingLoadNotices.LONGEST_HOLD_MS);
    settle();
    assertEquals(List.of("LOAD"), client.drain());
  }

  @Test
  public void aRemovedFolderIsMadeAgainFromWhatTheHostStillHas() throws IOException {
    RawClient current = join("current");
    RawClient behind = join("behind");
    writeFile(SELECTED);
    current.drainAndCommit();
    region.write(SELECTED);
    region.record(DELETE);
    settle();
    MoreFiles.deleteRecursively(region.log().range().directory().getParent());
    settle();
    region.write(SELECTED);

    assertEquals(List.of("INSERT", "DELETE", "INSERT"), current.drain());
    behind.drain();
    assertTrue(behind.cursors().get(0).failure().contains("is lost"));
    behind.seekToBeginning();
    rig.crash();
    rig.restart();
    assertEquals(List.of("INSERT", "DELETE", "INSERT"), join("behind").drain());
  }
}
