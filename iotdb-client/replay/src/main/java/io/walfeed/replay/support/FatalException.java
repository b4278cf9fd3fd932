package io.walfeed.replay.support;

/**
 * The replay cannot go on until an operator acts. Callers of the public API get a {@code
 * ReplayException} with the same message and cause.
 */
public final class FatalException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public FatalException(String message) {
    super(message);
  }

  public FatalException(String message, Throwable cause) {
    super(message, cause);
  }
}
