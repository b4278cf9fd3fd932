package io.walfeed.it.support;

import io.walfeed.sandbox.Sandbox;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.rpc.DeepCopyRpcTransportFactory;
import org.apache.iotdb.rpc.RpcUtils;
import org.apache.iotdb.rpc.subscription.config.ConsumerConfig;
import org.apache.iotdb.rpc.subscription.payload.poll.PollPayload;
import org.apache.iotdb.rpc.subscription.payload.poll.SubscriptionCommitContext;
import org.apache.iotdb.rpc.subscription.payload.poll.SubscriptionPollRequest;
import org.apache.iotdb.rpc.subscription.payload.poll.SubscriptionPollRequestType;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeCloseReq;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeCommitReq;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeHandshakeReq;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribePollReq;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeSubscribeReq;
import org.apache.iotdb.rpc.subscription.payload.response.PipeSubscribePollResp;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeReq;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeResp;
import org.apache.iotdb.service.rpc.thrift.TSOpenSessionReq;
import org.apache.iotdb.service.rpc.thrift.TSProtocolVersion;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.TTransport;

/** The subscription RPC one request at a time, without the official client's good manners. */
public final class RawConsumer implements AutoCloseable {
  private final TTransport transport;
  private final IClientRPCService.Client client;

  public RawConsumer(int port) throws Exception {
    transport = DeepCopyRpcTransportFactory.INSTANCE.getTransport(Sandbox.HOST, port, 120_000);
    transport.open();
    client = new IClientRPCService.Client(new TBinaryProtocol(transport));
  }

  public RawConsumer login(String user, String password) throws Exception {
    TSOpenSessionReq request =
        new TSOpenSessionReq(
            TSProtocolVersion.IOTDB_SERVICE_PROTOCOL_V3, ZoneId.systemDefault().getId(), user);
    request.setPassword(password).putToConfiguration("version", "V_1_0");
    RpcUtils.verifySuccess(client.openSession(request).getStatus());
    return this;
  }

  /** Returns the status: a server may refuse here, or at each request that follows. */
  public TSStatus handshake(String group, String member, Map<String, String> more)
      throws Exception {
    Map<String, String> attributes = new HashMap<>(more);
    attributes.put("group-id", group);
    attributes.put("consumer-id", member);
    return client
        .pipeSubscribe(
            PipeSubscribeHandshakeReq.toTPipeSubscribeReq(new ConsumerConfig(attributes)))
        .getStatus();
  }

  public void subscribe(String topic) throws Exception {
    call(PipeSubscribeSubscribeReq.toTPipeSubscribeReq(Set.of(topic)));
  }

  /** Throws on an error status; an error in the body comes back as a message of its own. */
  public PipeSubscribePollResp poll(String topic) throws Exception {
    return PipeSubscribePollResp.fromTPipeSubscribeResp(
        call(
            PipeSubscribePollReq.toTPipeSubscribeReq(
                new SubscriptionPollRequest(
                    SubscriptionPollRequestType.POLL.getType(),
                    new PollPayload(Set.of(topic)),
                    1000,
                    1 << 20))));
  }

  public void commit(SubscriptionCommitContext context) throws Exception {
    call(PipeSubscribeCommitReq.toTPipeSubscribeReq(List.of(context), false));
  }

  public void leave() throws Exception {
    call(PipeSubscribeCloseReq.toTPipeSubscribeReq());
  }

  /** Sends any bytes as a request of that type. */
  public void send(int type, byte[] body) throws Exception {
    call(new TPipeSubscribeReq((byte) 1, (short) type).setBody(body));
  }

  /** The same, and never reads the reply. */
  public void sendOnly(int type, byte[] body) throws Exception {
    client.send_pipeSubscribe(new TPipeSubscribeReq((byte) 1, (short) type).setBody(body));
  }

  private TPipeSubscribeResp call(TPipeSubscribeReq request) throws Exception {
    TPipeSubscribeResp response = client.pipeSubscribe(request);
    RpcUtils.verifySuccess(response.getStatus());
    return response;
  }

  @Override
  public void close() {
    transport.close();
  }
}
