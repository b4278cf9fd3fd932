package io.walfeed.broker;

import static io.walfeed.broker.RawClient.TOPIC;
import static io.walfeed.broker.RawClient.assertRefused;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.endpoint.SlowClientWatchdog;
import io.walfeed.group.RequestLimits;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.Test;

/** What clients can make the agent hold. */
public class LimitsTest extends BrokerTestBase {
  private static final Failure.Code BAD = Failure.Code.BAD_REQUEST;
  private static final Requests.Poll POLL = new Requests.Poll(0, 1 << 20);

  private void assertShortRefusal(RequestType type, String json, String cause) {
    ByteBuffer body = ByteBuffer.wrap(("\1" + json).getBytes(UTF_8));
    RequestRefusedException refusal =
        assertThrows(RequestRefusedException.class, () -> new RawClient(rig, "g").send(type, body));
    assertTrue(refusal.getMessage(), refusal.getMessage().contains(cause));
    assertTrue(refusal.getMessage().length() < 2100);
  }

  @Test
  public void aHugeOrMalformedRequestGetsAShortAnswer() {
    String join = "{\"group\":\"%s\",\"member\":\"%s\",\"topics\":[\"%s\"]}";
    assertShortRefusal(
        RequestType.JOIN, join.formatted("g", "m".repeat(3 << 20), TOPIC), "too large");
    assertShortRefusal(
        RequestType.JOIN, join.formatted("g", "m".repeat(1025), TOPIC), "1024 characters");
    assertShortRefusal(
        RequestType.JOIN, join.formatted("g".repeat(1025), "m", TOPIC), "1024 characters");
    assertShortRefusal(
        RequestType.JOIN, join.formatted("g", "m", "t".repeat(200_000)), "does not exist");
    assertShortRefusal(RequestType.COMMIT, "{\"x\":" + "[".repeat(2 << 20), "nested too deeply");
    assertShortRefusal(RequestType.COMMIT, "{'\"':" + "[".repeat(2 << 20), "not strict JSON");
    assertShortRefusal(RequestType.COMMIT, "{\"" + "x".repeat(2 << 20) + "\":}", "malformed");
    assertEquals(List.of(), groups());
  }

  @Test
  public void randomBytesWithoutAHandshakeAreNotPassedOn() {
    Random random = new Random(1);
    for (int i = 0; i < 2000; i++) {
      byte[] body = new byte[1 + random.nextInt(64)];
      random.nextBytes(body);
      body[0] = (byte) (i % 2 == 0 ? 0x7f : 0);
      short type = (short) new int[] {2, 3, 5, 6}[random.nextInt(4)];
      assertFalse(rig.broker().handle(rig.broker().connect(), type, ByteBuffer.wrap(body)).isOk());
    }
    assertEquals(List.of(), rig.host.passedOn);
  }

  @Test
  public void membersAndGroupsHaveALimit() {
    for (int i = 0; i < RequestLimits.MOST_MEMBERS; i++) {
      RawClient.joined(rig, "g", "m" + i);
    }
    assertRefused(BAD, () -> RawClient.joined(rig, "g", "last"), "1000 members");
    for (int i = 1; i < RequestLimits.MOST_GROUPS; i++) {
      new RawClient(rig, "")
          .call(
              RequestType.JOIN,
              new Requests.Join("g" + i, "m", List.of(TOPIC), true),
              Replies.Joined.class);
    }
    assertRefused(BAD, () -> join("last"), "10000 groups", "group delete");
    assertEquals(1, rig.host.registrations.size());
  }

  @Test
  public void topicsHaveALimit() {
    Map<String, String> plain = Map.of("mode", "incremental");
    Broker broker = rig.broker();
    assertThrows(
        IllegalArgumentException.class, () -> broker.checkNewTopic("t".repeat(1025), plain));
    assertThrows(
        IllegalArgumentException.class,
        () -> broker.checkNewTopic("u", Map.of("mode", "incremental", "path", "r".repeat(70_000))));
    for (int i = 1; i < RequestLimits.MOST_TOPICS - 1; i++) {
      broker.metadata().topicAnnounced("t" + i, 1, plain);
    }
    assertEquals(plain, broker.checkNewTopic("last", plain));
    broker.metadata().topicAnnounced("last", 1, plain);
    assertThrows(IllegalArgumentException.class, () -> broker.checkNewTopic("more", plain));
  }

  /** Polls, and leaves the reply unread. Returns whether it has a batch. */
  private boolean pollAndStall(RawClient client, AtomicBoolean cutOff) {
    boolean served = client.send(RequestType.POLL, Codec.encode(POLL)).size() > 1;
    if (served) {
      client.connection.replyMemory().writing(() -> cutOff.set(true));
    }
    return served;
  }

  @Test
  public void repliesCountUntilWrittenAndAStuckReaderGivesWayToAGroupThatWaits()
      throws IOException {
    List<RawClient> stuck = new ArrayList<>();
    for (int i = 0; i < 30; i++) {
      stuck.add(join("g" + i));
    }
    RawClient healthy = join("healthy");
    region.write(WalFixture.tablet("root.db.in", 0, 8000));
    AtomicBoolean cutOff = new AtomicBoolean();
    long served = stuck.stream().filter(client -> pollAndStall(client, cutOff)).count();
    assertTrue("served " + served, served > 0 && served < 10);
    assertFalse(pollAndStall(healthy, cutOff));

    rig.advance(SlowClientWatchdog.TIMEOUT_WHEN_SCARCE_MS - 1);
    stuck.forEach(client -> client.connection.replyMemory().progressed());
    rig.advance(SlowClientWatchdog.TIMEOUT_WHEN_SCARCE_MS - 1);
    assertFalse(pollAndStall(healthy, cutOff));
    rig.threads().runPeriodicTask("memory");
    assertFalse("a slow reader is not a stuck one", cutOff.get());
    // That round freed the readers' buffers, which the next in line take.
    stuck.subList(20, 30).forEach(client -> pollAndStall(client, cutOff));
    rig.advance(1);
    rig.threads().runPeriodicTask("memory");
    assertTrue(cutOff.get());

    stuck.forEach(RawClient::disconnect);
    assertFalse(healthy.drain().isEmpty());
  }

  @Test
  public void aStuckReaderThatIsInNobodysWayHasAMinute() throws IOException {
    RawClient client = join("g");
    region.write(SELECTED);
    AtomicBoolean cutOff = new AtomicBoolean();
    assertTrue(pollAndStall(client, cutOff));
    rig.advance(SlowClientWatchdog.TIMEOUT_MS - 1);
    rig.threads().runPeriodicTask("memory");
    assertFalse(cutOff.get());
    rig.advance(1);
    rig.threads().runPeriodicTask("memory");
    assertTrue(cutOff.get());
  }

  @Test
  public void aReplyFitsTheHostsFrame() throws IOException {
    rig.host.largestFrameBytes = 64 << 10;
    rig.stop();
    rig.restart();
    RawClient client = join("g");
    for (int tablet = 0; tablet < 100; tablet++) {
      region.write(WalFixture.tablet("root.db.in", tablet * 100L, 100));
    }

    for (int received = 0; received < 100 * 100 * 2 * Long.BYTES; ) {
      rig.threads().runTasks();
      int bytes =
          client.send(RequestType.POLL, Codec.encode(new Requests.Poll(0, 1 << 30))).stream()
              .mapToInt(ByteBuffer::remaining)
              .sum();
      assertTrue(bytes + " bytes", bytes < 64 << 10);
      received += bytes;
    }
  }
}
