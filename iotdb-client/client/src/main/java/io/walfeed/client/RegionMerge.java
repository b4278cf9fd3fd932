package io.walfeed.client;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Interleaves the streams of one region by arrival time. The oldest change held goes next, once no
 * other stream can still bring an older one, or once waiting for that has gone on too long.
 */
final class RegionMerge {
  /** How long a change waits for a caught-up stream to confirm that it has nothing older. */
  static final long CONFIRM_WAIT_MS = 500;

  /** How long a stream that is catching up may yield nothing before it is no longer waited for. */
  static final long CATCH_UP_WAIT_MS = 2_000;

  final List<StreamBuffer> streams = new ArrayList<>();

  /** The next change, or null if there is none or it has to wait. */
  @Nullable Change take(long nowMs) {
    StreamBuffer oldest = oldest();
    if (oldest == null) {
      return null;
    }
    boolean wait = false;
    boolean late = false;
    for (StreamBuffer other : streams) {
      if (other != oldest) {
        wait |= mayPrecede(other, oldest) && isWorthWaitingFor(other, oldest, nowMs);
        late |= other.lastReturnedArrivalMs > oldest.headArrivalMs();
      }
    }
    if (wait) {
      return null;
    }
    Change change = oldest.take();
    if (late) {
      change.markLate();
    }
    return change;
  }

  boolean isEmpty() {
    return oldest() == null;
  }

  /** Whether the oldest change is held back until this node's next reply. */
  boolean awaits(NodeBuffer node) {
    StreamBuffer oldest = oldest();
    return oldest != null
        && streams.stream().anyMatch(other -> other.node == node && mayPrecede(other, oldest));
  }

  private @Nullable StreamBuffer oldest() {
    StreamBuffer oldest = null;
    for (StreamBuffer stream : streams) {
      if (!stream.isEmpty()
          && !stream.isPaused()
          && (oldest == null || goesFirst(stream, oldest))) {
        oldest = stream;
      }
    }
    return oldest;
  }

  /**
   * In a tie the stream that was returned last goes first: a region's leader is moving from it to
   * the other.
   */
  private static boolean goesFirst(StreamBuffer a, StreamBuffer b) {
    return a.headArrivalMs() != b.headArrivalMs()
        ? a.headArrivalMs() < b.headArrivalMs()
        : a.lastReturnedArrivalMs > b.lastReturnedArrivalMs;
  }

  private static boolean mayPrecede(StreamBuffer other, StreamBuffer oldest) {
    return other.isEmpty()
        && other.assigned
        && !other.isPaused()
        && other.node.up
        && !other.failure.isRaised()
        && other.watermarkMs < oldest.headArrivalMs();
  }

  private static boolean isWorthWaitingFor(StreamBuffer other, StreamBuffer oldest, long nowMs) {
    if (other.node.bytes >= other.node.limit()) {
      // Its node's buffer is full, so waiting for it could deadlock.
      return false;
    }
    if (other.caughtUp) {
      // An idle replica with a slow clock must not set the pace of a busy one.
      return oldest.node.bytes < oldest.node.share()
          && nowMs - oldest.headReceivedMs() < CONFIRM_WAIT_MS;
    }
    if (other.awaitedSinceMs == StreamBuffer.NEVER) {
      other.awaitedSinceMs = nowMs;
    }
    return nowMs - other.awaitedSinceMs < CATCH_UP_WAIT_MS;
  }
}
