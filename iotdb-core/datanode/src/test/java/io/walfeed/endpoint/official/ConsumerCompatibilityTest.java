package io.walfeed.endpoint.official;

import static io.walfeed.endpoint.official.ConsumerDialect.CURRENT;
import static io.walfeed.endpoint.official.ConsumerDialect.LEGACY;
import static io.walfeed.endpoint.official.ConsumerDialect.TREE_ONLY;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.broker.BrokerRig;
import io.walfeed.broker.ClientConnection;
import io.walfeed.broker.RawClient;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.Failure;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iotdb.rpc.subscription.config.ConsumerConfig;
import org.apache.iotdb.rpc.subscription.payload.poll.PollPayload;
import org.apache.iotdb.rpc.subscription.payload.poll.SubscriptionPollRequest;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeHandshakeReq;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribePollReq;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeSubscribeReq;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeReq;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Each release's consumer on each release's host. IoTDB's client writes the requests. */
public class ConsumerCompatibilityTest {
  private static final Map<String, String> OF_2_0_3 =
      Map.of("username", "root", "password", "secret");
  private static final Map<String, String> OF_2_0_5 =
      Map.of("username", "root", "password", "secret", "sql-dialect", "tree");

  private static final String HEARTBEAT = "heartbeat-interval-ms";

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();

  private BrokerRig rig;
  private ClientConnection connection;

  @Before
  public void start() throws IOException {
    rig = new BrokerRig(folder.getRoot().toPath(), Map.of());
    rig.createTopic("tree", "root.db");
    rig.announceTopic("table", Map.of("mode", "incremental", "__system.sql-dialect", "table"));
    rig.announceTopic("stock", Map.of("mode", "live"));
  }

  @After
  public void stop() throws IOException {
    rig.close();
  }

  private void hostSpeaks(ConsumerDialect consumers, boolean stockTopics) {
    rig.host.consumers = consumers;
    rig.host.iotdb = new NodeFacts.HostRelease("any", consumers != TREE_ONLY, false, stockTopics);
  }

  private RpcReply send(TPipeSubscribeReq request) {
    return rig.broker().handle(connection, request.getType(), ByteBuffer.wrap(request.getBody()));
  }

  private RpcReply handshake(String loginDialect, Map<String, String> more) throws IOException {
    rig.host.loginDialect = loginDialect;
    connection = rig.broker().connect();
    Map<String, String> attributes = new HashMap<>(more);
    attributes.putAll(Map.of("group-id", "g", "consumer-id", "c"));
    return send(PipeSubscribeHandshakeReq.toTPipeSubscribeReq(new ConsumerConfig(attributes)));
  }

  private Map<String, String> storedAttributes() {
    Map<String, String> stored = ConsumerConfig.deserialize(rig.host.lastPassedOn).getAttribute();
    stored.keySet().removeAll(List.of("group-id", "consumer-id", HEARTBEAT));
    return stored;
  }

  private List<RpcReply> subscribeAndPoll(String topic) throws IOException {
    return List.of(
        send(PipeSubscribeSubscribeReq.toTPipeSubscribeReq(Set.of(topic))),
        send(
            PipeSubscribePollReq.toTPipeSubscribeReq(
                new SubscriptionPollRequest(
                    (short) 0, new PollPayload(Set.of(topic)), 0, 1 << 20))));
  }

  private void assertServed(String topic) throws IOException {
    subscribeAndPoll(topic).forEach(reply -> assertTrue(reply.message(), reply.isOk()));
  }

  private void assertRefused(String topic, String reason) throws IOException {
    rig.host.passedOn.clear();
    for (RpcReply reply : subscribeAndPoll(topic)) {
      assertFalse(reply.isOk());
      assertTrue(reply.message(), reply.message().contains(reason));
    }
    assertEquals(List.of(), rig.host.passedOn);
  }

  @Test
  public void theLoginAndTheHandshakeTellTheGenerationsApart() throws IOException {
    handshake(null, Map.of());
    assertEquals(TREE_ONLY, connection.official().identity.dialect());
    handshake("tree", Map.of());
    assertEquals(LEGACY, connection.official().identity.dialect());
    handshake("tree", OF_2_0_3);
    assertEquals(CURRENT, connection.official().identity.dialect());
    handshake("tree", OF_2_0_5);
    assertEquals(CURRENT, connection.official().identity.dialect());
  }

  @Test
  public void aStockTopicIsRefusedToAConsumerThatWouldMisreadIt() throws IOException {
    hostSpeaks(CURRENT, true);
    handshake("tree", Map.of());
    assertRefused("stock", "use a client of 2.0.3 or later");
    assertServed("tree");
    handshake("tree", OF_2_0_5);
    assertServed("stock");

    hostSpeaks(TREE_ONLY, true);
    assertRefused("stock", "use a client of 1.3");
    assertServed("tree");

    hostSpeaks(LEGACY, true);
    assertServed("stock");
    handshake(null, Map.of());
    assertRefused("stock", "use a client of 2.0.1-beta");
    assertRefused("table", "consumer of IoTDB 1.3");
  }

  @Test
  public void aLaterHostShowsATopicOnlyToItsOwnModel() throws IOException {
    hostSpeaks(CURRENT, true);
    handshake("tree", Map.of());
    assertRefused("table", "consumer of the table model");

    handshake("table", OF_2_0_3);
    assertEquals("table", storedAttributes().get("sql-dialect"));
    assertServed("table");
    assertRefused("tree", "consumer of the tree model");
  }

  @Test
  public void aLaterHostGetsTheUserWhoLoggedInAndNoPassword() throws IOException {
    hostSpeaks(CURRENT, true);
    rig.host.user = "ann";

    handshake("tree", OF_2_0_5);
    assertEquals(Map.of("username", "ann", "sql-dialect", "tree"), storedAttributes());
    handshake("tree", Map.of("source.username", "root"));
    assertEquals(Map.of("username", "ann", "sql-dialect", "tree"), storedAttributes());
  }

  @Test
  public void aLaterHostExpectsHeartbeatsOnlyAsOftenAsTheConsumerSays() throws IOException {
    hostSpeaks(CURRENT, true);

    handshake("tree", Map.of(HEARTBEAT, "30000"));
    assertEquals(
        30_000, ConsumerConfig.deserialize(rig.host.lastPassedOn).getLongOrDefault(HEARTBEAT, 0));
    handshake("tree", OF_2_0_5);
    assertEquals(
        86_400_000,
        ConsumerConfig.deserialize(rig.host.lastPassedOn).getLongOrDefault(HEARTBEAT, 0));
  }

  @Test
  public void theHostNeverTakesAConnectionForAnotherUsersConsumer() throws IOException {
    handshake("tree", Map.of());
    assertServed("tree");
    rig.host.user = "bob";
    rig.host.passedOn.clear();

    String refusal = handshake("tree", Map.of()).message();

    assertTrue(refusal, refusal.contains("belongs to another user"));
    assertEquals(List.of(), rig.host.passedOn);
  }

  @Test
  public void aGroupFromBeforeTheAgentOrAnUpgradeStillAdmitsMembers() throws IOException {
    hostSpeaks(CURRENT, true);

    rig.host.storedLogin = new StockSubscriptions.StoredLogin(true, true);
    handshake("tree", OF_2_0_5);
    assertEquals(OF_2_0_5, storedAttributes());
    rig.host.storedLogin = new StockSubscriptions.StoredLogin(false, false);
    handshake("tree", OF_2_0_5);
    assertEquals(Map.of("sql-dialect", "tree"), storedAttributes());
  }

  @Test
  public void withTheHostsSwitchOffOnlyIncrementalTopicsAreServedAndOnlyAfterALogin()
      throws IOException {
    hostSpeaks(TREE_ONLY, false);
    handshake(null, Map.of());
    assertServed("tree");
    assertRefused("stock", "switched off");
    for (Map<String, String> stock :
        List.of(Map.of("mode", "snapshot"), Map.of("path", "root.**"))) {
      assertCannotCreate(stock, "switched off");
    }

    rig.host.user = null;
    rig.host.passedOn.clear();
    assertFalse(handshake(null, Map.of()).isOk());
    assertRefused("tree", "log in");
  }

  @Test
  public void aTableTopicIsRefusedWhereThereAreNoTables() {
    hostSpeaks(TREE_ONLY, false);

    assertCannotCreate(Map.of("mode", "incremental", "Database", "plant"), "no table model");
  }

  private void assertCannotCreate(Map<String, String> attributes, String reason) {
    String message =
        assertThrows(
                IllegalArgumentException.class, () -> rig.broker().checkNewTopic("new", attributes))
            .getMessage();
    assertTrue(message, message.contains(reason));
  }

  @Test
  public void aHandshakeEndsTheConnectionsMembershipOfAWalfeedGroup() throws IOException {
    rig.createTopic(RawClient.TOPIC, "root.db");
    RawClient client = RawClient.joined(rig, "ours", "member");
    connection = client.connection;
    send(PipeSubscribeHandshakeReq.toTPipeSubscribeReq(new ConsumerConfig(Map.of())));

    RawClient.assertRefused(Failure.Code.NOT_JOINED, client::drain, "join a group before polling");
  }
}
