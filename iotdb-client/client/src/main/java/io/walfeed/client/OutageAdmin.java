package io.walfeed.client;

import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Lists the DataNodes that are down, and retires them, for {@link WalfeedAdmin}. */
final class OutageAdmin {
  private final ClusterConnections cluster;

  OutageAdmin(ClusterConnections cluster) {
    this.cluster = cluster;
  }

  List<NodeOutage> list() {
    FanOut.Results<Replies.Outages> results =
        ask(
            cluster.refreshNodes(),
            RequestType.OUTAGES,
            new Requests.Empty(),
            Replies.Outages.class);
    if (results.answers().isEmpty()) {
      results.throwAnyFailure();
    }
    // By the DataNode that is down, and then by the one that says so.
    Map<Integer, Map<Integer, Replies.Outage>> reports = new TreeMap<>();
    results
        .answers()
        .forEach(
            (from, answer) ->
                answer
                    .outages()
                    .forEach(
                        outage ->
                            reports
                                .computeIfAbsent(outage.node(), any -> new TreeMap<>())
                                .put(from, outage)));
    reports.keySet().removeAll(results.answers().keySet());
    return reports.entrySet().stream().map(one -> combine(one.getKey(), one.getValue())).toList();
  }

  private static NodeOutage combine(int node, Map<Integer, Replies.Outage> reports) {
    Map<List<Object>, NodeOutage.Stream> streams = new LinkedHashMap<>();
    reports.forEach(
        (replica, report) -> {
          for (Replies.Copy copy : report.copies()) {
            streams.merge(
                List.of(copy.topic(), copy.group(), copy.stream()),
                toPublic(copy, replica),
                OutageAdmin::moreTelling);
          }
        });
    long heardMs = reports.values().stream().mapToLong(Replies.Outage::lastHeardMs).max().orElse(0);
    return new NodeOutage(
        node,
        heardMs == 0 ? null : Instant.ofEpochMilli(heardMs),
        reports.values().stream().anyMatch(Replies.Outage::failsOver),
        reports.values().stream().allMatch(Replies.Outage::retired),
        streams.values().stream()
            .sorted(
                Comparator.comparing(NodeOutage.Stream::topic)
                    .thenComparing(NodeOutage.Stream::group)
                    .thenComparing(NodeOutage.Stream::stream))
            .toList());
  }

  private static NodeOutage.Stream toPublic(Replies.Copy copy, int replica) {
    // A state of a later release decodes as null, and must not pass for a safe one.
    NodeOutage.Cover cover =
        copy.state() == null
            ? NodeOutage.Cover.NONE
            : NodeOutage.Cover.valueOf(copy.state().name());
    return new NodeOutage.Stream(
        copy.topic(),
        copy.group(),
        RegionStream.of(copy.stream()),
        copy.database(),
        cover,
        cover == NodeOutage.Cover.NONE ? null : replica);
  }

  /** Of two replicas, the first that has something left delivers next. */
  private static NodeOutage.Stream moreTelling(NodeOutage.Stream first, NodeOutage.Stream second) {
    boolean secondIsNext =
        first.cover() == NodeOutage.Cover.DELIVERED && second.cover() == NodeOutage.Cover.PENDING;
    return first.cover() == NodeOutage.Cover.NONE || secondIsNext ? second : first;
  }

  void retire(int node) {
    Set<Integer> others = new TreeSet<>(cluster.refreshNodes());
    if (others.remove(node) && answers(node)) {
      throw new WalfeedException(
          WalfeedException.Kind.REFUSED,
          "DataNode %d is up; only one that is down can be retired".formatted(node));
    }
    FanOut.Results<Requests.Empty> results =
        ask(others, RequestType.RETIRE, new Requests.Retire(node), Requests.Empty.class);
    results.throwRefusal();
    if (results.answers().isEmpty()) {
      results.throwAnyFailure();
    }
  }

  private boolean answers(int node) {
    try {
      cluster.hello(node);
      return true;
    } catch (WalfeedException e) {
      return e.kind() != WalfeedException.Kind.UNAVAILABLE;
    }
  }

  private <T> FanOut.Results<T> ask(
      Set<Integer> nodes, RequestType type, Object request, Class<T> reply) {
    return cluster.onEach(
        nodes,
        node -> {
          cluster.require(node, Feature.FAILOVER, "stand in for another DataNode");
          return cluster.call(node, type, request, reply);
        });
  }
}
