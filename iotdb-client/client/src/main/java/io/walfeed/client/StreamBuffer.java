package io.walfeed.client;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One stream's changes that are fetched and not yet returned, and how far the stream has got. */
final class StreamBuffer {
  static final long NEVER = Long.MIN_VALUE;

  final RegionStream stream;
  final NodeBuffer node;
  final RecurringFailure failure = new RecurringFailure();

  private final ArrayDeque<Change> held = new ArrayDeque<>();
  private long epoch;

  /** All before this has been returned, or is not selected by the topic. */
  private LogPosition returned;

  /** All before this has been returned, is held, or is not selected. */
  private LogPosition fetched;

  /** The DataNode has confirmed a commit up to here. */
  private LogPosition committed;

  /** Whether the DataNode sends this stream to us rather than to another member. */
  boolean assigned = true;

  /** The epoch of the last reply that was dropped because a seek was still to be made. */
  long droppedEpoch = Position.NO_EPOCH;

  /** The commit that the DataNode has yet to answer. */
  @Nullable Position unsentCommit;

  boolean caughtUp;

  private boolean paused;

  /** Which of its node's answers last had its cursor. */
  private long cursorAnswer;

  /** No change that is still to be fetched arrived before this. */
  long watermarkMs;

  long lastReturnedArrivalMs = NEVER;

  /** Since when it has kept its region waiting, while catching up without yielding a change. */
  long awaitedSinceMs = NEVER;

  StreamBuffer(RegionStream stream, NodeBuffer node, long epoch, LogPosition start) {
    this.stream = stream;
    this.node = node;
    this.epoch = epoch;
    this.returned = start;
    this.fetched = start;
    this.committed = LogPosition.ZERO;
  }

  long epoch() {
    return epoch;
  }

  Position position() {
    return new Position(stream, returned, epoch);
  }

  /** Starts afresh after a seek, ours or an operator's. */
  void restart(long newEpoch, LogPosition start) {
    epoch = newEpoch;
    droppedEpoch = Position.NO_EPOCH;
    returned = start;
    committed = LogPosition.ZERO;
    lastReturnedArrivalMs = NEVER;
    failure.clear();
    discard();
  }

  /** Forgets what is held, so that it is accepted if it comes again. */
  void discard() {
    held.forEach(change -> count(-change.weight()));
    held.clear();
    fetched = returned;
    caughtUp = false;
    watermarkMs = 0;
    awaitedSinceMs = NEVER;
  }

  void add(List<Change> changes, LogPosition end, long nowMs) {
    for (Change change : changes) {
      // After a reconnect the DataNode starts again from what was committed.
      if (fetched.isBefore(change.end())) {
        change.receivedMs = nowMs;
        held.add(change);
        count(change.weight());
        watermarkMs = Math.max(watermarkMs, change.arrivalMs());
        awaitedSinceMs = NEVER;
      }
    }
    advance(end);
  }

  private void count(long weight) {
    if (paused) {
      node.pausedBytes += weight;
    } else {
      node.bytes += weight;
    }
  }

  boolean isPaused() {
    return paused;
  }

  void setPaused(boolean pause) {
    long weight = held.stream().mapToLong(Change::weight).sum();
    count(-weight);
    paused = pause;
    count(weight);
    awaitedSinceMs = NEVER;
  }

  StreamStatus status() {
    boolean unchanged = caughtUp && cursorAnswer != node.answers;
    long fetchedMs = Math.max(watermarkMs, unchanged ? node.othersWatermarkMs : 0);
    return new StreamStatus(
        position(),
        caughtUp && node.up && held.isEmpty(),
        Instant.ofEpochMilli(held.isEmpty() ? fetchedMs : headArrivalMs()));
  }

  void update(Replies.Cursor cursor) {
    cursorAnswer = node.answers;
    assigned = true;
    caughtUp = cursor.caughtUp();
    watermarkMs = Math.max(watermarkMs, cursor.watermarkMs());
    if (caughtUp) {
      awaitedSinceMs = NEVER;
    }
    advance(cursor.position());
    String reason = cursor.failure();
    if (reason == null) {
      failure.clear();
    } else {
      failure.raise(
          new WalfeedException(
              WalfeedException.Kind.STREAM_FAILED,
              "%s (%s) has stopped: %s".formatted(stream, cursor.database(), reason)));
    }
  }

  private void advance(LogPosition position) {
    fetched = LogPosition.max(fetched, position);
    if (held.isEmpty()) {
      returned = fetched;
    }
  }

  /** Whether anything before that position is still to be fetched. */
  boolean lacks(LogPosition end) {
    return fetched.isBefore(end);
  }

  boolean isEmpty() {
    return held.isEmpty();
  }

  long headArrivalMs() {
    return held.element().arrivalMs();
  }

  long headReceivedMs() {
    return held.element().receivedMs;
  }

  Change take() {
    Change change = held.remove();
    count(-change.weight());
    returned = held.isEmpty() ? fetched : change.end();
    lastReturnedArrivalMs = Math.max(lastReturnedArrivalMs, change.arrivalMs());
    return change;
  }

  /** The position in the current epoch, or null if a seek has made it obsolete. */
  @Nullable Position inCurrentEpoch(Position position) {
    if (position.epoch() == Position.NO_EPOCH) {
      return new Position(stream, position.logPosition(), epoch);
    }
    return position.epoch() == epoch ? position : null;
  }

  boolean hasCommitted(Position position) {
    return !committed.isBefore(position.logPosition());
  }

  /** A DataNode that crashes forgets its last commits. Returns ours if it has to be sent again. */
  @Nullable Position forgottenCommit(long storedEpoch, LogPosition stored) {
    if (storedEpoch != epoch || !stored.isBefore(committed)) {
      return null;
    }
    Position forgotten = new Position(stream, committed, epoch);
    committed = stored;
    return forgotten;
  }

  void queueCommit(Position position) {
    Position queued = unsentCommit;
    if (queued == null || queued.epoch() != position.epoch() || !position.isBefore(queued)) {
      unsentCommit = position;
    }
  }

  void commitAnswered(Position position, boolean stored) {
    Position queued = unsentCommit;
    if (queued != null && position.equals(queued) && position.epoch() == queued.epoch()) {
      unsentCommit = null;
    }
    if (stored && position.epoch() == epoch) {
      committed = LogPosition.max(committed, position.logPosition());
    }
  }
}
