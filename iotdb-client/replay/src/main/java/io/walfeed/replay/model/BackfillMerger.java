package io.walfeed.replay.model;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Merges many backfills into one for each id. */
public final class BackfillMerger {
  private final Map<Backfill.Id, Backfill> ranges = new HashMap<>();

  /** Kept apart from the backfills, since adding to one takes time in proportion to its size. */
  private final Map<Backfill.Id, List<PointSet>> erasable = new HashMap<>();

  /** Adds its range. It may erase those points, in place of its own. */
  public void add(Backfill backfill, List<PointSet> mayErase) {
    ranges.merge(backfill.id(), backfill.withoutErasable(), Backfill::merge);
    erasable.computeIfAbsent(backfill.id(), any -> new ArrayList<>()).addAll(mayErase);
  }

  /** All that was added since the last call. */
  public List<Backfill> take() {
    List<Backfill> taken = new ArrayList<>();
    erasable.forEach((id, sets) -> taken.add(requireNonNull(ranges.remove(id)).withErasable(sets)));
    erasable.clear();
    return taken;
  }
}
