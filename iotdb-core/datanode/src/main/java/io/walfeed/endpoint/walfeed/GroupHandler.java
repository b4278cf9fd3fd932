package io.walfeed.endpoint.walfeed;

import io.walfeed.cluster.NodeFacts;
import io.walfeed.endpoint.walfeed.WalfeedSession.JoinedGroup;
import io.walfeed.group.AccessControl;
import io.walfeed.group.GroupCoordinator;
import io.walfeed.group.Member;
import io.walfeed.group.RequestLimits;
import io.walfeed.group.Subscription;
import io.walfeed.group.TopicRegistry;
import io.walfeed.protocol.ClientProcess;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.Requests;
import io.walfeed.protocol.StreamId;
import io.walfeed.queue.BatchSpec;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.topic.Topic;
import java.io.IOException;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Answers JOIN, COMMIT, END_WAITS, WAKE, LEAVE and DELETE_GROUP. */
public final class GroupHandler {
  private final NodeFacts node;
  private final TopicRegistry topics;
  private final GroupCoordinator groups;
  private final AccessControl access;
  private final InstantSource monotonic;

  public GroupHandler(
      NodeFacts node,
      TopicRegistry topics,
      GroupCoordinator groups,
      AccessControl access,
      InstantSource monotonic) {
    this.node = node;
    this.topics = topics;
    this.groups = groups;
    this.access = access;
    this.monotonic = monotonic;
  }

  Replies.Joined join(WalfeedSession session, Requests.Join request) throws IOException {
    RequestLimits.requireName("member", request.member());
    ClientProcess process = request.process();
    if (process != null && process.host() != null) {
      RequestLimits.requireName("host", process.host());
    }
    List<Topic> wanted =
        request.topics().stream().distinct().map(topics::requireIncremental).toList();
    wanted.forEach(access::requireRead);
    boolean claims = request.assignment() != null;
    if (claims && (request.temporary() || wanted.size() != 1)) {
      throw new IllegalArgumentException(
          "a member that claims its streams needs a durable group, and exactly one topic");
    }
    Member member =
        new Member(
            request.member(),
            BatchSpec.Format.CHANGES,
            request.assignment(),
            new Member.Origin(access.currentAddress(), process),
            monotonic.millis());
    JoinedGroup joined =
        new JoinedGroup(
            member,
            request.group(),
            wanted.size(),
            Feature.parse(request.features()),
            new AssignedStreams(),
            new StreamSelection(node, claims));
    session.client.replaceMember(member);
    try {
      for (Topic topic : wanted) {
        groups.join(topic, request.group(), member, request.temporary());
      }
      session.setJoined(joined);
    } finally {
      if (session.joined() == null) {
        session.client.leaveGroup();
      }
    }
    // This reply may be lost, so a gap counts as reported only at the member's next poll or LEAVE.
    List<String> gaps =
        member.subscriptions().stream()
            .map(subscription -> subscription.progress().unreportedGap())
            .filter(Objects::nonNull)
            .toList();
    return new Replies.Joined(
        gaps.isEmpty() || !joined.wasToldOfGaps() ? null : String.join("; ", gaps));
  }

  Replies.Commit commit(Requests.Commit request) {
    Subscription subscription = access.openUnexpired(request.topic(), request.group());
    List<StreamId> ignored = new ArrayList<>();
    for (Requests.Progress progress : request.progress()) {
      ConsensusPrefetchingQueue queue = subscription.streams().queueOf(progress.stream(), node);
      if (queue == null
          || subscription.progress().damage() != null
          || !queue.commit(progress.epoch(), progress.position())) {
        ignored.add(progress.stream());
      }
    }
    return new Replies.Commit(ignored);
  }

  Requests.Empty endWaits(Requests.EndWaits request) {
    connectionsOf(request.topic(), request.group(), request.member()).forEach(Member::endWaits);
    return new Requests.Empty();
  }

  Requests.Empty wake(Requests.NamedMember request) {
    connectionsOf(request.topic(), request.group(), request.member()).forEach(Member::endOneWait);
    return new Requests.Empty();
  }

  private Stream<Member> connectionsOf(String topic, String group, String member) {
    return access.open(topic, group).members().stream().filter(one -> one.id().equals(member));
  }

  Requests.Empty leave(WalfeedSession session) {
    JoinedGroup joined = session.joined();
    if (joined != null && joined.wasToldOfGaps()) {
      joined.member().subscriptions().forEach(subscription -> subscription.progress().takeGap());
    }
    session.client.leaveGroup();
    return new Requests.Empty();
  }

  Requests.Empty delete(Requests.DeleteGroup request) throws IOException {
    groups.delete(access.open(request.topic(), request.group()));
    return new Requests.Empty();
  }
}
