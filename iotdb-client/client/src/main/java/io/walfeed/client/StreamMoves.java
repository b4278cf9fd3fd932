package io.walfeed.client;

import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;

/**
 * Does, on the polling thread, what is due when streams move: claims them, and tells the program.
 */
final class StreamMoves {
  private final Membership membership;
  private final FetchMonitor monitor;
  private final StreamClaimer claimer;
  private final StreamListener listener;

  StreamMoves(Membership membership, StreamClaimer claimer, StreamListener listener) {
    this.membership = membership;
    this.monitor = membership.monitor;
    this.claimer = claimer;
    this.listener = listener;
  }

  Map<RegionStream, Long> assign(Collection<RegionStream> streams, Collection<Position> positions) {
    Map<RegionStream, Long> tokens = claimer.assign(streams, positions);
    membership.wakeFetchers(tokens.keySet());
    return tokens;
  }

  void unassign(Collection<RegionStream> streams) {
    claimer.unassign(streams);
  }

  /** Waits for changes, and deals with the moves that come before them. */
  List<Change> poll(long timeoutMs, LongSupplier clockMs) throws InterruptedException {
    long startMs = clockMs.getAsLong();
    claimer.checkReturnedNodes();
    while (true) {
      List<Change> changes = monitor.take(timeoutMs - (clockMs.getAsLong() - startMs));
      if (changes != null) {
        return changes;
      }
      reportLosses();
      membership.wakeFetchers(claimer.claimDue());
      Set<RegionStream> gained = monitor.get(buffer -> buffer.ownership().takeGains());
      if (!gained.isEmpty()) {
        listener.onAssigned(Collections.unmodifiableSet(gained));
      }
    }
  }

  private void reportLosses() {
    Set<RegionStream> lost = monitor.get(buffer -> buffer.ownership().unreportedLosses());
    if (!lost.isEmpty()) {
      try {
        listener.onRevoked(Collections.unmodifiableSet(lost));
      } finally {
        monitor.update(buffer -> lost.forEach(buffer.handover()::lossReported));
      }
    }
    Set<RegionStream> fenced = monitor.get(buffer -> buffer.ownership().takeFenced());
    if (!fenced.isEmpty()) {
      throw WalfeedException.fenced(
          "this consumer no longer reads %s: another has assigned or read it, or the group was reset"
              .formatted(fenced));
    }
  }
}
