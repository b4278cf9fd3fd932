package io.walfeed.failover;

import com.google.common.collect.Range;
import com.google.common.collect.Sets;
import io.walfeed.failover.Reports.CopyState;
import io.walfeed.failover.Reports.GroupDetail;
import io.walfeed.failover.Reports.LogState;
import io.walfeed.failover.Reports.OwnProgress;
import io.walfeed.group.CopyProgress;
import io.walfeed.group.ReplicaProgress;
import io.walfeed.group.Subscription;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionName;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.StreamScope;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One subscription's part in failover: it follows the other DataNodes' reports, and opens and ends
 * takeovers. It is used only under the lock of {@link Failover}.
 *
 * <p>The origin has the first right to deliver its writes, and then its replicas by rising id. One
 * that is serving gives way to any before it, which then skips what was committed. When the first
 * has delivered all that it has, the next delivers what it alone has received.
 */
final class GroupFailover {
  private static final Logger LOG = LoggerFactory.getLogger(GroupFailover.class);

  final Subscription subscription;

  /** The same on every DataNode. Each creates a temporary group separately, at its own time. */
  final String id;

  private final FailoverContext context;
  private final ReplicaCopies copies = new ReplicaCopies();
  private final Map<RegionLog, OwnStream> ownStreams = new HashMap<>();
  private final Map<Integer, Set<Long>> lostLogs = new HashMap<>();

  GroupFailover(Subscription subscription, FailoverContext context) {
    this.subscription = subscription;
    this.context = context;
    long createdMs =
        subscription.progress().isTemporary() ? 0 : subscription.registration().createdMs();
    id = subscription.key().digest() + "." + createdMs;
    ReplicaProgress stored = subscription.progress().replica();
    Map<Long, RegionLog> logs = new HashMap<>();
    context.regions().logs().forEach(log -> logs.put(log.name().incarnation(), log));
    for (CopyProgress copy : stored.copies()) {
      RegionLog log = logs.get(copy.log());
      if (log != null) {
        copies.add(new ReplicaCopy(log, copy));
      }
    }
    lostLogs.putAll(stored.lostLogs());
  }

  private ReplicaCopy copyOf(RegionLog log, int origin) {
    ReplicaCopy copy = copies.find(log, origin);
    if (copy == null) {
      copy = new ReplicaCopy(log, origin, subscription.progress().startIn(log));
      copies.add(copy);
    }
    return copy;
  }

  private @Nullable OwnStream ownStream(RegionLog log) {
    ConsensusPrefetchingQueue queue = subscription.streams().queueOf(log);
    return queue == null ? null : ownStreams.computeIfAbsent(log, any -> new OwnStream(queue));
  }

  /**
   * Takes in a report.
   *
   * @param isNews the group's detail has changed since the last report
   */
  void hear(Peer peer, HeardLogs heard, boolean isNews) {
    endTakeoversOf(peer.node);
    GroupDetail detail = peer.detailOf(id);
    for (RegionLog log : Sets.union(heard.common(), copies.logsOf(peer.node)).immutableCopy()) {
      LogPosition tail = heard.tails().get(log);
      if (tail == null) {
        continue;
      }
      LogState state = heard.states().get(log.name().region());
      if (!peer.failsOver || subscription.streams().queueOf(log) == null) {
        copies.remove(log, peer.node);
      } else if (state == null) {
        copyOf(log, peer.node).forgetLog(tail);
      } else if (!peer.groups.containsKey(id)) {
        copyOf(log, peer.node).owesNothingBefore(tail);
      } else {
        follow(copyOf(log, peer.node), state, detail, tail, heard.askedMs());
      }
    }
    if (detail != null && isNews) {
      for (CopyState copy : detail.copies()) {
        if (copy.origin() == context.thisNode()) {
          heard.tails().keySet().stream()
              .filter(log -> log.name().region() == copy.region())
              .flatMap(log -> Stream.ofNullable(ownStream(log)))
              .forEach(own -> own.skipServed(copy));
        }
      }
    }
  }

  private void follow(
      ReplicaCopy copy,
      LogState state,
      @Nullable GroupDetail detail,
      LogPosition tail,
      long askedMs) {
    OwnProgress own = detail == null ? null : detail.own().get(state.region());
    if (own != null && (!copy.isOfEarlierRun(state) || rescue(copy, state, askedMs))) {
      copy.follow(state, own, tail);
    }
  }

  /**
   * Opens a stream for the writes that the origin has replicated, and then lost in a crash.
   *
   * @return false if only the next report can tell which those are
   */
  private boolean rescue(ReplicaCopy copy, LogState state, long askedMs) {
    LogPosition until = context.awaitTail(copy.log);
    Long writingForMs = state.writingForMs();
    if (writingForMs != null) {
      // What has arrived since then is of the new run, which uses the same indexes again.
      until = arrivedSince(copy.log, askedMs - writingForMs, until);
    }
    SpanRanges lost = copy.lostBy(state, until);
    if (!lost.ranges().isEmpty()) {
      // The new run's first writes may have overtaken a report that knew of none.
      if (writingForMs == null
          && lost.ranges().intersects(Range.atLeast(arrivedSince(copy.log, askedMs, until)))) {
        return false;
      }
      open(StreamScope.Kind.RESCUE, copy, lost);
    }
    copy.beginRun(state, until, lost.ranges());
    return true;
  }

  /** The first change that arrived at that time of the monotonic clock, or later. */
  private LogPosition arrivedSince(RegionLog log, long sinceMs, LogPosition otherwise) {
    long agoMs = context.clocks().monotonic().millis() - sinceMs;
    try {
      return log.range().firstAtOrAfter(context.clocks().wall().millis() - agoMs);
    } catch (IOException e) {
      LOG.debug("Walfeed: cannot find a time in {}; some writes may be repeated", log.name(), e);
      return otherwise;
    }
  }

  private void open(StreamScope.Kind kind, ReplicaCopy copy, SpanRanges changes) {
    StreamScope scope =
        StreamScope.ofReplica(
            kind,
            copy.origin,
            context.incarnations().getAsLong(),
            changes.ranges(),
            changes.lastIndex());
    context.subscriptions().openTakeover(subscription, copy.log, scope);
    subscription.progress().saveQuietly();
    LOG.info(
        "Walfeed: serving {} the writes of DataNode {} to {}, {}",
        subscription.key(),
        copy.origin,
        copy.log.name(),
        kind == StreamScope.Kind.RESCUE ? "which it has lost in a crash" : "as it is down");
  }

  private @Nullable ConsensusPrefetchingQueue takeoverOf(ReplicaCopy copy) {
    for (ConsensusPrefetchingQueue queue : subscription.streams().takeovers()) {
      StreamScope scope = queue.scope();
      if (queue.log() == copy.log
          && scope.origin() == copy.origin
          && scope.kind() == StreamScope.Kind.TAKEOVER) {
        return queue;
      }
    }
    return null;
  }

  /** The origin is back, and delivers all that the group has not committed here. */
  void endTakeoversOf(int origin) {
    for (ConsensusPrefetchingQueue queue : subscription.streams().takeovers()) {
      if (queue.scope().origin() == origin && queue.scope().kind() == StreamScope.Kind.TAKEOVER) {
        end(queue);
      }
    }
  }

  private void end(ConsensusPrefetchingQueue queue) {
    context.subscriptions().endTakeover(subscription, queue);
    ReplicaCopy copy = copies.find(queue.log(), queue.scope().origin());
    if (copy != null && queue.scope().kind() == StreamScope.Kind.TAKEOVER) {
      copy.absorb(queue);
    }
  }

  /** One round: frees what is settled, and opens and ends takeovers. */
  void tend() {
    ownStreams.keySet().removeIf(log -> subscription.streams().queueOf(log) == null);
    copies.removeIf(copy -> !copy.log.isRetained() || !context.failsOver());
    for (ConsensusPrefetchingQueue queue : subscription.streams().queues()) {
      if (!queue.scope().isOwn()) {
        if (!queue.progress().position().isBefore(queue.end())) {
          end(queue);
        }
      } else if (context.failsOver()) {
        // The origin may not have lived to report a new region.
        context.replicatingNodes(queue.log()).stream()
            .filter(node -> context.peers().of(node).failsOver)
            .forEach(node -> copyOf(queue.log(), node));
      }
    }
    Map<Integer, Boolean> drained = context.removals().drainedByNode(subscription);
    for (ReplicaCopy copy : copies.all()) {
      Peer origin = context.peers().of(copy.origin);
      if (origin.isGone() && drained.getOrDefault(origin.node, false)) {
        copy.owesNothingBefore(copy.log.tail().position());
      }
      if (context.peers().isAway(origin)) {
        standIn(copy, origin);
      } else if (copy.log.isRetired() || copy.floor().file() < copy.log.tail().file()) {
        copy.advance();
      }
    }
    context.peers().all().forEach(this::judgeLoss);
    subscription
        .progress()
        .setReplica(
            new ReplicaProgress(
                copies.all().stream().map(ReplicaCopy::progress).toList(), Map.copyOf(lostLogs)));
  }

  private void standIn(ReplicaCopy copy, Peer origin) {
    ConsensusPrefetchingQueue takeover = takeoverOf(copy);
    if (takeover != null) {
      copy.absorb(takeover);
    }
    boolean givesWay = false;
    boolean waits = false;
    for (Peer other : context.peers().others(origin).toList()) {
      GroupDetail detail = other.detailOf(id);
      for (CopyState state : detail == null ? List.<CopyState>of() : detail.copies()) {
        if (state.origin() == origin.node && state.region() == copy.log.name().region()) {
          copy.merge(state);
          givesWay |= other.node < context.thisNode() && state.pending();
          waits |= state.serving();
        }
      }
    }
    copy.advance();
    if (takeover != null && givesWay) {
      end(takeover);
    } else if (takeover == null
        && copy.isPending()
        && !givesWay
        && !waits
        && context.peers().isDown(origin)) {
      SpanRanges changes = copy.undelivered(context.awaitTail(copy.log), span -> true);
      if (!changes.ranges().isEmpty()) {
        open(StreamScope.Kind.TAKEOVER, copy, changes);
      }
    }
  }

  /** The logs of that DataNode which the group reads. */
  List<RegionName> logsOf(Peer peer) {
    return peer.logs.stream()
        .map(Reports.LogName::toName)
        .filter(subscription.topic()::mayOverlap)
        .toList();
  }

  /** This DataNode's copy of that log, if it has all that was replicated and is not committed. */
  @Nullable ReplicaCopy completeCopyOf(Peer peer, RegionName theirs) {
    for (RegionLog log : context.regions().logs()) {
      ReplicaCopy copy =
          log.name().region() == theirs.region() ? copies.find(log, peer.node) : null;
      Optional.ofNullable(copy).ifPresent(ReplicaCopy::advance);
      if (copy != null
          && copy.isComplete()
          && (copy.originLog().incarnation() == theirs.incarnation()
              || copy.originLog().incarnation() == 0)) {
        return copy;
      }
    }
    return null;
  }

  /** Narrows down the logs of a DataNode that is gone to those which no replica has. */
  private void judgeLoss(Peer peer) {
    if (!peer.isGone()) {
      if (!context.peers().isSilent(peer)) {
        lostLogs.remove(peer.node);
      }
      return;
    }
    boolean hadGroup =
        subscription.registration().createdMs() <= peer.lastHeardWallMs
            || !copies.logsOf(peer.node).isEmpty();
    if (!peer.left && peer.failsOver && hadGroup) {
      narrowLoss(
          peer.node,
          logsOf(peer).stream()
              .filter(log -> completeCopyOf(peer, log) == null)
              .map(RegionName::incarnation)
              .collect(Collectors.toUnmodifiableSet()));
      // Their reports may be from before this DataNode knew.
      context.peers().others(peer).forEach(this::hearLosses);
    }
  }

  /** Takes in what another DataNode knows of those that are gone. */
  void hearLosses(Peer from) {
    GroupDetail detail = from.detailOf(id);
    if (detail != null) {
      detail
          .lostLogs()
          .forEach(
              (node, logs) -> {
                if (node != context.thisNode()
                    && context.peers().isAway(context.peers().of(node))) {
                  narrowLoss(node, logs);
                }
              });
    }
  }

  private void narrowLoss(int node, Set<Long> logs) {
    lostLogs.merge(node, logs, (a, b) -> Set.copyOf(Sets.intersection(a, b)));
  }

  /** The DataNodes whose changes this one has, and has to deliver unless they return. */
  Set<Integer> unfinishedNodes() {
    Set<Integer> nodes = new TreeSet<>();
    subscription.streams().takeovers().forEach(queue -> nodes.add(queue.scope().origin()));
    copies.all().stream()
        .filter(copy -> copy.isPending() && context.peers().isDown(context.peers().of(copy.origin)))
        .forEach(copy -> nodes.add(copy.origin));
    return nodes;
  }

  /**
   * What to tell a DataNode that has the regions of those logs.
   *
   * @param writtenIndexes see {@link OwnStream#progress}
   */
  GroupDetail detail(List<RegionLog> logs, Map<RegionLog, Long> writtenIndexes) {
    Map<Integer, OwnProgress> own = new HashMap<>();
    writtenIndexes.forEach(
        (log, written) -> {
          OwnStream stream = ownStream(log);
          if (stream != null) {
            own.put(log.name().region(), stream.progress(written));
          } else if (subscription.streams().has(log)) {
            own.put(log.name().region(), new OwnProgress(0, written, log.tail().position()));
          }
        });
    List<CopyState> states = new ArrayList<>();
    for (RegionLog log : logs) {
      for (ReplicaCopy copy : copies.in(log)) {
        Peer origin = context.peers().of(copy.origin);
        CopyState state = copy.state(context.peers().isAway(origin), takeoverOf(copy) != null);
        Optional.ofNullable(state).ifPresent(states::add);
      }
    }
    return new GroupDetail(own, states, Map.copyOf(lostLogs));
  }
}
