package io.walfeed.replay.backfill;

import io.walfeed.replay.model.Backfill;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The backfills that are still to do, and when each is due. The caller passes in the time. */
public final class BackfillQueue {
  /** Requests that are merged into a backfill delay it by at most this. */
  private static final long MAX_WAIT_MS = 30_000;

  private static final long POSTPONED = Long.MAX_VALUE;

  private record Item(Backfill backfill, long sinceMs, long dueMs) {
    static Item delayed(Backfill backfill, long nowMs) {
      return new Item(backfill, nowMs, nowMs + backfill.delayMs());
    }
  }

  private final Map<Backfill.Id, Item> items = new HashMap<>();

  /** The backfills that an earlier attempt left are due at once, since they may be half done. */
  BackfillQueue(Collection<Backfill> unfinished) {
    unfinished.forEach(left -> items.put(left.id(), new Item(left, 0, Long.MIN_VALUE)));
  }

  /** Counts the delay of each pass after the first from then, so that replicas can catch up. */
  public void restartDelays(long sinceMs) {
    items.replaceAll(
        (id, item) -> item.backfill.pass() == 0 ? item : Item.delayed(item.backfill, sinceMs));
  }

  /** Returns the merged backfill, which the caller must store. */
  Backfill add(Backfill backfill, long nowMs) {
    Item known = items.get(backfill.id());
    Backfill merged = known == null ? backfill : known.backfill.merge(backfill);
    long sinceMs = known == null || known.backfill.pass() > 0 ? nowMs : known.sinceMs;
    long dueMs = Math.min(nowMs + merged.delayMs(), sinceMs + MAX_WAIT_MS);
    items.put(backfill.id(), new Item(merged, sinceMs, dueMs));
    return merged;
  }

  /**
   * Makes a waiting backfill cover that one too. It gets no further pass by that, or steady deletes
   * would never let it end.
   *
   * @return the result, which the caller must store; null if none with that id is waiting
   */
  @Nullable Backfill widen(Backfill backfill) {
    Item widened =
        items.computeIfPresent(
            backfill.id(),
            (id, known) -> new Item(known.backfill.widen(backfill), known.sinceMs, known.dueMs));
    return widened == null ? null : widened.backfill;
  }

  boolean isEmpty() {
    return items.isEmpty();
  }

  List<Backfill> due(long nowMs) {
    return active().filter(item -> item.dueMs <= nowMs).map(Item::backfill).toList();
  }

  /** Returns the backfill with the pass counted, which the caller must store. */
  Backfill completePass(Backfill backfill, long nowMs) {
    Backfill next = backfill.nextPass();
    items.compute(next.id(), (id, old) -> next.isFinished() ? null : Item.delayed(next, nowMs));
    return next;
  }

  /** The pass will be repeated after {@link #resumePostponed}. */
  void postpone(Backfill backfill, long nowMs) {
    items.put(backfill.id(), new Item(backfill, nowMs, POSTPONED));
  }

  void resumePostponed(Predicate<Backfill> which, long nowMs) {
    items.replaceAll(
        (id, item) ->
            item.dueMs == POSTPONED && which.test(item.backfill)
                ? new Item(item.backfill, nowMs, nowMs)
                : item);
  }

  /** Whether a range has not been read even once. */
  boolean hasUnread() {
    return active().anyMatch(item -> item.backfill.pass() == 0);
  }

  public boolean isCompleteOrPostponed() {
    return active().allMatch(item -> item.backfill.onlyConfirms());
  }

  public boolean isComplete() {
    return items.values().stream().allMatch(item -> item.backfill.onlyConfirms());
  }

  private Stream<Item> active() {
    return items.values().stream().filter(item -> item.dueMs != POSTPONED);
  }
}
