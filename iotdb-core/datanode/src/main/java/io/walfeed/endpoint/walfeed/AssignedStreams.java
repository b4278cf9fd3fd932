package io.walfeed.endpoint.walfeed;

import io.walfeed.group.GroupQueue;
import io.walfeed.group.Member;
import io.walfeed.log.RegionLog;
import io.walfeed.wal.WalTail;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The streams of one member of Walfeed's client, and what its replies have said of them. A stream
 * is <i>settled</i> if its cursor was sent while its queue was quiet, and that is still so. A poll
 * passes over such a stream without touching its queue: with hundreds of groups on hundreds of
 * regions, the queues are too many for the CPU's cache. Only the member's thread uses this.
 */
final class AssignedStreams {
  private List<GroupQueue> queues = List.of();
  private Set<GroupQueue> withheld = Set.of();
  private RegionLog[] logs = {};

  /** For each settled stream, its log's tail at the time. */
  private @Nullable WalTail[] settledAt = {};

  private long rewinds;
  private boolean reported;

  /**
   * Call before each use.
   *
   * @param withheldNow those that get a cursor, but no batch
   * @param rewindsNow see {@link QueueContext#rewinds}
   */
  void update(List<GroupQueue> assigned, Set<GroupQueue> withheldNow, long rewindsNow) {
    if (!assigned.equals(queues) || !withheldNow.equals(withheld)) {
      queues = assigned;
      withheld = withheldNow;
      logs = assigned.stream().map(source -> source.queue().log()).toArray(RegionLog[]::new);
      settledAt = new WalTail[logs.length];
      reported = false;
    } else if (rewindsNow != rewinds) {
      Arrays.fill(settledAt, null);
    }
    rewinds = rewindsNow;
  }

  List<GroupQueue> all() {
    return queues;
  }

  /** Whether the client has a cursor for each of these streams, and for no other. */
  boolean isReported() {
    return reported;
  }

  /** The streams that a poll has to look at. */
  List<GroupQueue> unsettled() {
    List<GroupQueue> found = new ArrayList<>();
    for (int i = 0; i < logs.length; i++) {
      if (!isSettled(i) && !withheld.contains(queues.get(i))) {
        found.add(queues.get(i));
      }
    }
    return found;
  }

  private boolean isSettled(int index) {
    return settledAt[index] == logs[index].tail();
  }

  /** Keeps the flush deadline short in the regions of the settled streams. */
  void followUntil(long timeMs) {
    for (int i = 0; i < logs.length; i++) {
      if (isSettled(i)) {
        logs[i].followUntil(timeMs);
      }
    }
  }

  /**
   * The streams whose cursors the next reply must have. Make those cursors after this call.
   *
   * @param buffering whether a region has writes that are not yet in its log. Those hold back the
   *     watermark, so its stream does not settle.
   */
  List<GroupQueue> takeUnreported(Member member, Predicate<RegionLog> buffering) {
    List<GroupQueue> found = new ArrayList<>();
    for (int i = 0; i < logs.length; i++) {
      boolean pending = buffering.test(logs[i]);
      if (pending || !isSettled(i)) {
        found.add(queues.get(i));
        settledAt[i] = pending ? null : queues.get(i).queue().quietTailFor(member);
      }
    }
    reported = true;
    return found;
  }
}
