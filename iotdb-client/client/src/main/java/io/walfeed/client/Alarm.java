package io.walfeed.client;

import org.jspecify.annotations.Nullable;

/** A lasting failure. It is reported at once, and again at intervals, so that other data flows. */
final class Alarm {
  static final long REPEAT_MS = 10_000;

  private @Nullable WalfeedException failure;
  private long dueMs = Long.MIN_VALUE;

  void raise(WalfeedException cause) {
    if (failure == null || failure.kind() != cause.kind()) {
      dueMs = Long.MIN_VALUE;
    }
    failure = cause;
  }

  void clear() {
    failure = null;
  }

  boolean isRaised() {
    return failure != null;
  }

  /** Throws a fresh exception, whose stack is that of the caller's poll. */
  void throwIfDue(long nowMs) {
    if (failure != null && nowMs >= dueMs) {
      dueMs = nowMs + REPEAT_MS;
      throw new WalfeedException(failure.kind(), failure.getMessage(), failure);
    }
  }
}
