package io.walfeed.broker;

import com.google.common.hash.Hashing;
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
   * @param byRegion every DataNode then gives a region to the same member, who can merge its
   *     streams. Otherwise they are dealt out in turn, which is more even.
   */
  static List<Poller.Source> of(Member member, long silentSinceMs, boolean byRegion) {
    List<Poller.Source> assigned = new ArrayList<>();
    for (Subscription subscription : member.subscriptions) {
      List<Member> live =
          subscription.members().stream()
              .filter(one -> one == member || one.lastPollMs > silentSinceMs)
              .sorted(Comparator.comparing(one -> one.id))
              .toList();
      int place = live.indexOf(member);
      List<Poller.Source> sources = subscription.sources();
      if (live.size() == 1 && place == 0) {
        assigned.addAll(sources);
        continue;
      }
      for (int index = 0; index < sources.size() && place >= 0; index++) {
        int slot = byRegion ? slotOf(sources.get(index)) : index;
        if (Math.floorMod(slot, live.size()) == place) {
          assigned.add(sources.get(index));
        }
      }
    }
    return assigned;
  }

  /** Agents of every release must agree on this. */
  private static int slotOf(Poller.Source source) {
    return Hashing.murmur3_32_fixed().hashInt(source.queue().log().name().region()).asInt();
  }
}
