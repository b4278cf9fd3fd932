package io.walfeed.client;

import io.walfeed.client.FakeNode.Health;
import io.walfeed.client.Transport.Channel;
import io.walfeed.client.Transport.ReadTimeout;
import io.walfeed.client.Transport.Response;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** Scripted DataNodes named node1, node2 and so on, with a fake clock and no thread. */
final class FakeCluster implements Transport {
  final SortedSet<Integer> registered = new TreeSet<>();
  final List<Replies.RemovedNode> removals = new ArrayList<>();
  final List<Fetcher> fetchers = new ArrayList<>();
  final ClientRuntime environment =
      new ClientRuntime(this, () -> this.nowMs, Runnable::run, this::adopt, () -> 1);

  long nowMs;

  /** When a frozen node goes on by itself. */
  long thawAtMs = Long.MAX_VALUE;

  /** The times at which a connection to a dead node was tried. */
  final List<Long> refusedAtMs = new ArrayList<>();

  private final Map<String, FakeNode> nodes = new TreeMap<>();

  FakeNode add(int id) {
    FakeNode node = new FakeNode(id, this);
    nodes.put("node" + id, node);
    registered.add(id);
    return node;
  }

  WalfeedAdmin admin(Source source) {
    return new WalfeedAdmin(ClusterConnections.discover(source, environment));
  }

  WalfeedConsumer.Builder consumer(Source source) {
    return WalfeedConsumer.builder(source).runtime(environment).group("g");
  }

  private ClientRuntime.Driver adopt(Fetcher fetcher) {
    fetchers.add(fetcher);
    return timeoutMs -> fetcher.step();
  }

  /** Steps each fetcher whenever it is due, until that much time has passed. */
  void run(long durationMs) {
    for (long endMs = nowMs + durationMs; nowMs < endMs; nowMs += 10) {
      for (Fetcher fetcher : List.copyOf(fetchers)) {
        if (fetcher.dueInMs() == 0 && !fetcher.step()) {
          fetchers.remove(fetcher);
        }
      }
    }
  }

  @Override
  public Channel connect(Dialing dialing, InetSocketAddress address, int timeoutMs)
      throws IOException {
    FakeNode node = nodes.get(address.getHostString());
    if (node.health == Health.DEAD) {
      refusedAtMs.add(nowMs);
      throw new ConnectException("Connection refused");
    }
    return new FakeChannel(node);
  }

  private final class FakeChannel implements Channel {
    private final FakeNode node;
    private final Queue<Map.Entry<RequestType, ByteBuffer>> unanswered = new ArrayDeque<>();
    private boolean open = true;

    FakeChannel(FakeNode node) {
      this.node = node;
    }

    /** Moves the clock as a socket's read would. */
    private void await(long workMs, ReadTimeout patience) throws IOException {
      if (!open || node.health == Health.DEAD) {
        throw new EOFException();
      }
      long startMs = nowMs;
      long readyMs = node.health == Health.FROZEN ? thawAtMs : nowMs + workMs;
      while (nowMs + patience.checkEveryMs() <= readyMs) {
        nowMs += patience.checkEveryMs();
        if (!patience.keepWaiting().test(nowMs - startMs)) {
          throw new SocketTimeoutException("Read timed out");
        }
      }
      nowMs = Math.max(nowMs, readyMs);
    }

    @Override
    public Response logIn(String user, String password, ReadTimeout patience) throws IOException {
      await(0, patience);
      return node.loginAnswer;
    }

    @Override
    public void send(RequestType type, ByteBuffer body) {
      unanswered.add(Map.entry(type, body));
      node.mostUnanswered = Math.max(node.mostUnanswered, unanswered.size());
    }

    @Override
    public Response receive(ReadTimeout patience) throws IOException {
      Map.Entry<RequestType, ByteBuffer> request = unanswered.remove();
      await(node.workMs(request.getKey(), request.getValue()), patience);
      return node.answer(request.getKey(), request.getValue());
    }

    @Override
    public void ping(ReadTimeout patience) throws IOException {
      await(0, patience);
    }

    @Override
    public boolean isOpen() {
      return open;
    }

    @Override
    public void close() {
      open = false;
    }
  }
}
