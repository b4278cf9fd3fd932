package io.walfeed.endpoint.official;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertThrows;

import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.endpoint.official.OfficialRequests.Commit;
import io.walfeed.endpoint.official.OfficialRequests.Poll;
import io.walfeed.io.BufferPool;
import io.walfeed.transcode.BatchWriter;
import io.walfeed.transcode.Batches;
import io.walfeed.transcode.EncodedBatch;
import io.walfeed.transcode.TabletBatchWriter;
import io.walfeed.transcode.TestFilter;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iotdb.rpc.RpcUtils;
import org.apache.iotdb.rpc.subscription.config.ConsumerConfig;
import org.apache.iotdb.rpc.subscription.config.TopicConfig;
import org.apache.iotdb.rpc.subscription.payload.poll.ErrorPayload;
import org.apache.iotdb.rpc.subscription.payload.poll.FileSealPayload;
import org.apache.iotdb.rpc.subscription.payload.poll.PollFilePayload;
import org.apache.iotdb.rpc.subscription.payload.poll.PollPayload;
import org.apache.iotdb.rpc.subscription.payload.poll.PollTabletsPayload;
import org.apache.iotdb.rpc.subscription.payload.poll.SubscriptionCommitContext;
import org.apache.iotdb.rpc.subscription.payload.poll.SubscriptionPollPayload;
import org.apache.iotdb.rpc.subscription.payload.poll.SubscriptionPollRequest;
import org.apache.iotdb.rpc.subscription.payload.poll.SubscriptionPollResponse;
import org.apache.iotdb.rpc.subscription.payload.poll.TabletsPayload;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeCommitReq;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeSubscribeReq;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeUnsubscribeReq;
import org.apache.iotdb.rpc.subscription.payload.response.PipeSubscribeHeartbeatResp;
import org.apache.tsfile.utils.ReadWriteIOUtils;
import org.apache.tsfile.write.record.Tablet;
import org.junit.Test;

/**
 * Against the host's own classes. Current consumers, whose classes clash, are tested end to end.
 */
public class OfficialMessagesTest {
  private static final String DATABASE = "données";
  private static final CommitContext CONTEXT = new CommitContext(3, 2, "tópico", "grüppe", 99);
  private static final SubscriptionCommitContext HOST_CONTEXT =
      new SubscriptionCommitContext(3, 2, "tópico", "grüppe", 99);

  private static EncodedBatch payload(int headRoom, int tailRoom) {
    BatchWriter writer =
        new TabletBatchWriter(
            TestFilter.all(false), Batches.ROOMY, new BufferPool(0), headRoom, tailRoom);
    List<byte[]> entries = List.of(WalFixture.row("root.a", 1, 1), WalFixture.row("root.b", 1, 1));
    EncodedBatch roomy = Batches.write(writer, entries).get(0);
    byte[] exact = Arrays.copyOf(roomy.bytes(), roomy.end() + tailRoom);
    return new EncodedBatch(exact, roomy.start(), roomy.end(), roomy.items(), roomy.tables());
  }

  private static EncodedBatch payload() {
    return payload(
        OfficialFraming.headRoom(DATABASE),
        OfficialFraming.tailRoom(CONTEXT.topic(), CONTEXT.group()));
  }

  private static ByteBuffer stock(int type, SubscriptionPollPayload payload) throws IOException {
    return SubscriptionPollResponse.serialize(
        new SubscriptionPollResponse((short) type, payload, HOST_CONTEXT));
  }

  @Test
  public void aLegacyConsumerReadsAMessageFramedInPlace() {
    EncodedBatch payload = payload();
    ByteBuffer message =
        OfficialFraming.tablets(payload, ConsumerDialect.LEGACY, DATABASE, CONTEXT);
    assertSame(payload.bytes(), message.array());
    SubscriptionPollResponse response = SubscriptionPollResponse.deserialize(message);
    TabletsPayload tablets = (TabletsPayload) response.getPayload();
    assertEquals(
        List.of("root.a", "root.b"),
        tablets.getTablets().stream().map(Tablet::getDeviceId).toList());
    assertEquals(-2, tablets.getNextOffset());
    assertEquals(HOST_CONTEXT, response.getCommitContext());
    assertFalse(message.hasRemaining());
  }

  @Test
  public void aCurrentConsumerGetsTheDatabaseFromBothKindsOfTopic() {
    for (String database : new String[] {null, DATABASE}) {
      ByteBuffer legacy =
          OfficialFraming.tablets(payload(), ConsumerDialect.LEGACY, database, CONTEXT);
      ByteBuffer message =
          OfficialFraming.tablets(payload(), ConsumerDialect.CURRENT, database, CONTEXT);
      assertEquals(message, OfficialFraming.upgrade(legacy, database));
      assertEquals(legacy.getShort(), message.getShort());
      assertEquals(1, message.getInt());
      assertEquals(database, ReadWriteIOUtils.readString(message));
      assertEquals(legacy, message);
    }
  }

  @Test
  public void framingRefusesAPayloadWithoutRoom() {
    for (EncodedBatch payload : List.of(payload(5, 100), payload(100, 5), EncodedBatch.EMPTY)) {
      assertThrows(
          IllegalArgumentException.class,
          () -> OfficialFraming.tablets(payload, ConsumerDialect.LEGACY, null, CONTEXT));
    }
  }

  @Test
  public void anUpgradeAddsTheDatabaseToAFileSealAndLeavesErrorsAlone() throws IOException {
    ByteBuffer seal = OfficialFraming.upgrade(stock(4, new FileSealPayload("f", 12)), DATABASE);
    assertEquals(4, seal.getShort());
    assertEquals(new FileSealPayload("f", 12), new FileSealPayload().deserialize(seal));
    assertEquals(DATABASE, ReadWriteIOUtils.readString(seal));
    assertEquals(HOST_CONTEXT, SubscriptionCommitContext.deserialize(seal));

    ByteBuffer error = stock(0, new ErrorPayload("no", true));
    assertEquals(error, OfficialFraming.upgrade(error, DATABASE));
  }

  @Test
  public void theLongHeartbeatFollowsWhatALegacyConsumerReads() throws IOException {
    PipeSubscribeHeartbeatResp reply =
        PipeSubscribeHeartbeatResp.toTPipeSubscribeResp(
            RpcUtils.SUCCESS_STATUS, Map.of("t", new TopicConfig(Map.of("mode", "incremental"))));
    ByteBuffer body =
        OfficialFraming.heartbeat(
            reply.body.get(0),
            HeartbeatForm.TOPICS,
            List.of(new DataNodeInfo(4, "localhost", 6667, "Running")));
    reply.body = List.of(body);
    assertEquals(
        Set.of("t"), PipeSubscribeHeartbeatResp.fromTPipeSubscribeResp(reply).getTopics().keySet());
    assertEquals(
        List.of(1, 4, "localhost", 6667, List.of()),
        List.of(
            body.getInt(),
            body.getInt(),
            ReadWriteIOUtils.readString(body),
            body.getInt(),
            ReadWriteIOUtils.readStringList(body)));
    assertFalse(body.hasRemaining());
  }

  @Test
  public void handshakesKeepTheirNulls() throws IOException {
    Map<String, String> attributes = new HashMap<>(Map.of("group-id", "grüppe"));
    attributes.put("consumer-id", null);
    ByteBuffer body = ConsumerConfig.serialize(new ConsumerConfig(attributes));
    assertEquals(attributes, OfficialRequests.handshake(body));
    assertEquals(body, OfficialRequests.handshake(OfficialRequests.handshake(body)));
  }

  @Test
  public void readsTheTopicsOfSubscribeAndUnsubscribe() throws IOException {
    Set<String> topics = Set.of("a", "tópico");
    assertEquals(
        topics,
        OfficialRequests.topics(PipeSubscribeSubscribeReq.toTPipeSubscribeReq(topics).body));
    assertEquals(
        topics,
        OfficialRequests.topics(PipeSubscribeUnsubscribeReq.toTPipeSubscribeReq(topics).body));
  }

  @Test
  public void pollsAreReadAndWrittenAsTheHostDoes() throws IOException {
    ByteBuffer body = poll(0, new PollPayload(Set.of("a", "b")));
    assertEquals(new Poll(Set.of("a", "b"), 500, 1 << 26), OfficialRequests.poll(body));
    assertEquals(body, OfficialRequests.poll(OfficialRequests.poll(body)));
    assertNull(OfficialRequests.poll(poll(1, new PollFilePayload(HOST_CONTEXT, 0))));
    assertNull(OfficialRequests.poll(poll(2, new PollTabletsPayload(HOST_CONTEXT, 1))));
    ByteBuffer unknown = poll(3, new PollPayload(Set.of()));
    assertThrows(IllegalArgumentException.class, () -> OfficialRequests.poll(unknown));
  }

  private static ByteBuffer poll(int type, SubscriptionPollPayload payload) throws IOException {
    return SubscriptionPollRequest.serialize(
        new SubscriptionPollRequest((short) type, payload, 500, 1 << 26));
  }

  @Test
  public void commitsAreReadAndWrittenAsTheHostDoes() throws IOException {
    for (boolean nack : new boolean[] {false, true}) {
      ByteBuffer body =
          PipeSubscribeCommitReq.toTPipeSubscribeReq(List.of(HOST_CONTEXT, HOST_CONTEXT), nack)
              .body;
      Commit commit = new Commit(List.of(CONTEXT, CONTEXT), nack);
      assertEquals(commit, OfficialRequests.commit(body));
      assertEquals(body, OfficialRequests.commit(commit));
    }
  }

  @Test
  public void aHeartbeatGetsOnlyThePartsThatTheHostLeavesOut() {
    List<DataNodeInfo> nodes = List.of(new DataNodeInfo(4, "localhost", 6667, "Running"));
    byte[] written = {1, 2, 3};

    assertEquals(
        ByteBuffer.wrap(new byte[] {1, 2, 3, 0, 0, 0, 0}),
        OfficialFraming.heartbeat(ByteBuffer.wrap(written), HeartbeatForm.TOPICS_AND_NODES, nodes));
    assertEquals(
        ByteBuffer.wrap(written),
        OfficialFraming.heartbeat(ByteBuffer.wrap(written), HeartbeatForm.WHOLE, nodes));
  }
}
