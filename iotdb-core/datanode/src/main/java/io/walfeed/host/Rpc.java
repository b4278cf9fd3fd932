package io.walfeed.host;

import io.walfeed.broker.Broker;
import io.walfeed.broker.ClientSession;
import io.walfeed.broker.Reply;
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

/** Hands {@code pipeSubscribe} to the broker. The host gives each connection a thread. */
public final class Rpc {
  private static final short ACK = 0;
  private static final ThreadLocal<@Nullable ClientSession> CONNECTION = new ThreadLocal<>();

  private static final ThreadLocal<@Nullable String> LOGIN_DIALECT = new ThreadLocal<>();

  private Rpc() {}

  /**
   * The consumers of 1.3 and 2.0.1-beta make the same handshake, but read different tablets. Only
   * their logins differ: every release names its version, and 2.0 also its dialect.
   */
  public static void sessionOpening(TSOpenSessionReq request) {
    Map<String, String> given = Objects.requireNonNullElse(request.getConfiguration(), Map.of());
    boolean treeOnly = given.containsKey("version") || !Agent.profile().tableModel();
    String dialect = given.getOrDefault("sql_dialect", treeOnly ? null : "tree");
    LOGIN_DIALECT.set(dialect == null ? null : dialect.toLowerCase(Locale.ROOT));
  }

  static @Nullable String loginDialect() {
    return LOGIN_DIALECT.get();
  }

  /** Null leaves the request to the host. */
  public static @Nullable TPipeSubscribeResp handle(TPipeSubscribeReq request) {
    Broker broker = Lifecycle.broker();
    if (broker == null || request.getVersion() != RequestType.THRIFT_VERSION) {
      return null;
    }
    ByteBuffer body = request.body == null ? ByteBuffer.allocate(0) : request.body;
    ClientSession connection = Objects.requireNonNullElseGet(CONNECTION.get(), broker::connect);
    CONNECTION.set(connection);
    Reply reply = broker.handle(connection, request.getType(), body);
    GatherWrite.expect(reply.body(), connection.reply());
    TSStatus status = new TSStatus(reply.status()).setMessage(reply.message());
    return new TPipeSubscribeResp(status, RequestType.THRIFT_VERSION, ACK).setBody(reply.body());
  }

  static Reply stock(short type, ByteBuffer body) {
    TPipeSubscribeReq request = new TPipeSubscribeReq(RequestType.THRIFT_VERSION, type);
    request.body = body.slice();
    TPipeSubscribeResp response = SubscriptionAgent.receiver().handle(request);
    List<ByteBuffer> buffers = response.body == null ? List.of() : response.body;
    return new Reply(response.getStatus().getCode(), response.getStatus().getMessage(), buffers);
  }

  public static void exited() {
    ClientSession connection = CONNECTION.get();
    CONNECTION.remove();
    LOGIN_DIALECT.remove();
    GatherWrite.forget();
    if (connection != null) {
      Lifecycle.withBroker("close a connection", broker -> broker.disconnected(connection));
    }
  }

  static final class OpenSession {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.Argument(0) TSOpenSessionReq request) {
      sessionOpening(request);
    }
  }

  static final class Subscribe {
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

  static final class Exit {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter() {
      exited();
    }
  }
}
