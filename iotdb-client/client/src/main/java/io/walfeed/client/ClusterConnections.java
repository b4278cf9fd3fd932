package io.walfeed.client;

import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.common.HostPort;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Discovers the DataNodes, and keeps a control connection to each, for requests other than polls.
 */
final class ClusterConnections implements AutoCloseable {
  private static final Set<String> WILDCARDS = Set.of("0.0.0.0", "::", "0:0:0:0:0:0:0:0");

  /** The first DataNode that answered. */
  private record Seed(InetSocketAddress address, NodeConnection connection, Replies.Hello hello) {}

  private final Source source;
  private final ClientRuntime runtime;
  private final NodeDialer dialer;
  private final FanOut fanOut;
  private final InetSocketAddress seed;
  private final Replies.Hello seedHello;
  private final Map<Integer, InetSocketAddress> addresses = new ConcurrentHashMap<>();
  private final Map<Integer, NodeConnection> controlConnections = new ConcurrentHashMap<>();

  /**
   * The nodes whose address the user gave. That address may be a tunnel, so the one that the node
   * advertises does not replace it.
   */
  private final Set<Integer> userAddressedNodes = new HashSet<>();

  private volatile List<Replies.Node> registered = List.of();
  private volatile boolean closed;

  private ClusterConnections(Source source, ClientRuntime runtime, NodeDialer dialer, Seed seed) {
    this.source = source;
    this.runtime = runtime;
    this.dialer = dialer;
    this.fanOut = new FanOut(runtime.requests());
    this.seed = seed.address;
    this.seedHello = seed.hello;
    Source.Discovered before = source.discovered();
    if (before.clusterId().equals(seedHello.clusterId())) {
      addresses.putAll(before.nodes());
      addresses.values().retainAll(source.addresses());
    }
    addresses.put(seedHello.nodeId(), seed.address);
    userAddressedNodes.addAll(addresses.keySet());
    controlConnections.put(seedHello.nodeId(), seed.connection);
    updateNodes(seedHello);
  }

  /** Finds the cluster through the first of the source's known addresses that answers. */
  static ClusterConnections discover(Source source, ClientRuntime runtime) {
    NodeDialer dialer = new NodeDialer(source, runtime);
    Seed seed =
        new FanOut(runtime.requests())
            .first(
                source.knownAddresses(),
                address -> openSeed(address, source, dialer),
                late -> late.connection.close());
    return new ClusterConnections(source, runtime, dialer, seed);
  }

  private static Seed openSeed(InetSocketAddress address, Source source, NodeDialer dialer) {
    NodeConnection connection = NodeConnection.open(address, source, dialer);
    try {
      Replies.Hello hello = connection.hello();
      if (!source.addresses().contains(address)
          && !hello.clusterId().equals(source.discovered().clusterId())) {
        throw new WalfeedException(
            Kind.UNAVAILABLE, HostPort.format(address) + " belongs to another cluster by now");
      }
      return new Seed(address, connection, hello);
    } catch (RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  ClientRuntime runtime() {
    return runtime;
  }

  Source source() {
    return source;
  }

  String id() {
    return seedHello.clusterId();
  }

  String timePrecision() {
    return seedHello.timePrecision();
  }

  /** Updates the known DataNodes and their addresses from one node's answer. */
  void updateNodes(Replies.Hello hello) {
    for (Replies.Node node : hello.nodes()) {
      if (!userAddressedNodes.contains(node.id())) {
        String host = WILDCARDS.contains(node.host()) ? seed.getHostString() : node.host();
        addresses.put(node.id(), InetSocketAddress.createUnresolved(host, node.port()));
      }
    }
    if (!hello.nodes().isEmpty()) {
      registered = hello.nodes();
      SortedMap<Integer, InetSocketAddress> found = new TreeMap<>();
      hello.nodes().forEach(node -> found.put(node.id(), addressOf(node.id())));
      source.remember(new Source.Discovered(id(), found));
    }
  }

  /** The registered DataNodes, as last heard. */
  SortedSet<Integer> nodes() {
    SortedSet<Integer> ids = new TreeSet<>();
    registered.forEach(node -> ids.add(node.id()));
    if (ids.isEmpty()) {
      ids.add(seedHello.nodeId());
    }
    return ids;
  }

  /** The registered DataNodes, according to the first one that answers. */
  SortedSet<Integer> refreshNodes() {
    List<Integer> connectedFirst = new ArrayList<>(nodes());
    Set<Integer> connected = Set.copyOf(controlConnections.keySet());
    connectedFirst.sort(Comparator.comparing(node -> !connected.contains(node)));
    try {
      updateNodes(fanOut.first(connectedFirst, this::hello, late -> {}));
    } catch (WalfeedException e) {
      // The old list stays. The caller gets each node's failure when it calls that node.
    }
    return nodes();
  }

  /** Makes a request of all those nodes at once. */
  <T> FanOut.Results<T> onEach(Collection<Integer> nodes, Function<Integer, T> request) {
    return fanOut.all(nodes, request);
  }

  /**
   * Fails if one of the nodes is frozen. The ConfigNode tells every DataNode of a new or deleted
   * group, and would block on one that it has not yet marked as down.
   */
  void requireNoneFrozen(Collection<Integer> nodes, String purpose) {
    for (int node : nodes) {
      if (isFrozen(node)) {
        throw new WalfeedException(
            Kind.UNAVAILABLE,
            "DataNode %d does not answer, and all must be up to %s".formatted(node, purpose));
      }
    }
  }

  boolean isFrozen(int node) {
    return dialer.isFrozen(addressOf(node));
  }

  Replies.Hello hello(int node) {
    return call(node, RequestType.HELLO, new Requests.Empty(), Replies.Hello.class);
  }

  /** Fails unless the node's agent has the feature. */
  void require(int node, Feature feature, String purpose) {
    if (!Feature.parse(hello(node).features()).contains(feature)) {
      throw WalfeedException.agentTooOld(HostPort.format(addressOf(node)), purpose);
    }
  }

  /** The node's state as the ConfigNode saw it. */
  String statusOf(int node) {
    return registered.stream()
        .filter(known -> known.id() == node)
        .map(Replies.Node::status)
        .findFirst()
        .orElse("Unknown");
  }

  /** Where to send queries, best first: the DataNodes that the ConfigNode sees running. */
  List<InetSocketAddress> runningAddresses() {
    return refreshNodes().stream()
        .sorted(Comparator.comparing(node -> !statusOf(node).equals("Running") || isFrozen(node)))
        .map(this::addressOf)
        .toList();
  }

  InetSocketAddress addressOf(int node) {
    InetSocketAddress address = addresses.get(node);
    if (address == null) {
      throw new WalfeedException(Kind.OUT_OF_RANGE, "this cluster has no DataNode " + node);
    }
    return address;
  }

  /** Opens a connection of the caller's own, and checks that the right node is behind it. */
  NodeConnection connect(int node) {
    InetSocketAddress address = addressOf(node);
    NodeConnection connection = NodeConnection.open(address, source, dialer);
    try {
      Replies.Hello hello = connection.hello();
      if (hello.nodeId() != node || !hello.clusterId().equals(id())) {
        throw new WalfeedException(
            Kind.MISCONFIGURED,
            ("%s should be DataNode %d of cluster %s, but is DataNode %d of cluster %s;"
                    + " give each DataNode a dn_rpc_address that clients can reach")
                .formatted(
                    HostPort.format(address), node, id(), hello.nodeId(), hello.clusterId()));
      }
      updateNodes(hello);
      return connection;
    } catch (RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  /** Sends a request that is safe to repeat. */
  <T> T call(int node, RequestType type, Object request, Class<T> reply) {
    NodeConnection kept = controlConnections.get(node);
    if (kept != null) {
      try {
        return kept.call(type, request, reply);
      } catch (WalfeedException e) {
        if (kept.isOpen()) {
          throw e;
        }
        controlConnections.remove(node, kept);
        // The connection may date from before a restart, so a new one is tried, except after a
        // timeout.
        if (timedOut(e)) {
          throw e;
        }
      }
    }
    return controlConnection(node).call(type, request, reply);
  }

  private static boolean timedOut(@Nullable Throwable failure) {
    return failure != null
        && (failure instanceof SocketTimeoutException || timedOut(failure.getCause()));
  }

  private NodeConnection controlConnection(int node) {
    checkOpen();
    NodeConnection fresh = connect(node);
    NodeConnection other = controlConnections.putIfAbsent(node, fresh);
    if (other != null || closed) {
      fresh.close();
    }
    checkOpen();
    return other == null ? fresh : other;
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the client is closed");
    }
  }

  @Override
  public void close() {
    closed = true;
    controlConnections.values().forEach(NodeConnection::close);
  }
}
