package io.walfeed.endpoint.walfeed;

import com.google.common.hash.Hashing;
import io.walfeed.group.GroupQueue;
import io.walfeed.group.Member;
import io.walfeed.group.Subscription;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Which of a group's streams on this DataNode go to which member of Walfeed's client. */
final class StreamAssignment {
  private StreamAssignment() {}

  /**
   * The streams of a member that is polling.
   *
   * @param silentSinceMs a member that has not polled since then gets none
   * @param byRegion assigns by a hash of the region, so that every DataNode gives it to the same
   *     member, which can then merge its streams. Otherwise it is round robin, which is more even.
   */
  static List<GroupQueue> of(Member member, long silentSinceMs, boolean byRegion) {
    List<GroupQueue> assigned = new ArrayList<>();
    for (Subscription subscription : member.subscriptions()) {
      List<Member> live =
          subscription.members().stream()
              .filter(one -> one == member || one.lastPollMs() > silentSinceMs)
              .sorted(Comparator.comparing(Member::id))
              .toList();
      int rank = live.indexOf(member);
      List<GroupQueue> sources = subscription.streams().all();
      if (live.size() == 1 && rank == 0) {
        assigned.addAll(sources);
        continue;
      }
      for (int index = 0; index < sources.size() && rank >= 0; index++) {
        int slot = byRegion ? slotOf(sources.get(index)) : index;
        if (Math.floorMod(slot, live.size()) == rank) {
          assigned.add(sources.get(index));
        }
      }
    }
    return assigned;
  }

  /** Agents of every release must agree on this. */
  private static int slotOf(GroupQueue source) {
    return Hashing.murmur3_32_fixed().hashInt(source.queue().log().name().region()).asInt();
  }
}
