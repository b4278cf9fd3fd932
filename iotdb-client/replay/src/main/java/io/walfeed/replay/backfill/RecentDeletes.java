package io.walfeed.replay.backfill;

import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.BackfillMerger;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * The deletes that a replica may not have carried out yet. A backfill that reads from it brings
 * their points back, so a later one must be allowed to erase those. It outlives an attempt.
 */
public final class RecentDeletes {
  private static final int MOST = 2_000;

  private record Delete(Backfill range, long appliedMs) {}

  private final Deque<Delete> deletes = new ArrayDeque<>();

  /** Each is the backfill that would erase one delete's points. */
  void add(List<Backfill> ranges, long nowMs) {
    ranges.forEach(range -> deletes.add(new Delete(range, nowMs)));
    while (deletes.size() > MOST) {
      deletes.remove();
    }
  }

  void forgetBefore(long timeMs) {
    while (!deletes.isEmpty() && deletes.element().appliedMs < timeMs) {
      deletes.remove();
    }
  }

  /** One backfill for each table. */
  List<Backfill> merged() {
    BackfillMerger merger = new BackfillMerger();
    deletes.forEach(delete -> merger.add(delete.range, delete.range.erasable()));
    return merger.take();
  }
}
