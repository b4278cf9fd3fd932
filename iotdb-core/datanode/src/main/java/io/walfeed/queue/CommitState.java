package io.walfeed.queue;

import io.walfeed.protocol.LogPosition;

/** How far a group has got in one stream. Only a seek moves it back. */
public final class CommitState {
  /**
   * The committed position.
   *
   * @param epoch rises with each seek
   * @param selectedEnd the topic selects nothing between this and the position
   */
  public record Progress(long epoch, LogPosition position, LogPosition selectedEnd) {
    public Progress(long epoch, LogPosition position) {
      this(epoch, position, position);
    }
  }

  private volatile Progress progress;
  private volatile long movedMs;

  CommitState(Progress start, long nowMs) {
    progress = start;
    movedMs = nowMs;
  }

  Progress progress() {
    return progress;
  }

  long movedMs() {
    return movedMs;
  }

  /** Returns whether it has moved. */
  synchronized boolean advance(LogPosition position, LogPosition selectedEnd, long nowMs) {
    if (!progress.position.isBefore(position)) {
      return false;
    }
    LogPosition selected =
        LogPosition.max(progress.selectedEnd, LogPosition.min(selectedEnd, position));
    progress = new Progress(progress.epoch, position, selected);
    movedMs = nowMs;
    return true;
  }

  synchronized void seek(LogPosition position, long leastEpoch, long nowMs) {
    // The range that a forward seek skips is not read, so it counts as having selected changes.
    LogPosition selected =
        progress.position.isBefore(position)
            ? position
            : LogPosition.min(progress.selectedEnd, position);
    progress = new Progress(Math.max(progress.epoch + 1, leastEpoch), position, selected);
    movedMs = nowMs;
  }
}
