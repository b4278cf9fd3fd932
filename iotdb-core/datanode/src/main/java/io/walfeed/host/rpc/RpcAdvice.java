package io.walfeed.host.rpc;

import io.walfeed.broker.Broker;
import io.walfeed.broker.ClientConnection;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.protocol.RequestType;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.db.subscription.agent.SubscriptionAgent;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeReq;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeResp;
import org.apache.iotdb.service.rpc.thrift.TSOpenSessionReq;
import org.jspecify.annotations.Nullable;

/**
 * Passes {@code pipeSubscribe} to the broker. IoTDB gives each connection its own thread, so the
 * connection's state is thread-local.
 */
public final class RpcAdvice {
  private static final short ACK = 0;
  private static final ThreadLocal<@Nullable ClientConnection> CONNECTION = new ThreadLocal<>();

  private static final ThreadLocal<@Nullable String> LOGIN_DIALECT = new ThreadLocal<>();

  private RpcAdvice() {}

  /**
   * The consumers of 1.3 and 2.0.1-beta make the same handshake, but read different tablets. Only
   * their logins differ: every release names its version, and 2.0 also its dialect.
   */
  public static void sessionOpening(TSOpenSessionReq request) {
    Map<String, String> given = Objects.requireNonNullElse(request.getConfiguration(), Map.of());
    boolean treeOnly = given.containsKey("version") || !RunningAgent.profile().tableModel();
    String dialect = given.getOrDefault("sql_dialect", treeOnly ? null : "tree");
    LOGIN_DIALECT.set(dialect == null ? null : dialect.toLowerCase(Locale.ROOT));
  }

  public static @Nullable String loginDialect() {
    return LOGIN_DIALECT.get();
  }

  /** Returns null to let IoTDB answer the request. */
  public static @Nullable TPipeSubscribeResp handle(TPipeSubscribeReq request) {
    Broker broker = RunningAgent.broker();
    if (broker == null || request.getVersion() != RequestType.THRIFT_VERSION) {
      return null;
    }
    ByteBuffer body = request.body == null ? ByteBuffer.allocate(0) : request.body;
    ClientConnection connection = Objects.requireNonNullElseGet(CONNECTION.get(), broker::connect);
    CONNECTION.set(connection);
    RpcReply reply = broker.handle(connection, request.getType(), body);
    GatherWrite.expect(reply.body(), connection.replyMemory());
    TSStatus status = new TSStatus(reply.status()).setMessage(reply.message());
    return new TPipeSubscribeResp(status, RequestType.THRIFT_VERSION, ACK).setBody(reply.body());
  }

  public static RpcReply forward(short type, ByteBuffer body) {
    TPipeSubscribeReq request = new TPipeSubscribeReq(RequestType.THRIFT_VERSION, type);
    request.body = body.slice();
    TPipeSubscribeResp response = SubscriptionAgent.receiver().handle(request);
    List<ByteBuffer> buffers = response.body == null ? List.of() : response.body;
    return new RpcReply(response.getStatus().getCode(), response.getStatus().getMessage(), buffers);
  }

  public static void exited() {
    ClientConnection connection = CONNECTION.get();
    CONNECTION.remove();
    LOGIN_DIALECT.remove();
    GatherWrite.forget();
    if (connection != null) {
      RunningAgent.withBroker("close a connection", broker -> broker.disconnected(connection));
    }
  }

  public static final class OpenSession {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.Argument(0) TSOpenSessionReq request) {
      sessionOpening(request);
    }
  }

  public static final class AroundPipeSubscribe {
    @Advice.OnMethodEnter(skipOn = Advice.OnNonDefaultValue.class, suppress = Throwable.class)
    static @Nullable TPipeSubscribeResp enter(@Advice.Argument(0) TPipeSubscribeReq request) {
      return handle(request);
    }

    @Advice.OnMethodExit
    @SuppressWarnings("UnusedVariable") // Assigning it changes what the host returns.
    static void exit(
        @Advice.Enter @Nullable TPipeSubscribeResp ours,
        @Advice.Return(readOnly = false) TPipeSubscribeResp response) {
      if (ours != null) {
        response = ours;
      }
    }
  }

  public static final class ClientExit {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter() {
      exited();
    }
  }
}
