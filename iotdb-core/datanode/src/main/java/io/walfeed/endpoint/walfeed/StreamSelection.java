package io.walfeed.endpoint.walfeed;

import io.walfeed.cluster.NodeFacts;
import io.walfeed.group.GroupQueue;
import io.walfeed.group.Member;
import io.walfeed.protocol.Requests;
import io.walfeed.protocol.StreamId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** What a member has last said about the streams that it wants. Only its thread uses this. */
final class StreamSelection {
  private final NodeFacts node;
  private final boolean claims;
  private Map<StreamId, Long> claimed = Map.of();
  private Set<StreamId> paused = Set.of();

  /** A member that claims is sent a stream's changes only in the epoch of its claim. */
  StreamSelection(NodeFacts node, boolean claims) {
    this.node = node;
    this.claims = claims;
  }

  void set(Requests.Selection selection) {
    claimed = new HashMap<>();
    selection.claimed().forEach(one -> claimed.put(one.stream(), one.epoch()));
    paused = Set.copyOf(selection.paused());
  }

  /** Includes the streams whose claim has ended, so that their cursors tell the member of that. */
  List<GroupQueue> claimedBy(Member member) {
    return member.subscriptions().stream()
        .flatMap(subscription -> subscription.streams().all().stream())
        .filter(source -> claimed.containsKey(idOf(source)))
        .toList();
  }

  /** Those of the member's streams that it must get no batch of. */
  Set<GroupQueue> withheld(List<GroupQueue> assigned) {
    if (!claims && paused.isEmpty()) {
      return Set.of();
    }
    return assigned.stream().filter(this::isWithheld).collect(Collectors.toSet());
  }

  private boolean isWithheld(GroupQueue source) {
    StreamId id = idOf(source);
    return paused.contains(id)
        || (claims && claimed.getOrDefault(id, -1L) != source.queue().progress().epoch());
  }

  private StreamId idOf(GroupQueue source) {
    return source.queue().streamOn(node.nodeId());
  }
}
