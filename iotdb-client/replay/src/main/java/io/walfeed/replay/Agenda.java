package io.walfeed.replay;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The copies that are still to do, and when each is due. It has no clock. */
final class Agenda {
  /** A copy that keeps growing is put off for no longer than this. */
  private static final long MAX_WAIT_MS = 30_000;

  /** Further passes only confirm, and do not hold up a replay that is to end when caught up. */
  private static final int NEEDED_PASSES = 2;

  private static final long POSTPONED = Long.MAX_VALUE;

  private record Item(Copy copy, long sinceMs, long dueMs) {}

  private final Map<Copy.Id, Item> items = new HashMap<>();

  /** What an earlier run left is due at once: it may be half done. */
  Agenda(Collection<Copy> unfinished) {
    unfinished.forEach(copy -> items.put(copy.id(), new Item(copy, 0, Long.MIN_VALUE)));
  }

  /** Gives each later pass its full delay again, which is there for replicas to catch up. */
  void restartDelays(long nowMs) {
    items.replaceAll(
        (id, item) ->
            item.copy.pass() == 0
                ? item
                : new Item(item.copy, nowMs, nowMs + id.kind().delayMs(item.copy.pass())));
  }

  /** Returns the copy as it must be stored. */
  Copy add(Copy copy, long nowMs) {
    Item known = items.get(copy.id());
    Copy merged = known == null ? copy : known.copy.merge(copy);
    long sinceMs = known == null || known.copy.pass() > 0 ? nowMs : known.sinceMs;
    long dueMs = Math.min(nowMs + copy.id().kind().delayMs(0), sinceMs + MAX_WAIT_MS);
    items.put(copy.id(), new Item(merged, sinceMs, dueMs));
    return merged;
  }

  List<Copy> due(long nowMs) {
    return items.values().stream()
        .filter(item -> item.dueMs <= nowMs && item.dueMs != POSTPONED)
        .map(Item::copy)
        .toList();
  }

  /** Returns the copy as it must be stored. */
  Copy passed(Copy copy, long nowMs) {
    Copy next = copy.nextPass();
    Copy.Kind kind = copy.id().kind();
    if (next.pass() < kind.passes()) {
      items.put(copy.id(), new Item(next, nowMs, nowMs + kind.delayMs(next.pass())));
    } else {
      items.remove(copy.id());
    }
    return next;
  }

  /** The pass has to be repeated after {@link #resume}. */
  void postpone(Copy copy, long nowMs) {
    items.put(copy.id(), new Item(copy, nowMs, POSTPONED));
  }

  /** Makes what was postponed due. */
  void resume(long nowMs) {
    items.replaceAll(
        (id, item) -> item.dueMs == POSTPONED ? new Item(item.copy, nowMs, nowMs) : item);
  }

  /** Whether a range has not been read even once. */
  boolean hasUnread() {
    return items.values().stream()
        .anyMatch(item -> item.copy.pass() == 0 && item.dueMs != POSTPONED);
  }

  /** Whether all that is needed and not done is postponed. */
  boolean isIdle() {
    return items.values().stream()
        .allMatch(item -> item.copy.pass() >= NEEDED_PASSES || item.dueMs == POSTPONED);
  }

  boolean isSettled() {
    return items.values().stream().allMatch(item -> item.copy.pass() >= NEEDED_PASSES);
  }
}
