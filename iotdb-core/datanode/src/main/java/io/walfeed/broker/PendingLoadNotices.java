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
 * Holds back the notice of a loaded TsFile until all replicas have the file.
 *
 * <p>Every replica loads the file, but only one should report it. The DataNode that took the
 * statement chooses which. If its choice never arrives, each replica reports the load, since a
 * repeated notice does no harm.
 */
public final class PendingLoadNotices {
  static final long LONGEST_HOLD_MS = 10_000;

  private record PendingLoad(
      String load, int region, EventIntent intent, List<Event> notices, long sinceMs) {}

  private final InstantSource monotonic;
  private final Queue<PendingLoad> pending = new ConcurrentLinkedQueue<>();

  PendingLoadNotices(InstantSource monotonic) {
    this.monotonic = monotonic;
  }

  public void hold(String load, int region, EventIntent intent, List<Event> notices) {
    pending.add(new PendingLoad(load, region, intent, notices, monotonic.millis()));
  }

  /** Every replica has the file. This DataNode reports the load for those regions only. */
  public void reportersChosen(String load, Set<Integer> reportedHere) {
    resolve(one -> one.load.equals(load), one -> reportedHere.contains(one.region));
  }

  void reportOverdue() {
    long nowMs = monotonic.millis();
    resolve(one -> nowMs - one.sinceMs >= LONGEST_HOLD_MS, one -> true);
  }

  private void resolve(Predicate<PendingLoad> due, Predicate<PendingLoad> reported) {
    for (PendingLoad one : pending) {
      if (due.test(one) && pending.remove(one)) {
        one.intent.resolve(reported.test(one) ? one.notices : List.of());
      }
    }
  }
}
