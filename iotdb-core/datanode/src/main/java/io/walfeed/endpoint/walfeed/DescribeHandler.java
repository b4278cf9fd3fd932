package io.walfeed.endpoint.walfeed;

import io.walfeed.cluster.NodeFacts;
import io.walfeed.failover.FailoverStatus;
import io.walfeed.group.AccessControl;
import io.walfeed.group.StreamProgress;
import io.walfeed.group.Subscription;
import io.walfeed.group.SubscriptionRegistry;
import io.walfeed.group.TopicRegistry;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionTap;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.Requests;
import io.walfeed.protocol.StreamId;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.topic.Topic;
import io.walfeed.topic.TopicRevision;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Answers DESCRIBE and HISTORY. */
public final class DescribeHandler {
  private final NodeFacts node;
  private final TopicRegistry topics;
  private final SubscriptionRegistry subscriptions;
  private final AccessControl access;
  private final FailoverStatus failover;

  public DescribeHandler(
      NodeFacts node,
      TopicRegistry topics,
      SubscriptionRegistry subscriptions,
      AccessControl access,
      FailoverStatus failover) {
    this.node = node;
    this.topics = topics;
    this.subscriptions = subscriptions;
    this.access = access;
    this.failover = failover;
  }

  Replies.Description describe(Requests.Describe request) throws IOException {
    Topic topic = topics.requireIncremental(request.topic());
    access.requireRead(topic);
    String group = request.group();
    Subscription subscription = group == null ? null : access.openUnexpired(topic.name(), group);
    List<Replies.Stream> streams = new ArrayList<>();
    long deadline = RegionTap.barrierDeadline();
    subscriptions.attachNewRegions(subscription);
    for (RegionLog log : subscriptions.logsOf(topic)) {
      if (log.isRetained() || !log.isRetired()) {
        subscriptions.awaitWrites(log, deadline);
        ConsensusPrefetchingQueue queue =
            subscription == null ? null : subscription.streams().queueOf(log);
        CommitState.Progress progress = queue == null ? null : queue.progress();
        LogPosition end = log.tail().position();
        streams.add(
            new Replies.Stream(
                node.streamOf(log),
                log.name().database(),
                log.isRetained() ? log.beginning() : end,
                end,
                log.isRetired(),
                progress == null ? null : progress.position(),
                progress == null ? 0 : progress.epoch()));
      }
    }
    if (subscription != null) {
      subscription.streams().takeovers().forEach(queue -> streams.add(describeTakeover(queue)));
    }
    TopicRevision revision = topic.current();
    return new Replies.Description(
        topic.name(),
        topic.createdMs(),
        topic.tableModel(),
        revision.attributes(),
        revision.startTime(),
        revision.endTime(),
        streams,
        revision.number());
  }

  private Replies.Stream describeTakeover(ConsensusPrefetchingQueue queue) {
    CommitState.Progress progress = queue.progress();
    RegionLog log = queue.log();
    // The log's tail, since the stream's cursor goes on to there over what it skips.
    return new Replies.Stream(
        queue.streamOn(node.nodeId()),
        log.name().database(),
        log.beginning(),
        log.tail().position(),
        true,
        progress.position(),
        progress.epoch());
  }

  Replies.History history(Requests.Describe request) {
    String group = request.group();
    if (group == null) {
      throw new IllegalArgumentException("group is missing");
    }
    Subscription subscription = access.openUnexpired(request.topic(), group);
    subscriptions.attachNewRegions(subscription);
    List<Replies.StreamHistory> streams = new ArrayList<>();
    for (StreamProgress one : subscription.streams().history()) {
      StreamId id = new StreamId(node.nodeId(), one.region(), one.incarnation());
      streams.add(
          new Replies.StreamHistory(
              id, one.database(), one.start(), one.committed().selectedEnd(), one.gone()));
    }
    List<Replies.RemovedNode> removed = new ArrayList<>();
    failover
        .goneNodes(subscription)
        .forEach((id, drained) -> removed.add(new Replies.RemovedNode(id, drained)));
    List<Integer> unfinished = failover.unfinishedNodes(subscription);
    return new Replies.History(streams, removed, unfinished.isEmpty() ? null : unfinished);
  }
}
