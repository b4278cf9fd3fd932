package io.walfeed.group;

import static io.walfeed.broker.RawClient.assertRefused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import com.google.common.io.MoreFiles;
import io.walfeed.broker.BrokerTestBase;
import io.walfeed.broker.RawClient;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.StreamId;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.Test;

/** A group can always tell whether it has missed a change. */
public class GroupHistoryTest extends BrokerTestBase {
  private static final LogPosition AFTER_ONE_ROW = LogPosition.at(0, SELECTED.length);

  @Test
  public void aSeekBeforeTheRetainedWalFailsOnlyIfItLosesASelectedChange() throws IOException {
    RawClient client = join("g");
    region.write(SELECTED);
    client.drainAndCommit();
    writeFile(OTHER);
    writeFile(OTHER);
    client.drainAndCommit();
    settle();
    rig.crash();
    rig.restart();
    assertEquals(2, region.log().beginning().file());

    RawClient back = join("g");
    Replies.StreamHistory past = back.history().streams().get(0);
    assertEquals(LogPosition.ZERO, past.start());
    assertEquals(AFTER_ONE_ROW, past.selectedEnd());
    assertRefused(Failure.Code.OUT_OF_RANGE, () -> back.seek(past.id(), LogPosition.ZERO));
    region.write(SELECTED);
    back.seek(past.id(), AFTER_ONE_ROW);
    assertEquals(List.of("INSERT"), back.drain());
  }

  @Test
  public void whatASeekSkipsCountsAsSelected() throws IOException {
    RawClient client = join("g");
    region.write(SELECTED);
    StreamId stream = client.history().streams().get(0).id();
    client.seek(stream, AFTER_ONE_ROW);
    assertEquals(AFTER_ONE_ROW, client.history().streams().get(0).selectedEnd());
  }

  @Test
  public void aStreamThatIsGoneStaysInTheHistory() throws IOException {
    RawClient client = join("g");
    region.write(SELECTED);
    Path retained = region.log().range().directory();
    region.drop();
    client.drainAndCommit();
    settle();
    settle();
    assertFalse(Files.exists(retained));
    rig.restart();

    RawClient back = new RawClient(rig, "g");
    assertNull(back.join("member", Feature.allNames()).expiry());
    Replies.StreamHistory past = back.history().streams().get(0);
    assertEquals(
        new Replies.StreamHistory(past.id(), "root.db", LogPosition.ZERO, AFTER_ONE_ROW, true),
        past);
  }

  @Test
  public void theFolderOfARegionThatHasLeftDoesNotVanishInSilence() throws IOException {
    join("g");
    region.write(SELECTED);
    region.drop();
    settle();
    MoreFiles.deleteRecursively(region.log().range().directory());
    rig.restart();

    RawClient back = new RawClient(rig, "g");
    assertTrue(
        back.join("member", Feature.allNames()).expiry().contains("regions [1] was removed"));
    assertTrue(AFTER_ONE_ROW.isBefore(back.history().streams().get(0).selectedEnd()));
  }

  @Test
  public void aJumpOfTheWallClockExpiresNoGroup() throws IOException {
    join("g").disconnect();
    region.write(SELECTED);
    rig.wall.advance(8 * 24 * EXPIRY_MS);
    settle();
    assertEquals(List.of("INSERT"), join("g").drain());
  }

  private String expireWithAnUnreadRow() throws IOException {
    join("g").disconnect();
    rig.advance(5);
    String arrival = Instant.ofEpochMilli(rig.wall.millis()).toString();
    region.write(SELECTED);
    rig.advance(EXPIRY_MS);
    settle();
    rig.crash();
    rig.restart();
    return arrival;
  }

  @Test
  public void aGroupThatReturnsAfterExpiryIsToldOnceWhatItMissed() throws IOException {
    String arrival = expireWithAnUnreadRow();
    RawClient back = new RawClient(rig, "g");
    String told = back.join("member", Feature.allNames()).expiry();
    assertTrue(told, told.contains("had expired") && told.contains("changes from " + arrival));
    assertEquals(
        "that answer may have been lost", told, back.join("member", Feature.allNames()).expiry());
    region.write(SELECTED);
    assertEquals(List.of("INSERT"), back.drain());
    assertNull(back.join("member", Feature.allNames()).expiry());
  }

  @Test
  public void aClientOfTheFirstReleaseIsToldByItsFirstPollEvenAfterARestart() throws IOException {
    expireWithAnUnreadRow();
    assertNull(new RawClient(rig, "g").join("member", List.of()).expiry());
    rig.crash();
    rig.restart();
    RawClient old = new RawClient(rig, "g");
    old.join("member", List.of());
    // Moving one stream shows no knowledge of the gap.
    Replies.StreamHistory stream = old.history().streams().get(0);
    old.seek(stream.id(), region.log().tail().position());
    assertRefused(Failure.Code.STREAM_FAILED, old::drain, "had expired");
    assertEquals(List.of(), old.drain());
  }

  @Test
  public void aRemovedDataNodeRecordsWhichGroupsHadAllThatTheirTopicSelects() throws Exception {
    RawClient drained = join("drained");
    RawClient behind = join("behind");
    region.write(SELECTED);
    drained.drainAndCommit();
    behind.drain();
    region.write(OTHER);
    rig.broker().awaitDrained();

    assertEquals(List.of(new Replies.RemovedNode(1, true)), drained.history().removedNodes());
    assertEquals(List.of(new Replies.RemovedNode(1, false)), behind.history().removedNodes());
    assertEquals(List.of(), join("later").history().removedNodes());
  }
}
