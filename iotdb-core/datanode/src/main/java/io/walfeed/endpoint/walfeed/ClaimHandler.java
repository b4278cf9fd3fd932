package io.walfeed.endpoint.walfeed;

import io.walfeed.cluster.NodeFacts;
import io.walfeed.group.AccessControl;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.group.StreamProgress;
import io.walfeed.group.Subscription;
import io.walfeed.group.SubscriptionRegistry;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.Requests;
import io.walfeed.protocol.StreamId;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Answers CLAIM. No owner is stored: a claim is the epoch that it started, which the member names
 * in its polls. So it outlasts a reconnect and a restart, and any later claim or seek ends it.
 */
public final class ClaimHandler {
  private final NodeFacts node;
  private final SubscriptionRegistry subscriptions;
  private final AccessControl access;

  public ClaimHandler(NodeFacts node, SubscriptionRegistry subscriptions, AccessControl access) {
    this.node = node;
    this.subscriptions = subscriptions;
    this.access = access;
  }

  Replies.Claimed claim(Requests.Claim request) throws IOException {
    Subscription subscription = access.openUnexpired(request.topic(), request.group());
    subscriptions.attachNewRegions(subscription);
    String failure = subscription.failure();
    if (failure != null) {
      throw new RequestRefusedException(Failure.Code.STREAM_FAILED, failure);
    }
    List<StreamId> ended = new ArrayList<>();
    List<Replies.Gap> gaps = new ArrayList<>();
    List<SubscriptionRegistry.QueueMove> moves =
        subscriptions.claim(() -> targets(subscription, request, ended, gaps));
    subscription.progress().save();
    return new Replies.Claimed(
        moves.stream().map(move -> SeekHandler.toReply(move, node, null)).toList(), ended, gaps);
  }

  private Map<ConsensusPrefetchingQueue, LogPosition> targets(
      Subscription subscription,
      Requests.Claim request,
      List<StreamId> ended,
      List<Replies.Gap> gaps) {
    Map<StreamId, StreamProgress> history = new HashMap<>();
    for (StreamProgress one : subscription.streams().history()) {
      history.put(new StreamId(node.nodeId(), one.region(), one.incarnation()), one);
    }
    Map<ConsensusPrefetchingQueue, LogPosition> targets = new LinkedHashMap<>();
    for (Requests.ClaimStream wanted : request.streams()) {
      StreamId id = wanted.stream();
      StreamProgress past = history.get(id);
      if (past == null) {
        gaps.add(new Replies.Gap(id, "the group has no record of that stream"));
        continue;
      }
      LogPosition position = Objects.requireNonNullElse(wanted.position(), past.start());
      ConsensusPrefetchingQueue queue = subscription.streams().queueOf(id, node);
      if (queue == null && !past.gone()) {
        throw new RequestRefusedException(
            Failure.Code.UNAVAILABLE,
            "region %d is not open on DataNode %d yet".formatted(id.region(), id.node()));
      } else if (queue == null) {
        if (request.move() && position.isBefore(past.committed().selectedEnd())) {
          gaps.add(new Replies.Gap(id, "it had changes after " + position + ", and is gone"));
        } else {
          ended.add(id);
        }
      } else if (wanted.ifEpoch() == null || wanted.ifEpoch() == queue.progress().epoch()) {
        try {
          targets.put(
              queue,
              request.move() ? SeekHandler.resumeAt(queue, position) : queue.progress().position());
        } catch (RequestRefusedException outside) {
          gaps.add(new Replies.Gap(id, String.valueOf(outside.getMessage())));
        }
      }
    }
    return targets;
  }
}
