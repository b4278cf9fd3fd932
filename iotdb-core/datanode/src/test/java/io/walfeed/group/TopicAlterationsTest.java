package io.walfeed.group;

import static io.walfeed.broker.RawClient.TOPIC;
import static io.walfeed.broker.RawClient.assertRefused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.broker.BrokerTestBase;
import io.walfeed.broker.RawClient;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.Test;

public class TopicAlterationsTest extends BrokerTestBase {
  private static final List<String> ONE_OLD_ONE_NEW = List.of("INSERT", "LOAD", "INSERT", "INSERT");

  private int alter(String key, String value) {
    Requests.AlterTopic request = new Requests.AlterTopic(TOPIC, Map.of(key, value), List.of());
    return new RawClient(rig, "")
        .call(RequestType.ALTER_TOPIC, request, Replies.Altered.class)
        .revision();
  }

  /**
   * Under the first revision one of the earlier rows is selected, and under the second two later.
   */
  private void writeAroundAChange() throws IOException {
    region.write(SELECTED, OTHER);
    region.accept(OTHER, OTHER);
    assertEquals(1, alter("path", "root.db.out"));
    region.write(SELECTED, OTHER, OTHER);
  }

  private void restart() throws IOException {
    rig.crash();
    rig.restart();
  }

  @Test
  public void eachWriteKeepsItsRevisionThroughRedeliveriesAndRestarts() throws IOException {
    RawClient client = join("g");
    writeAroundAChange();
    assertEquals(ONE_OLD_ONE_NEW, client.drain());
    client.seekToBeginning();
    assertEquals(ONE_OLD_ONE_NEW, client.drain());
    settle();
    restart();
    assertEquals(ONE_OLD_ONE_NEW, join("g").drain());
  }

  @Test
  public void theLatestRevisionAppliesOnceTheMarkIsEvictedAndInALaterRegion() throws IOException {
    RawClient client = join("g");
    writeAroundAChange();
    writeFile();
    client.drainAndCommit();
    settle();
    assertEquals(Map.of(), region.log().events().topicChanges());
    region.write(SELECTED, OTHER, OTHER);
    rig.createRegion("root.db").write(SELECTED, OTHER, OTHER);
    settle();
    restart();
    assertEquals(Collections.nCopies(4, "INSERT"), join("g").drain());
  }

  @Test
  public void aDatabaseThatIsAddedIsReadFromTheChangeAndOneThatIsRemovedUpToIt()
      throws IOException {
    rig.createTopic("keeper", "root.more.d");
    LiveRegion kept = rig.createRegion("root.more");
    LiveRegion unkept = rig.createRegion("root.idle");
    new RawClient(rig, "")
        .call(
            RequestType.JOIN,
            new Requests.Join("k", "m", List.of("keeper"), false),
            Replies.Joined.class);
    join("g").disconnect();
    settle();
    byte[] more = WalFixture.row("root.more.d", 1, 1);
    byte[] idle = WalFixture.row("root.idle.d", 1, 1);
    region.write(SELECTED);
    kept.write(more);
    unkept.write(idle);

    alter("path", "root.more.d,root.idle.d");
    region.write(SELECTED);
    kept.write(more);
    unkept.write(idle);
    rig.threads().runTasks();
    restart();

    RawClient client = join("g");
    List<String> changes = client.drain();
    assertEquals(
        List.of(3, 3),
        Stream.of("INSERT", "LOAD").map(kind -> Collections.frequency(changes, kind)).toList());
    client.cursors().forEach(cursor -> assertNull(cursor.failure()));
  }

  @Test
  public void otherTopicsSeeNothingOfAChange() throws IOException {
    rig.createTopic("second", "root.db.in");
    RawClient client = join("g");
    RawClient admin = new RawClient(rig, "");
    admin.call(
        RequestType.ALTER_TOPIC,
        new Requests.AlterTopic("second", Map.of("path", "root.db.out"), List.of()),
        Replies.Altered.class);
    region.write(SELECTED, OTHER, OTHER);
    assertEquals(1, region.log().events().topicChanges().size());
    assertEquals(List.of("INSERT"), client.drain());
  }

  @Test
  public void aDataNodeThatDiedInAChangeFinishesItOnceAtItsStart() throws IOException {
    join("g").disconnect();
    region.write(SELECTED, OTHER, OTHER);
    rig.host.announcesRevisions = false;
    alter("path", "root.db.out");
    settle();
    restart();
    region.write(SELECTED, OTHER, OTHER);
    assertEquals(ONE_OLD_ONE_NEW, join("g").drain());

    Path applied = folder.getRoot().toPath().resolve("system/walfeed/topics");
    Files.delete(applied.resolve(rig.host.revisions.get(0).topicDigest() + ".revision"));
    settle();
    restart();
    assertEquals(ONE_OLD_ONE_NEW, join("g").drain());
  }

  @Test
  public void aRepeatedChangeMakesNoRevisionAndARivalOneIsRefused() {
    assertEquals(1, alter("retention.ms", "1d"));
    assertEquals(1, alter("Retention.MS", "1d"));
    rig.host.announcesRevisions = false;
    alter("retention.ms", "2d");
    assertRefused(
        Failure.Code.UNAVAILABLE, () -> alter("retention.ms", "3d"), "altered by someone else");
  }

  @Test
  public void aBadChangeIsRefusedAndChangesNothing() {
    assertRefused(
        Failure.Code.BAD_REQUEST, () -> alter("mode", "live"), "'mode' cannot be altered");
    assertRefused(Failure.Code.BAD_REQUEST, () -> alter("paht", "x"), "unknown attribute 'paht'");
    assertRefused(Failure.Code.BAD_REQUEST, () -> alter("tag-filter", "a = 'b'"), "does not apply");
    assertRefused(
        Failure.Code.BAD_REQUEST,
        () -> alter("value-filter", "v >"),
        "value-filter is wrong at character 4");
    assertEquals(List.of(), rig.host.revisions);
  }

  @Test
  public void filtersAndChangesWaitForEveryAgent() {
    rig.host.nodes.add(new DataNodeInfo(2, "127.0.0.1", 2, "Running"));
    rig.host.peerFeatures = Set.of();
    assertRefused(
        Failure.Code.BAD_REQUEST, () -> alter("retention.ms", "1d"), "DataNode 2", "too old");
    Map<String, String> list = Map.of("mode", "incremental", "path", "root.a.b,root.a.c");
    String refusal =
        assertThrows(IllegalArgumentException.class, () -> rig.broker().checkNewTopic("n", list))
            .getMessage();
    assertTrue(refusal, refusal.contains("DataNode 2"));
    Map<String, String> plain = Map.of("mode", "incremental", "path", "root.a.b");
    assertEquals(plain, rig.broker().checkNewTopic("n", plain));

    rig.host.nodes.set(1, new DataNodeInfo(2, "127.0.0.1", 2, "Unknown"));
    assertRefused(
        Failure.Code.UNAVAILABLE, () -> alter("retention.ms", "1d"), "DataNode 2 is down");
  }

  @Test
  public void aChangeNeedsTheRightToReadBeforeAndAfterAndNoOtherUsersGroup() {
    rig.host.user = "ann";
    rig.host.granted.add("root.db.out");
    assertRefused(
        Failure.Code.DENIED, () -> alter("path", "root.db.out"), "READ_DATA on root.db.in");
    rig.host.granted.add("root.db.in");
    assertRefused(
        Failure.Code.DENIED, () -> alter("path", "root.db.secret"), "READ_DATA on root.db.secret");
    join("own");
    assertEquals(1, alter("path", "root.db.out"));
    rig.host.user = "bob";
    assertRefused(Failure.Code.DENIED, () -> alter("path", "root.db.in"), "only the administrator");
  }

  @Test
  public void aMemberNeedsTheRightToTheNewRevisionAndToThatOfWhatItReads() throws IOException {
    rig.host.user = "ann";
    rig.host.granted.add("root.db.in");
    RawClient client = join("g");
    rig.host.user = "root";
    writeAroundAChange();

    rig.host.user = "ann";
    assertRefused(Failure.Code.DENIED, client::drain, "READ_DATA on root.db.out");
    rig.host.granted.clear();
    rig.host.granted.add("root.db.out");
    assertRefused(Failure.Code.DENIED, client::drain, "READ_DATA on root.db.in");
    rig.host.granted.add("root.db.in");
    assertEquals(ONE_OLD_ONE_NEW, client.drain());
  }

  @Test
  public void aDroppedTopicLeavesNoRevisionBehind() throws IOException {
    alter("retention.ms", "1d");
    settle();
    assertEquals(1, rig.host.revisions.size());
    rig.host.topics.remove(TOPIC);
    rig.broker().metadata().topicDropped(TOPIC);
    settle();
    assertEquals(List.of(), rig.host.revisions);
    try (Stream<Path> files =
        Files.list(folder.getRoot().toPath().resolve("system/walfeed/topics"))) {
      assertEquals(List.of(), files.toList());
    }
  }
}
