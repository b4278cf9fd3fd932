package io.walfeed.failover;

import io.walfeed.cluster.PeerChannel;
import io.walfeed.common.StoredAs;
import io.walfeed.failover.Reports.GroupDetail;
import io.walfeed.failover.Reports.LogName;
import io.walfeed.failover.Reports.Report;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** What this DataNode knows of another. It changes only under the lock of {@link Failover}. */
final class Peer {
  /**
   * The part that outlasts a restart, as its file has it.
   *
   * @param failsOver its agent takes part in failover
   * @param lastHeardMs by the wall clock. It is saved when something else changes, and when the
   *     DataNode falls silent.
   * @param retired an operator has said that it will not return
   * @param left it is retired or removed, and the replicas have agreed on what they have of it
   */
  record Stored(
      @StoredAs("node") int node,
      @StoredAs("failsOver") boolean failsOver,
      @StoredAs("logs") List<LogName> logs,
      @StoredAs("lastHeardMs") long lastHeardMs,
      @StoredAs("retired") boolean retired,
      @StoredAs("left") boolean left) {
    Stored {
      logs = List.copyOf(logs);
    }
  }

  static final long NEVER = Long.MIN_VALUE / 2;

  final int node;
  volatile boolean failsOver;
  volatile List<LogName> logs = List.of();
  volatile long lastHeardWallMs;
  volatile boolean retired;
  volatile boolean left;

  /** These times are by the monotonic clock. */
  final long knownSinceMs;

  volatile long heardMs = NEVER;

  /** When the last call that has succeeded began, and the last that has ended in any way. */
  volatile long answeredMs = NEVER;

  volatile long triedMs = NEVER;
  volatile long goneSinceMs = NEVER;

  /** Since when the ConfigNode has listed it as up. */
  volatile long upSinceMs = NEVER;

  volatile @Nullable String failure;

  /** As of its last report. A group has no detail until that has been sent. */
  final Map<String, List<GroupDetail>> groups = new HashMap<>();

  Map<Integer, Boolean> gone = Map.of();

  /** Held by the thread that is calling it, which alone uses the channel. */
  final AtomicBoolean calling = new AtomicBoolean();

  @Nullable PeerChannel channel;

  Peer(int node, long nowMs) {
    this.node = node;
    this.knownSinceMs = nowMs;
  }

  Peer(Stored stored, long nowMs) {
    this(stored.node(), nowMs);
    failsOver = stored.failsOver();
    logs = stored.logs();
    lastHeardWallMs = stored.lastHeardMs();
    retired = stored.retired();
    left = stored.left();
    goneSinceMs = retired || left ? nowMs : NEVER;
  }

  Stored toStored(long withLastHeardMs) {
    return new Stored(node, failsOver, logs, withLastHeardMs, retired, left);
  }

  boolean isGone() {
    return goneSinceMs != NEVER;
  }

  boolean isAnswering(long nowMs) {
    return failure == null && nowMs - heardMs < 2 * Failover.ROUND_MS;
  }

  /** It has answered, or called. */
  void heard(long nowMs, long wallMs) {
    heardMs = nowMs;
    lastHeardWallMs = wallMs;
    returned();
  }

  void returned() {
    retired = false;
    left = false;
    goneSinceMs = NEVER;
  }

  void take(Report report) {
    failsOver = report.failsOver();
    logs = Objects.requireNonNullElse(report.logs(), logs);
    gone = report.gone();
    groups.keySet().retainAll(report.groups().keySet());
    report
        .groups()
        .forEach(
            (id, detail) -> groups.merge(id, detail, (old, sent) -> sent.isEmpty() ? old : sent));
  }

  @Nullable GroupDetail detailOf(String group) {
    List<GroupDetail> detail = groups.getOrDefault(group, List.of());
    return detail.isEmpty() ? null : detail.get(0);
  }
}
