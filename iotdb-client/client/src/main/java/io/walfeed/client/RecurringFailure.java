package io.walfeed.client;

import org.jspecify.annotations.Nullable;

/**
 * A failure of one stream or DataNode that lasts. A poll throws it at once and then at intervals,
 * so that the polls in between return the other streams.
 */
final class RecurringFailure {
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
