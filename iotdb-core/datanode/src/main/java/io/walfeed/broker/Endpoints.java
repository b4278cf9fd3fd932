package io.walfeed.broker;

import io.walfeed.cluster.NodeFacts;
import io.walfeed.cluster.PeerRequest;
import io.walfeed.config.Setting;
import io.walfeed.endpoint.BatchPoller;
import io.walfeed.endpoint.ClientSession;
import io.walfeed.endpoint.ReplyLimits;
import io.walfeed.endpoint.ReplyMemory;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.endpoint.official.OfficialEndpoint;
import io.walfeed.endpoint.official.OfficialPollHandler;
import io.walfeed.endpoint.official.OfficialSession;
import io.walfeed.endpoint.official.RelayClient;
import io.walfeed.endpoint.official.RelayServer;
import io.walfeed.endpoint.peer.PeerEndpoint;
import io.walfeed.endpoint.peer.PeerSession;
import io.walfeed.endpoint.walfeed.BatchCompressor;
import io.walfeed.endpoint.walfeed.ClaimHandler;
import io.walfeed.endpoint.walfeed.DescribeHandler;
import io.walfeed.endpoint.walfeed.GroupHandler;
import io.walfeed.endpoint.walfeed.MemberHandler;
import io.walfeed.endpoint.walfeed.OutageHandler;
import io.walfeed.endpoint.walfeed.SeekHandler;
import io.walfeed.endpoint.walfeed.StatusHandler;
import io.walfeed.endpoint.walfeed.TopicHandler;
import io.walfeed.endpoint.walfeed.WalfeedEndpoint;
import io.walfeed.endpoint.walfeed.WalfeedPollHandler;
import io.walfeed.endpoint.walfeed.WalfeedSession;
import io.walfeed.protocol.RequestType;
import io.walfeed.queue.Prefetcher;
import java.nio.ByteBuffer;
import java.time.InstantSource;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;

/** Makes the endpoint for each kind of caller, and passes each request to the right one. */
final class Endpoints {
  private final BrokerParts parts;
  private final OfficialEndpoint official;
  private final WalfeedEndpoint walfeed;
  private final RelayServer relayServer;
  private final PeerEndpoint peers;

  Endpoints(BrokerParts parts, HealthCheck health) {
    this.parts = parts;
    NodeFacts node = parts.host.facts();
    InstantSource monotonic = parts.clocks.monotonic();
    int autoWorkers = Math.max(2, Math.min(8, Runtime.getRuntime().availableProcessors() / 2));
    int workers = (int) parts.settings.get(Setting.WORKER_THREADS, autoWorkers);
    Prefetcher prefetcher = new Prefetcher(parts.threads.pool("prefetch", workers, 0), workers);
    ReplyLimits limits = parts.memory.replyLimits(parts.settings, node.largestFrameBytes());
    BatchPoller poller =
        new BatchPoller(prefetcher, parts.access, monotonic, limits, parts.failover.gate());
    Executor messenger = parts.threads.pool("relay", 2, 0);
    RelayClient relay =
        new RelayClient(
            node.nodeId(), parts.cluster, parts.calls, parts.access, messenger, monotonic);
    relayServer =
        new RelayServer(node, parts.subscriptions, poller, parts.calls, messenger, monotonic);
    peers =
        new PeerEndpoint(
            parts.calls,
            parts.failover,
            relayServer,
            relay,
            parts.memory.plainReplies,
            parts.problems);
    long holdMs = parts.settings.get(Setting.POLL_HOLD_IN_MS);
    OfficialPollHandler polls =
        new OfficialPollHandler(
            parts.host,
            node,
            parts.cluster,
            parts.topics,
            parts.access,
            poller,
            relay,
            monotonic,
            holdMs);
    official =
        new OfficialEndpoint(
            parts.host,
            node,
            parts.cluster,
            parts.topics,
            parts.subscriptions,
            parts.groups,
            parts.access,
            polls,
            relay);

    BooleanSupplier hasRoom = () -> parts.memory.plainReplies.heldBytes() <= limits.replyBytes();
    walfeed =
        new WalfeedEndpoint(
            parts.access,
            parts.memory.plainReplies,
            new GroupHandler(node, parts.topics, parts.groups, parts.access, monotonic),
            new WalfeedPollHandler(
                node,
                parts.cluster,
                parts.regions,
                parts.access,
                poller,
                new BatchCompressor(parts.memory.pool),
                parts.clocks,
                parts.queues),
            new SeekHandler(node, parts.subscriptions, parts.access, parts.clocks.wall()),
            new ClaimHandler(node, parts.subscriptions, parts.access),
            new MemberHandler(parts.subscriptions, parts.access),
            new DescribeHandler(
                node, parts.topics, parts.subscriptions, parts.access, parts.failover.status()),
            new TopicHandler(parts.topics, parts.alterations, parts.access, parts.clocks.wall()),
            new StatusHandler(node, parts.failover.status(), health::health, parts.status, hasRoom),
            new OutageHandler(parts.failover, parts.access));
  }

  ClientConnection connect() {
    ClientSession session =
        new ClientSession(
            parts.subscriptions, new ReplyMemory(parts.memory.slowClients, parts.queues.batches()));
    return new ClientConnection(
        session,
        new OfficialSession(session),
        new WalfeedSession(session),
        new PeerSession(session));
  }

  RpcReply handle(ClientConnection connection, short type, ByteBuffer body) {
    connection.replyMemory().release();
    PeerRequest ofPeer = PeerRequest.of(type);
    if (ofPeer != null) {
      return peers.handle(connection.peer(), ofPeer, body);
    }
    return RequestType.isOurs(type)
        ? walfeed.handle(connection.walfeed(), type, body)
        : official.handle(connection.official(), type, body);
  }

  void disconnected(ClientConnection connection) {
    connection.replyMemory().release();
    official.leaveGroup(connection.official());
    peers.disconnected(connection.peer());
  }

  void expireProxies() {
    relayServer.expireProxies(parts.settings.get(Setting.ACK_TIMEOUT_IN_MS));
  }
}
