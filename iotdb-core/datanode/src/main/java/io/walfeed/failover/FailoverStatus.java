package io.walfeed.failover;

import io.walfeed.cluster.ClusterView;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.group.GroupKey;
import io.walfeed.group.RemovalDrain;
import io.walfeed.group.Subscription;
import io.walfeed.log.RegionName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** What clients, operators and the metrics are told of the other DataNodes. */
public final class FailoverStatus {
  /** A DataNode that this one cannot reach. See {@link Peer.Stored}. */
  public record Outage(
      int node, long lastHeardMs, boolean failsOver, boolean retired, List<Cover> covers) {}

  /**
   * What this DataNode has of one of its logs, for one group.
   *
   * @param complete all that was replicated and that the group has not committed
   * @param pending there is some of that
   */
  public record Cover(GroupKey group, RegionName log, boolean complete, boolean pending) {}

  private final Failover failover;
  private final Peers peers;
  private final ClusterView cluster;
  private final RemovalDrain removals;

  FailoverStatus(Failover failover, Peers peers, ClusterView cluster, RemovalDrain removals) {
    this.failover = failover;
    this.peers = peers;
    this.cluster = cluster;
    this.removals = removals;
  }

  /** See {@link Peers#listForClients}. */
  public List<DataNodeInfo> nodes() {
    return peers.listForClients(cluster.nodes());
  }

  /** For each DataNode that has served the group and is gone, whether that leaves it no gap. */
  public Map<Integer, Boolean> goneNodes(Subscription subscription) {
    Map<Integer, Boolean> gone = new TreeMap<>(removals.drainedByNode(subscription));
    subscription
        .progress()
        .replica()
        .lostLogs()
        .forEach((node, logs) -> gone.merge(node, logs.isEmpty(), Boolean::logicalOr));
    for (Peer peer : peers.all()) {
      if (peers.isAwaited(peer)) {
        gone.remove(peer.node);
      }
    }
    return gone;
  }

  /** See {@link GroupFailover#unfinishedNodes}. */
  public List<Integer> unfinishedNodes(Subscription subscription) {
    return failover.read(
        groups ->
            groups.stream()
                .filter(group -> group.subscription == subscription)
                .flatMap(group -> group.unfinishedNodes().stream())
                .toList());
  }

  /** How many DataNodes this one stands in for, apart from those that are retired or removed. */
  public long downNodes() {
    return peers.all().stream().filter(peer -> peers.isAwaited(peer) && peers.isDown(peer)).count();
  }

  /** One line for each DataNode that is up, and that this one cannot reach. */
  public List<String> problems() {
    return peers.all().stream()
        .filter(
            peer ->
                peer.failure != null
                    && peer.triedMs - Math.max(peer.answeredMs, peer.knownSinceMs)
                        >= peers.afterMs())
        .filter(
            peer ->
                peer.upSinceMs != Peer.NEVER && peer.triedMs - peer.upSinceMs >= peers.afterMs())
        .map(
            peer ->
                "its agent cannot reach that of DataNode %d, so it cannot stand in for it: %s"
                    .formatted(peer.node, peer.failure))
        .toList();
  }

  public List<Outage> outages(Predicate<Subscription> visible) {
    Set<Integer> listed =
        cluster.nodes().stream().map(DataNodeInfo::id).collect(Collectors.toSet());
    return failover.read(
        groups -> {
          List<GroupFailover> shown =
              groups.stream().filter(group -> visible.test(group.subscription)).toList();
          return peers.all().stream()
              .filter(peer -> listed.contains(peer.node) && (peer.failure != null || peer.isGone()))
              .map(peer -> outageOf(peer, shown))
              .toList();
        });
  }

  private static Outage outageOf(Peer peer, List<GroupFailover> groups) {
    List<Cover> covers = new ArrayList<>();
    for (GroupFailover group : groups) {
      for (RegionName log : group.logsOf(peer)) {
        ReplicaCopy copy = group.completeCopyOf(peer, log);
        covers.add(
            new Cover(
                group.subscription.key(), log, copy != null, copy != null && copy.isPending()));
      }
    }
    return new Outage(
        peer.node, peer.lastHeardWallMs, peer.failsOver, peer.retired && peer.left, covers);
  }
}
