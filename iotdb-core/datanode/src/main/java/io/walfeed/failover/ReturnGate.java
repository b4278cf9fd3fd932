package io.walfeed.failover;

import io.walfeed.group.Member;
import java.time.InstantSource;

/**
 * Holds back a member's batches until this DataNode has asked what its replicas have delivered
 * meanwhile. Otherwise a DataNode that returns would send its whole backlog again in that second.
 * Polls ask it, so it takes no lock.
 */
public final class ReturnGate {
  /** A replica that does not answer must not stop the feed. */
  private static final long LONGEST_HOLD_MS = 3000;

  private final Peers peers;
  private final long lapseMs;
  private final InstantSource monotonic;

  /** Before this time every replica has answered recently. */
  private volatile long inTouchUntilMs = Long.MAX_VALUE;

  ReturnGate(Peers peers, long lapseMs, InstantSource monotonic) {
    this.peers = peers;
    this.lapseMs = lapseMs;
    this.monotonic = monotonic;
  }

  void update() {
    inTouchUntilMs =
        peers.all().stream()
            .filter(peers::isAwaited)
            .mapToLong(peer -> peer.answeredMs + lapseMs)
            .min()
            .orElse(Long.MAX_VALUE);
  }

  /** Call throughout each poll, so that a pause of this process or of the network shows. */
  public boolean holds(Member member) {
    if (inTouchUntilMs == Long.MAX_VALUE) {
      return false;
    }
    long nowMs = monotonic.millis();
    long resumedMs = member.resumedMs(nowMs, lapseMs);
    return nowMs >= inTouchUntilMs
        && nowMs - resumedMs < LONGEST_HOLD_MS
        && peers.all().stream()
            .anyMatch(
                peer ->
                    peers.isAwaited(peer)
                        && nowMs >= peer.answeredMs + lapseMs
                        && peer.triedMs < resumedMs);
  }
}
