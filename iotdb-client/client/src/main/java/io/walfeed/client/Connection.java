package io.walfeed.client;

import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.iotdb.service.rpc.thrift.IClientRPCService;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeReq;
import org.apache.iotdb.service.rpc.thrift.TPipeSubscribeResp;
import org.apache.iotdb.service.rpc.thrift.TSOpenSessionReq;
import org.apache.iotdb.service.rpc.thrift.TSProtocolVersion;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.protocol.TProtocolException;

/** A logged-in connection to one DataNode. It carries one request at a time. */
final class Connection implements AutoCloseable {
  private final String address;
  private final FramedSocket socket;
  private final IClientRPCService.Client thrift;

  private Connection(String address, FramedSocket socket) {
    this.address = address;
    this.socket = socket;
    this.thrift = new IClientRPCService.Client(new TBinaryProtocol(socket, true, true));
  }

  static Connection open(InetSocketAddress address, Source source) {
    String name = Source.format(address);
    Connection connection;
    try {
      int timeoutMs = (int) source.timeout().toMillis();
      connection = new Connection(name, FramedSocket.connect(address, timeoutMs));
    } catch (IOException e) {
      throw unreachable(name, e);
    }
    try {
      connection.logIn(source);
      return connection;
    } catch (RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  private void logIn(Source source) {
    TSOpenSessionReq request =
        new TSOpenSessionReq(TSProtocolVersion.IOTDB_SERVICE_PROTOCOL_V3, "UTC", source.user());
    request.setPassword(source.password());
    request.putToConfiguration("version", "V_1_0");
    TSStatus status;
    try {
      status = thrift.openSession(request).getStatus();
    } catch (TException e) {
      throw unreachable(address, e);
    }
    int code = status.getCode();
    if (code == TSStatusCode.WRONG_LOGIN_PASSWORD.getStatusCode()
        || code == TSStatusCode.USER_NOT_EXIST.getStatusCode()) {
      throw new WalfeedException(
          Kind.DENIED,
          address + " refused the login of " + source.user() + "; check the user and password");
    }
    if (code != RequestType.STATUS_OK) {
      throw new WalfeedException(
          Kind.UNAVAILABLE, "cannot log in to " + address + ": " + status.getMessage());
    }
  }

  Replies.Hello hello() {
    return call(RequestType.HELLO, new Requests.Empty(), Replies.Hello.class);
  }

  <T> T call(RequestType type, Object request, Class<T> reply) {
    return decode(exchange(type, request).get(0), reply);
  }

  /** The reply's buffers, of which there is at least one. They are the caller's to keep. */
  synchronized List<ByteBuffer> exchange(RequestType type, Object request) {
    TPipeSubscribeResp response;
    try {
      response =
          thrift.pipeSubscribe(
              new TPipeSubscribeReq(RequestType.THRIFT_VERSION, type.code())
                  .setBody(Codec.encode(request)));
    } catch (TException e) {
      close();
      throw unreachable(address, e);
    }
    TSStatus status = response.getStatus();
    if (response.getBodySize() > 0) {
      if (status.getCode() == RequestType.STATUS_OK) {
        return response.getBody();
      }
      Failure failure = decode(response.getBody().get(0), Failure.class);
      throw new WalfeedException(kindOf(failure), failure.message());
    }
    if (status.getCode() == RequestType.STATUS_NO_AGENT) {
      throw new WalfeedException(
          Kind.NO_AGENT,
          "the DataNode at "
              + address
              + " runs without the Walfeed agent; run `walfeed install` there and restart it");
    }
    throw new WalfeedException(
        Kind.PROTOCOL,
        address + " answered " + type + " with " + status.getCode() + ": " + status.getMessage());
  }

  <T> T decode(ByteBuffer message, Class<T> type) {
    try {
      return Codec.decode(message, type);
    } catch (IllegalArgumentException e) {
      throw new WalfeedException(
          Kind.PROTOCOL, "cannot read the answer of " + address + ": " + e.getMessage(), e);
    }
  }

  private static Kind kindOf(Failure failure) {
    if (failure.code() == null) {
      return Kind.REFUSED;
    }
    return switch (failure.code()) {
      case BAD_REQUEST -> Kind.REFUSED;
      case DENIED -> Kind.DENIED;
      case UNKNOWN_TOPIC -> Kind.UNKNOWN_TOPIC;
      case UNKNOWN_GROUP -> Kind.UNKNOWN_GROUP;
      case OUT_OF_RANGE -> Kind.OUT_OF_RANGE;
      case STREAM_FAILED -> Kind.STREAM_FAILED;
      case MISCONFIGURED -> Kind.MISCONFIGURED;
      // Joining again either mends a lost membership or finds out why it was lost.
      case NOT_JOINED, UNAVAILABLE -> Kind.UNAVAILABLE;
    };
  }

  private static WalfeedException unreachable(String address, Exception failure) {
    Throwable cause = failure.getCause() == null ? failure : failure.getCause();
    String reason = cause.getMessage();
    if (cause instanceof UnknownHostException) {
      reason = "unknown host";
    } else if (cause instanceof EOFException) {
      reason = "it closed the connection";
    } else if (cause instanceof TProtocolException) {
      reason = "it does not speak IoTDB's protocol";
    }
    return new WalfeedException(
        Kind.UNAVAILABLE,
        "cannot reach %s (%s); check that a DataNode runs with this client address"
            .formatted(address, reason),
        failure);
  }

  boolean isOpen() {
    return socket.isOpen();
  }

  /** Ends a request that is under way, too. The DataNode ends the session by itself. */
  @Override
  public void close() {
    socket.close();
  }
}
