package io.walfeed.client;

import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Knows the DataNodes, and keeps a connection to each for requests other than polls. */
final class Cluster implements AutoCloseable {
  private static final Set<String> WILDCARDS = Set.of("0.0.0.0", "::", "0:0:0:0:0:0:0:0");

  private final Source source;
  private final InetSocketAddress seed;
  private final Replies.Hello seedHello;
  private final Map<Integer, InetSocketAddress> addresses = new ConcurrentHashMap<>();
  private final Map<Integer, Connection> controls = new ConcurrentHashMap<>();
  private volatile List<Replies.Node> registered = List.of();
  private volatile boolean closed;

  private Cluster(Source source, InetSocketAddress seed, Replies.Hello hello, Connection control) {
    this.source = source;
    this.seed = seed;
    this.seedHello = hello;
    controls.put(hello.nodeId(), control);
    addresses.put(hello.nodeId(), seed);
    learn(hello);
  }

  /** Finds the cluster through the first of the source's addresses that answers. */
  static Cluster discover(Source source) {
    List<WalfeedException> failures = new ArrayList<>();
    for (InetSocketAddress seed : source.addresses()) {
      Connection connection = null;
      try {
        connection = Connection.open(seed, source);
        return new Cluster(source, seed, connection.hello(), connection);
      } catch (WalfeedException e) {
        if (connection != null) {
          connection.close();
        }
        failures.add(e);
      }
    }
    throw mostTelling(failures);
  }

  /** A refusal says more than a node that is down. */
  static WalfeedException mostTelling(Collection<WalfeedException> failures) {
    return failures.stream()
        .filter(failure -> failure.kind() != Kind.UNAVAILABLE)
        .findFirst()
        .orElse(failures.iterator().next());
  }

  String id() {
    return seedHello.clusterId();
  }

  String timePrecision() {
    return seedHello.timePrecision();
  }

  /** Takes in a DataNode's list of its peers. */
  void learn(Replies.Hello hello) {
    for (Replies.Node node : hello.nodes()) {
      // The address that the user gave may be a tunnel, and is known to work.
      if (node.id() != seedHello.nodeId()) {
        String host = WILDCARDS.contains(node.host()) ? seed.getHostString() : node.host();
        addresses.put(node.id(), InetSocketAddress.createUnresolved(host, node.port()));
      }
    }
    if (!hello.nodes().isEmpty()) {
      registered = hello.nodes();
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

  /** The same, asked of the first node that answers. */
  SortedSet<Integer> refreshNodes() {
    List<Integer> connectedFirst = new ArrayList<>(controls.keySet());
    nodes().stream().filter(node -> !controls.containsKey(node)).forEach(connectedFirst::add);
    for (int node : connectedFirst) {
      try {
        learn(hello(node));
        break;
      } catch (WalfeedException e) {
        // The caller meets this node's failure itself, when it turns to the node.
      }
    }
    return nodes();
  }

  Replies.Hello hello(int node) {
    return call(node, RequestType.HELLO, new Requests.Empty(), Replies.Hello.class);
  }

  /** The node's state as the ConfigNode saw it. */
  String statusOf(int node) {
    return registered.stream()
        .filter(known -> known.id() == node)
        .map(Replies.Node::status)
        .findFirst()
        .orElse("Unknown");
  }

  InetSocketAddress addressOf(int node) {
    InetSocketAddress address = addresses.get(node);
    if (address == null) {
      throw new WalfeedException(Kind.OUT_OF_RANGE, "this cluster has no DataNode " + node);
    }
    return address;
  }

  /** Opens a connection of the caller's own, and checks that the right node is behind it. */
  Connection connect(int node) {
    InetSocketAddress address = addressOf(node);
    Connection connection = Connection.open(address, source);
    try {
      Replies.Hello hello = connection.hello();
      if (hello.nodeId() != node || !hello.clusterId().equals(id())) {
        throw new WalfeedException(
            Kind.MISCONFIGURED,
            ("%s should be DataNode %d of cluster %s, but is DataNode %d of cluster %s;"
                    + " give each DataNode a dn_rpc_address that clients can reach")
                .formatted(Source.format(address), node, id(), hello.nodeId(), hello.clusterId()));
      }
      learn(hello);
      return connection;
    } catch (RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  /** Sends a request that is safe to repeat. */
  <T> T call(int node, RequestType type, Object request, Class<T> reply) {
    Connection kept = controls.get(node);
    if (kept != null) {
      try {
        return kept.call(type, request, reply);
      } catch (WalfeedException e) {
        if (kept.isOpen()) {
          throw e;
        }
        controls.remove(node, kept);
        // A kept connection may date from before a restart. A silent node gets no second wait.
        if (timedOut(e)) {
          throw e;
        }
      }
    }
    return control(node).call(type, request, reply);
  }

  private static boolean timedOut(@Nullable Throwable failure) {
    return failure != null
        && (failure instanceof SocketTimeoutException || timedOut(failure.getCause()));
  }

  private Connection control(int node) {
    checkOpen();
    Connection fresh = connect(node);
    Connection other = controls.putIfAbsent(node, fresh);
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
    controls.values().forEach(Connection::close);
  }
}
