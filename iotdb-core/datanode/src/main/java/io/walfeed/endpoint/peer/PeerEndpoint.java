package io.walfeed.endpoint.peer;

import io.walfeed.cluster.PeerCalls;
import io.walfeed.cluster.PeerRequest;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.endpoint.official.RelayClient;
import io.walfeed.endpoint.official.RelayServer;
import io.walfeed.endpoint.official.Relayed;
import io.walfeed.failover.Failover;
import io.walfeed.failover.Reports;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.queue.MemoryBudget;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;

/**
 * Decodes each {@link PeerRequest}, and passes it on if the connection has logged in as a DataNode.
 */
public final class PeerEndpoint {
  private static final int LARGEST_LOGIN_BYTES = 256;

  private final PeerCalls calls;
  private final Failover failover;
  private final RelayServer relayServer;
  private final RelayClient relayClient;
  private final MemoryBudget.Account replyMemory;
  private final List<String> problems;

  /** While there are problems, it serves nothing. The caller may add to that list later. */
  public PeerEndpoint(
      PeerCalls calls,
      Failover failover,
      RelayServer relayServer,
      RelayClient relayClient,
      MemoryBudget.Account replyMemory,
      List<String> problems) {
    this.calls = calls;
    this.failover = failover;
    this.relayServer = relayServer;
    this.relayClient = relayClient;
    this.replyMemory = replyMemory;
    this.problems = problems;
  }

  /** It never refuses with DENIED, which a caller takes for an agent of the first release. */
  public RpcReply handle(PeerSession session, PeerRequest type, ByteBuffer body) {
    try {
      session.relay.requestReceived();
      List<ByteBuffer> answer = answer(session, type, body);
      session.client.replyMemory().hold(replyMemory, answer.get(0).remaining());
      return RpcReply.ok(answer);
    } catch (RequestRefusedException e) {
      return RpcReply.failed(Failure.Code.BAD_REQUEST, e.getMessage());
    } catch (IOException | RuntimeException | Error e) {
      return RpcReply.thrown(type.code(), e);
    }
  }

  private List<ByteBuffer> answer(PeerSession session, PeerRequest type, ByteBuffer body)
      throws IOException {
    switch (type) {
      case LOGIN -> {
        PeerCalls.Credentials login = credentials(body);
        calls.authenticate(login);
        session.node = login.node();
      }
      case VOUCH -> calls.vouch(credentials(body));
      case REPORT -> {
        Reports.Report report =
            failover.report(caller(session), Codec.decode(body, Reports.Question.class));
        return List.of(Codec.encode(session.reports.shorten(report)));
      }
      case RELAY_POLL -> {
        return relayServer.poll(
            caller(session), session.relay, Codec.decode(body, Relayed.Poll.class));
      }
      case RELAY_COMMIT -> {
        caller(session);
        relayServer.commit(Codec.decode(body, Relayed.Commit.class));
      }
      case RELAY_LEAVE ->
          relayServer.leave(caller(session), Codec.decode(body, Relayed.Leave.class));
      case RELAY_NEWS -> relayClient.news(caller(session), Codec.decode(body, Relayed.News.class));
    }
    return List.of(Codec.encode(Map.of()));
  }

  private static PeerCalls.Credentials credentials(ByteBuffer body) {
    if (body.remaining() > LARGEST_LOGIN_BYTES) {
      throw new IllegalArgumentException("a login has at most " + LARGEST_LOGIN_BYTES + " bytes");
    }
    return Codec.decode(body, PeerCalls.Credentials.class);
  }

  private int caller(PeerSession session) throws IOException {
    Integer node = session.node;
    if (node == null) {
      throw new IllegalArgumentException("only another DataNode's agent may ask this");
    }
    if (!problems.isEmpty()) {
      throw new IOException("its agent serves nothing; see walfeed doctor");
    }
    return node;
  }

  public void disconnected(PeerSession session) {
    if (session.node != null) {
      relayServer.disconnected(session.relay);
    }
  }
}
