package io.walfeed.broker;

import io.walfeed.log.EventIntent;
import io.walfeed.protocol.Event;
import java.time.InstantSource;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;

/**
 * The notices of loads that other replicas may still be carrying out.
 *
 * <p>Every replica loads the file, and one must report it, once all have it. The DataNode that took
 * the statement then says which. If it never does, each replica reports the load, since a notice
 * too many does no harm.
 */
public final class HeldLoads {
  static final long LONGEST_HOLD_MS = 10_000;

  private record Held(
      String load, int region, EventIntent intent, List<Event> notices, long sinceMs) {}

  private final InstantSource monotonic;
  private final Queue<Held> held = new ConcurrentLinkedQueue<>();

  HeldLoads(InstantSource monotonic) {
    this.monotonic = monotonic;
  }

  public void hold(String load, int region, EventIntent intent, List<Event> notices) {
    held.add(new Held(load, region, intent, notices, monotonic.millis()));
  }

  /** The load is complete everywhere, and this DataNode reports it for those regions. */
  public void settle(String load, Set<Integer> reportedHere) {
    resolve(one -> one.load.equals(load), one -> reportedHere.contains(one.region));
  }

  void reportOverdue() {
    long nowMs = monotonic.millis();
    resolve(one -> nowMs - one.sinceMs >= LONGEST_HOLD_MS, one -> true);
  }

  private void resolve(Predicate<Held> due, Predicate<Held> reported) {
    for (Held one : held) {
      if (due.test(one) && held.remove(one)) {
        one.intent.resolve(reported.test(one) ? one.notices : List.of());
      }
    }
  }
}
