package io.walfeed.client;

import io.walfeed.protocol.HistoryPart;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Keeps a {@link HistoryLedger} and the DataNodes' copies of it in step. */
final class HistoryExchange {
  final HistoryLedger ledger = new HistoryLedger();
  private final ClusterConnections cluster;
  private final Requests.Join join;
  private final Supplier<Set<Integer>> downNodes;

  /** The DataNodes' clock less the client's. It errs on the early side, by an answer's way back. */
  private volatile long clockOffsetMs;

  HistoryExchange(
      ClusterConnections cluster, Requests.Join join, Supplier<Set<Integer>> downNodes) {
    this.cluster = cluster;
    this.join = join;
    this.downNodes = downNodes;
  }

  /** The time by the DataNodes' clocks, as of the last {@link #exchange}. */
  long nodeTimeMs() {
    return cluster.runtime().nowMs() + clockOffsetMs;
  }

  /** The same, after asking them if they answer. */
  long readNodeTimeMs() {
    exchangeUnlessDown();
    return nodeTimeMs();
  }

  /** Sends the commits that no DataNode has yet. False if none answers. */
  boolean flush() {
    return !ledger.hasUnsent() || exchangeUnlessDown();
  }

  private boolean exchangeUnlessDown() {
    try {
      exchange();
      return true;
    } catch (WalfeedException e) {
      if (e.kind() != WalfeedException.Kind.UNAVAILABLE) {
        throw e;
      }
      return false;
    }
  }

  /** Tells each DataNode that is up, and returns those that answered. It throws if none did. */
  synchronized Set<Integer> exchange() {
    Requests.HistoryParts request = request(false);
    Set<Integer> nodes = new TreeSet<>(cluster.nodes());
    Set<Integer> down = downNodes.get();
    if (!down.containsAll(nodes)) {
      nodes.removeAll(down);
    }
    FanOut.Results<Replies.HistoryParts> results =
        cluster.onEach(nodes, node -> call(node, request));
    if (results.answers().isEmpty()) {
      ledger.sendFailed();
      results.throwAnyFailure();
    }
    results.throwRefusal();
    results.answers().values().forEach(answer -> ledger.learn(answer.parts()));
    long earliestMs =
        results.answers().values().stream()
            .mapToLong(Replies.HistoryParts::nowMs)
            .min()
            .orElseThrow();
    clockOffsetMs = earliestMs - cluster.runtime().nowMs();
    return results.answers().keySet();
  }

  /** Gets this member a part to read; null if none is free. All members ask the same DataNode. */
  synchronized @Nullable HistoryPart lease() {
    int node = Collections.min(exchange());
    Replies.HistoryParts answer = call(node, request(true));
    ledger.learn(answer.parts());
    Integer part = answer.leased();
    if (part == null) {
      return null;
    }
    HistoryPart leased = ledger.known(part);
    ledger.hold(leased, leased.position());
    try {
      // So that no DataNode gives its epoch out again.
      exchange();
    } catch (WalfeedException e) {
      ledger.release(part);
      throw e;
    }
    return ledger.holds(leased) ? leased : null;
  }

  private Requests.HistoryParts request(boolean lease) {
    return ledger.request(join.topics().get(0), join.group(), join.member(), lease);
  }

  private Replies.HistoryParts call(int node, Requests.HistoryParts request) {
    return cluster.call(node, RequestType.HISTORY_PARTS, request, Replies.HistoryParts.class);
  }
}
