package io.walfeed.broker;

import io.walfeed.log.EventIntent;
import io.walfeed.log.WriteOrigin;
import io.walfeed.protocol.Event;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;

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

  /**
   * Every replica has the file.
   *
   * @param reporters by region, as a {@link WriteOrigin#node}. Nothing is journaled for the others.
   */
  public void reportersChosen(String load, Map<Integer, Integer> reporters) {
    resolve(
        one -> one.load.equals(load),
        one -> reporters.getOrDefault(one.region, WriteOrigin.UNKNOWN));
  }

  void reportOverdue() {
    long nowMs = monotonic.millis();
    resolve(one -> nowMs - one.sinceMs >= LONGEST_HOLD_MS, one -> WriteOrigin.LOCAL);
  }

  private void resolve(Predicate<PendingLoad> due, ToIntFunction<PendingLoad> reporter) {
    for (PendingLoad one : pending) {
      if (due.test(one) && pending.remove(one)) {
        int node = reporter.applyAsInt(one);
        one.intent.resolve(
            node == WriteOrigin.UNKNOWN ? List.of() : one.notices,
            new WriteOrigin(node, WriteOrigin.NO_INDEX));
      }
    }
  }
}
