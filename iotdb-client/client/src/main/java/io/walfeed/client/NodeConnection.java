package io.walfeed.client;

import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.iotdb.rpc.TSStatusCode;
import org.jspecify.annotations.Nullable;

/**
 * A logged-in connection to one DataNode. It carries one request at a time, except that the one
 * thread that owns it may {@link #send} several before it receives their answers.
 */
final class NodeConnection implements AutoCloseable {
  // Status codes of later releases of IoTDB, which the library that we compile against lacks.
  private static final int ILLEGAL_PASSWORD = 820;
  private static final int USER_LOGIN_LOCKED = 822;

  private final InetSocketAddress endpoint;
  private final String address;
  private final NodeDialer dialer;
  private final Transport.Channel channel;
  private @Nullable Runnable whenSilent;
  private volatile Set<Feature> features = Set.of();

  private NodeConnection(InetSocketAddress endpoint, NodeDialer dialer, Transport.Channel channel) {
    this.endpoint = endpoint;
    this.address = dialer.describe(endpoint);
    this.dialer = dialer;
    this.channel = channel;
  }

  static NodeConnection open(InetSocketAddress address, Source source, NodeDialer dialer) {
    NodeConnection connection;
    try {
      connection = new NodeConnection(address, dialer, dialer.connect(address));
    } catch (IOException e) {
      throw unreachable(address, dialer, e);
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
    Transport.Response response;
    try {
      response =
          channel.logIn(source.user(), source.password(), dialer.readTimeout(endpoint, 0, null));
    } catch (IOException e) {
      throw unreachable(endpoint, dialer, e);
    }
    int code = response.status();
    if (code == TSStatusCode.WRONG_LOGIN_PASSWORD.getStatusCode()
        || code == TSStatusCode.USER_NOT_EXIST.getStatusCode()) {
      throw WalfeedException.loginRefused(
          address + " refused the login of " + source.user() + "; check the user and password");
    }
    if (code == ILLEGAL_PASSWORD || code == USER_LOGIN_LOCKED) {
      throw WalfeedException.loginRefused(
          address + " refused the login of " + source.user() + ": " + response.message());
    }
    if (code != RequestType.STATUS_OK) {
      throw new WalfeedException(
          Kind.UNAVAILABLE, "cannot log in to " + address + ": " + response.message());
    }
  }

  /**
   * Makes later requests to a frozen node call {@code report} and wait for their whole timeout,
   * instead of failing.
   */
  synchronized void keepWaitingWhenFrozen(Runnable report) {
    whenSilent = report;
  }

  Replies.Hello hello() {
    Replies.Hello hello = call(RequestType.HELLO, new Requests.Empty(), Replies.Hello.class);
    features = Feature.parse(hello.features());
    return hello;
  }

  /** Fails unless the agent named the feature in its {@link #hello}. */
  void require(Feature feature, String purpose) {
    if (!features.contains(feature)) {
      throw WalfeedException.agentTooOld(address, purpose);
    }
  }

  synchronized <T> T call(RequestType type, Object request, Class<T> reply) {
    send(type, request);
    return decode(receive(type, 0).get(0), reply);
  }

  synchronized void send(RequestType type, Object request) {
    try {
      if (whenSilent == null) {
        dialer.checkNotSilent(endpoint);
      }
      channel.send(type, Codec.encode(request));
    } catch (IOException e) {
      close();
      throw unreachable(endpoint, dialer, e);
    }
  }

  /**
   * The next reply's buffers, of which there is at least one. They are the caller's to keep.
   *
   * @param heldMs how long its request allows the node to wait
   */
  synchronized List<ByteBuffer> receive(RequestType type, long heldMs) {
    Transport.Response response;
    try {
      response = channel.receive(dialer.readTimeout(endpoint, heldMs, whenSilent));
    } catch (IOException e) {
      close();
      throw unreachable(endpoint, dialer, e);
    }
    dialer.heardFrom(endpoint);
    if (!response.body().isEmpty()) {
      if (response.status() == RequestType.STATUS_OK) {
        return response.body();
      }
      Failure failure = decode(response.body().get(0), Failure.class);
      String message = Objects.requireNonNullElse(failure.message(), address + " refused " + type);
      throw failure.code() == Failure.Code.EVICTED
          ? WalfeedException.fenced(message)
          : new WalfeedException(kindOf(failure), message);
    }
    // The agent answers even where subscriptions are off. IoTDB's own message names a setting that
    // would not help.
    if (RequestType.isFromStockNode(response.status())) {
      throw new WalfeedException(
          Kind.NO_AGENT,
          "the DataNode at "
              + address
              + " runs without the Walfeed agent; run `walfeed install` there and restart it"
              + " (if that is done, its log says why the agent stays off)");
    }
    throw new WalfeedException(
        Kind.PROTOCOL,
        address + " answered " + type + " with " + response.status() + ": " + response.message());
  }

  <T> T decode(ByteBuffer message, Class<T> type) {
    try {
      T reply = Codec.decode(message, type);
      RequiredFields.check(reply);
      return reply;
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
      case BAD_REQUEST, EVICTED -> Kind.REFUSED;
      case DENIED -> Kind.DENIED;
      case UNKNOWN_TOPIC -> Kind.UNKNOWN_TOPIC;
      case UNKNOWN_GROUP -> Kind.UNKNOWN_GROUP;
      case OUT_OF_RANGE -> Kind.OUT_OF_RANGE;
      case STREAM_FAILED -> Kind.STREAM_FAILED;
      case MISCONFIGURED -> Kind.MISCONFIGURED;
      // The fetcher then joins again, which restores the membership or gives the real cause.
      case NOT_JOINED, UNAVAILABLE -> Kind.UNAVAILABLE;
    };
  }

  private static WalfeedException unreachable(
      InetSocketAddress endpoint, NodeDialer dialer, IOException failure) {
    String address = dialer.describe(endpoint);
    if (failure instanceof ProtocolMismatch) {
      return new WalfeedException(
          Kind.MISCONFIGURED,
          "cannot connect to " + address + ": " + failure.getMessage(),
          failure);
    }
    return new WalfeedException(
        Kind.UNAVAILABLE,
        "cannot reach %s (%s); check that a DataNode runs with this client address%s"
            .formatted(
                address,
                reasonOf(failure),
                dialer.isOnlyAdvertised(endpoint)
                    ? ", or map it with --map-address (Source.withAddressMap)"
                    : ""),
        failure);
  }

  static String reasonOf(IOException failure) {
    if (failure instanceof UnknownHostException) {
      return "unknown host";
    }
    return failure instanceof EOFException
        ? "it closed the connection"
        : String.valueOf(failure.getMessage());
  }

  boolean isOpen() {
    return channel.isOpen();
  }

  /** Ends a request that is under way, too. The DataNode ends the session by itself. */
  @Override
  public void close() {
    channel.close();
  }
}
