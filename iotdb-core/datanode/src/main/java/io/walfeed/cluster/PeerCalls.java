package io.walfeed.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.RequestType;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Calls other agents, and finds out who is calling this one.
 *
 * <p>Agents have no user, and no secret is stored. A caller names its DataNode and shows a random
 * token. The other side then connects to the address that the ConfigNode lists for that DataNode,
 * and asks whether the token is its own. So to pass for a DataNode, one must answer at its address,
 * and under TLS have its certificate.
 */
public final class PeerCalls {
  /**
   * The sender of a request, and a token.
   *
   * @param token in a login, the sender's for the receiver; in the call back, the one it was shown
   */
  public record Credentials(int node, String token) {
    public Credentials {
      Objects.requireNonNull(token, "token is missing");
    }
  }

  private final ClusterClient client;
  private final ClusterView cluster;
  private final int thisNode;

  /** One for each other DataNode, so that none can pass for this one before a third. */
  private final Map<Integer, String> ownTokens = new ConcurrentHashMap<>();

  private final Map<Integer, String> confirmedTokens = new ConcurrentHashMap<>();
  private final Map<Integer, Deque<PeerChannel>> idle = new ConcurrentHashMap<>();

  public PeerCalls(ClusterClient client, ClusterView cluster, int thisNode) {
    this.client = client;
    this.cluster = cluster;
    this.thisNode = thisNode;
  }

  /** A connection that has logged in, for the caller alone. */
  public PeerChannel open(int node) throws IOException {
    PeerChannel channel = client.connect(cluster.find(node));
    try {
      String token = ownTokens.computeIfAbsent(node, any -> UUID.randomUUID().toString());
      call(channel, PeerRequest.LOGIN, new Credentials(thisNode, token));
      return channel;
    } catch (IOException | RuntimeException e) {
      channel.close();
      throw e;
    }
  }

  /** Makes one call on a pooled connection. */
  public List<ByteBuffer> call(int node, PeerRequest type, Object request) throws IOException {
    Deque<PeerChannel> pool = idle.computeIfAbsent(node, any -> new ConcurrentLinkedDeque<>());
    while (true) {
      PeerChannel pooled = pool.poll();
      PeerChannel channel = pooled != null ? pooled : open(node);
      long startNanos = System.nanoTime();
      try {
        List<ByteBuffer> answer = call(channel, type, request);
        pool.push(channel);
        return answer;
      } catch (IOException | RuntimeException e) {
        channel.close();
        // A connection from before the other side's restart fails at once. A timeout is not
        // retried.
        if (pooled == null || System.nanoTime() - startNanos > TimeUnit.SECONDS.toNanos(1)) {
          throw e;
        }
      }
    }
  }

  /** The first buffer of the answer is its message. A refusal is thrown. */
  public static List<ByteBuffer> call(PeerChannel channel, PeerRequest type, Object request)
      throws IOException {
    PeerChannel.Answer answer = channel.call(type.code(), Codec.encode(request));
    if (RequestType.isFromStockNode(answer.status())) {
      throw new PeerTooOldException();
    }
    if (answer.body().isEmpty()) {
      throw new IOException("it has answered with status " + answer.status());
    }
    if (answer.status() == RequestType.STATUS_OK) {
      return answer.body();
    }
    Failure failure = Codec.decode(answer.body().get(0), Failure.class);
    // The first release asks for a user's login before it looks at the type.
    throw failure.code() == Failure.Code.DENIED
        ? new PeerTooOldException()
        : new IOException(failure.message());
  }

  /** Throws unless the login comes from the DataNode that it names. */
  public void authenticate(Credentials login) throws IOException {
    if (login.node() == thisNode) {
      throw new IOException("a DataNode does not call itself");
    }
    if (!isSame(confirmedTokens.get(login.node()), login.token())) {
      try (PeerChannel back = client.connect(cluster.find(login.node()))) {
        call(back, PeerRequest.VOUCH, new Credentials(thisNode, login.token()));
      } catch (IOException e) {
        throw new IOException(
            "DataNode %d cannot confirm the login with DataNode %d: %s"
                .formatted(thisNode, login.node(), e.getMessage()),
            e);
      }
      confirmedTokens.put(login.node(), login.token());
    }
  }

  /** Throws unless this DataNode has shown that token to the one that asks. */
  public void vouch(Credentials question) throws IOException {
    if (!isSame(ownTokens.get(question.node()), question.token())) {
      throw new IOException("the login is not from DataNode " + thisNode);
    }
  }

  private static boolean isSame(@Nullable String known, String shown) {
    return known != null && MessageDigest.isEqual(known.getBytes(UTF_8), shown.getBytes(UTF_8));
  }
}
