package io.walfeed.replay.support;

import org.jspecify.annotations.Nullable;

/**
 * The replay cannot go on until an operator acts. Callers of the public API get a {@code
 * ReplayException} with the same message and cause.
 */
public final class FatalException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private boolean ownedElsewhere;

  /** Another process runs the replay. A standby waits for it to end. */
  public static FatalException ownedElsewhere(String message) {
    FatalException refusal = new FatalException(message);
    refusal.ownedElsewhere = true;
    return refusal;
  }

  public static boolean isOwnedElsewhere(Exception e) {
    return e instanceof FatalException fatal && fatal.ownedElsewhere;
  }

  public FatalException(String message) {
    super(message);
  }

  public FatalException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
