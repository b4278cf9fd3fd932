package io.walfeed.queue;

import io.walfeed.protocol.LogPosition;

/** How far a group has got in one stream. Only a seek moves it back. */
public final class CommitState {
  /**
   * What is stored of it.
   *
   * @param epoch counts seeks
   */
  public record Progress(long epoch, LogPosition position) {}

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

  synchronized void advance(LogPosition position, long nowMs) {
    if (progress.position.isBefore(position)) {
      progress = new Progress(progress.epoch, position);
      movedMs = nowMs;
    }
  }

  synchronized void seek(LogPosition position, long nowMs) {
    progress = new Progress(progress.epoch + 1, position);
    movedMs = nowMs;
  }
}
