package io.walfeed.failover;

import com.google.common.collect.ImmutableSet;
import io.walfeed.cluster.ClusterView;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.cluster.PeerCalls;
import io.walfeed.cluster.PeerChannel;
import io.walfeed.cluster.PeerRequest;
import io.walfeed.cluster.PeerTooOldException;
import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.failover.Reports.GroupDetail;
import io.walfeed.failover.Reports.LogName;
import io.walfeed.failover.Reports.LogState;
import io.walfeed.failover.Reports.Report;
import io.walfeed.group.RemovalDrain;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.group.Subscription;
import io.walfeed.group.SubscriptionRegistry;
import io.walfeed.io.Clocks;
import io.walfeed.log.OriginTracker;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionLogs;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.LogPosition;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Exchanges reports with the other agents, and passes them to each group's {@link GroupFailover}.
 *
 * <p>Its monitor guards all of failover's state. It is held across disk I/O and never across a
 * call, and neither polls nor IoTDB's writers take it.
 */
public final class Failover {
  public static final long ROUND_MS = 1000;

  private static final Logger LOG = LoggerFactory.getLogger(Failover.class);
  private static final long SHORTEST_AFTER_MS = 3 * ROUND_MS;

  private final FailoverContext context;
  private final Peers peers;
  private final ClusterView cluster;
  private final PeerCalls calls;
  private final Executor callers;
  private final ReturnGate gate;
  private final Map<Subscription, GroupFailover> groups = new HashMap<>();
  private boolean started;
  private boolean saveFailed;

  public Failover(
      NodeFacts node,
      Settings settings,
      Clocks clocks,
      ClusterView cluster,
      PeerCalls calls,
      Executor callers,
      RegionLogs regions,
      SubscriptionRegistry subscriptions,
      RemovalDrain removals) {
    long given = settings.get(Setting.FAILOVER_AFTER_IN_MS);
    long afterMs = given == 0 ? 0 : Math.max(SHORTEST_AFTER_MS, given);
    this.cluster = cluster;
    this.calls = calls;
    this.callers = callers;
    peers =
        new Peers(
            node.systemDirectory().resolve("walfeed/peers"),
            cluster,
            node.nodeId(),
            clocks,
            afterMs);
    gate = new ReturnGate(peers, afterMs / 2, clocks.monotonic());
    context =
        new FailoverContext(
            node.nodeId(),
            afterMs > 0,
            peers,
            regions,
            subscriptions,
            removals,
            clocks,
            new SecureRandom()::nextLong);
  }

  public boolean isOn() {
    return context.failsOver();
  }

  public ReturnGate gate() {
    return gate;
  }

  /** Call once the saved groups are open. Before that, a report would say that nothing is owed. */
  public synchronized void start() {
    try {
      peers.load();
    } catch (IOException e) {
      LOG.error("Walfeed: cannot read what is known of the other DataNodes", e);
    }
    gate.update();
    started = true;
  }

  /** Call every {@link #ROUND_MS}. */
  public void runRound() {
    if (tend() && isOn()) {
      for (Peer peer : peers.all()) {
        boolean mayReturn = !peer.left || peer.retired;
        if (mayReturn && peer.calling.compareAndSet(false, true)) {
          callers.execute(() -> ask(peer));
        }
      }
    }
  }

  /** Returns whether there is any group to report on. */
  private synchronized boolean tend() {
    if (!started || (groups().isEmpty() && peers.all().isEmpty())) {
      return false;
    }
    if (isOn()) {
      peers.update();
    }
    tendGroups();
    return !groups.isEmpty();
  }

  private void tendGroups() {
    forEachGroup(GroupFailover::tend);
    peers.markLeft();
    gate.update();
    try {
      peers.save();
      saveFailed = false;
    } catch (IOException e) {
      if (!saveFailed) {
        LOG.error("Walfeed: cannot save what is known of the other DataNodes; will keep trying", e);
      }
      saveFailed = true;
    }
  }

  /** A damaged journal stops its own queues, and must not stop the failover of other groups. */
  private void forEachGroup(Consumer<GroupFailover> step) {
    for (GroupFailover group : groups()) {
      try {
        step.accept(group);
      } catch (UncheckedIOException e) {
        LOG.debug("Walfeed: failover cannot read the log for {}", group.subscription.key(), e);
      }
    }
  }

  private Collection<GroupFailover> groups() {
    groups.keySet().removeIf(one -> context.subscriptions().find(one.key()) != one);
    for (Subscription subscription : context.subscriptions().all()) {
      if (!subscription.isExpired()) {
        groups.computeIfAbsent(subscription, one -> new GroupFailover(one, context));
      }
    }
    return groups.values();
  }

  private void ask(Peer peer) {
    long askedMs = context.clocks().monotonic().millis();
    Map<RegionLog, LogPosition> tails = new LinkedHashMap<>();
    retainedLogs().forEach(log -> tails.put(log, log.tail().position()));
    Set<Integer> regions =
        tails.keySet().stream().map(log -> log.name().region()).collect(Collectors.toSet());
    boolean wasAnswering =
        peer.failure == null && askedMs - peer.answeredMs < SHORTEST_AFTER_MS / 2;
    try {
      hear(peer, call(peer, new Reports.Question(regions)), tails, askedMs);
    } catch (IOException | RuntimeException e) {
      LOG.debug("Walfeed: DataNode {} has given no report", peer.node, e);
      peer.failure = String.valueOf(e.getMessage());
      Optional.ofNullable(peer.channel).ifPresent(PeerChannel::close);
      peer.channel = null;
    } finally {
      peer.triedMs = askedMs;
      peer.calling.set(false);
    }
    if (!wasAnswering) {
      // The gate may have been holding them.
      context.subscriptions().all().forEach(Subscription::wakeMembers);
    }
  }

  private Report call(Peer peer, Reports.Question question) throws IOException {
    try {
      PeerChannel channel = peer.channel != null ? peer.channel : calls.open(peer.node);
      peer.channel = channel;
      return Codec.decode(
          PeerCalls.call(channel, PeerRequest.REPORT, question).get(0), Report.class);
    } catch (PeerTooOldException e) {
      return Report.OFF;
    }
  }

  private List<RegionLog> retainedLogs() {
    return context.regions().logs().stream().filter(RegionLog::isRetained).toList();
  }

  private synchronized void hear(
      Peer peer, Report report, Map<RegionLog, LogPosition> tails, long askedMs) {
    heard(peer);
    peer.take(report);
    Map<Integer, LogState> shared = new HashMap<>();
    report.shared().forEach(state -> shared.put(state.region(), state));
    Set<RegionLog> common =
        tails.keySet().stream()
            .filter(
                log ->
                    shared.containsKey(log.name().region())
                        || context.replicatingNodes(log).contains(peer.node))
            .collect(ImmutableSet.toImmutableSet());
    HeardLogs logs = new HeardLogs(shared, tails, askedMs, common);
    forEachGroup(
        group -> {
          group.hear(peer, logs, !report.groups().getOrDefault(group.id, List.of()).isEmpty());
          group.hearLosses(peer);
        });
    peer.failure = null;
    peer.answeredMs = askedMs;
    gate.update();
  }

  private void heard(Peer peer) {
    peer.heard(context.clocks().monotonic().millis(), context.clocks().wall().millis());
  }

  /** Answers another agent. That shows it to be up, so the takeovers of its writes end first. */
  public synchronized Report report(int asker, Reports.Question question) throws IOException {
    if (!started) {
      throw new IOException("the agent of DataNode " + context.thisNode() + " serves nothing");
    }
    if (!isOn()) {
      return Report.OFF;
    }
    heard(peers.of(asker));
    forEachGroup(group -> group.endTakeoversOf(asker));

    List<RegionLog> logs = retainedLogs();
    List<RegionLog> named =
        logs.stream().filter(log -> question.regions().contains(log.name().region())).toList();
    Map<Integer, RegionLog> newest = new TreeMap<>();
    for (RegionLog log : named) {
      newest.merge(log.name().region(), log, (one, other) -> other.isRetired() ? one : other);
    }
    List<LogState> shared = new ArrayList<>();
    Map<RegionLog, Long> writtenIndexes = new HashMap<>();
    for (RegionLog log : newest.values()) {
      OriginTracker.LocalWrites writes = log.localWrites();
      Long firstMs = writes.firstWriteMs();
      Long writingForMs = firstMs == null ? null : context.clocks().monotonic().millis() - firstMs;
      shared.add(
          new LogState(
              log.name().region(),
              log.name().incarnation(),
              log.runs(),
              writes.lastIndex(),
              log.tail().position(),
              writingForMs));
      writtenIndexes.put(log, writes.writtenIndex());
    }
    Map<String, List<GroupDetail>> details = new TreeMap<>();
    // A group whose progress cannot be worked out is listed all the same, so that it stays owed.
    groups()
        .forEach(
            group ->
                details.put(group.id, List.of(new GroupDetail(Map.of(), List.of(), Map.of()))));
    forEachGroup(group -> details.put(group.id, List.of(group.detail(named, writtenIndexes))));
    Map<Integer, Boolean> gone =
        peers.all().stream()
            .filter(Peer::isGone)
            .collect(Collectors.toMap(peer -> peer.node, peer -> peer.retired));
    return new Report(
        true, logs.stream().map(log -> LogName.of(log.name())).toList(), shared, details, gone);
  }

  /** Stops waiting for a DataNode. That is undone if it returns after all. */
  public void retire(int node) {
    if (!isOn()) {
      throw RequestRefusedException.badRequest(
          "failover is off on DataNode %d, since %s is 0"
              .formatted(context.thisNode(), Setting.FAILOVER_AFTER_IN_MS.key()));
    }
    boolean listed = cluster.nodes().stream().anyMatch(one -> one.id() == node);
    synchronized (this) {
      if (!listed && peers.find(node) == null) {
        throw RequestRefusedException.badRequest("the cluster has no DataNode " + node);
      }
      if (node == context.thisNode()
          || cluster.isKnownToBeUp(node)
          || peers.of(node).isAnswering(context.clocks().monotonic().millis())) {
        throw RequestRefusedException.badRequest(
            "DataNode %d is up; only one that is down can be retired".formatted(node));
      }
      peers.retire(peers.of(node));
      tendGroups();
    }
    LOG.warn("Walfeed: an operator has retired DataNode {}", node);
  }

  /** Runs a query of failover's state. */
  synchronized <T> T read(Function<Collection<GroupFailover>, T> query) {
    return query.apply(started ? groups() : List.of());
  }

  /** For the answers to clients and operators. */
  public FailoverStatus status() {
    return new FailoverStatus(this, peers, cluster, context.removals());
  }
}
