package io.walfeed.replay.support;

import org.jspecify.annotations.Nullable;

/** A temporary failure. The replay makes a new attempt from its stored state, as after a crash. */
public final class RetryableException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public RetryableException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
