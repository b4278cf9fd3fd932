package io.walfeed.replay;

/** Why a replay or a verification cannot go on. The message names the cause and the remedy. */
public final class ReplayException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  ReplayException(String message) {
    super(message);
  }

  /** The cause is a {@code WalfeedException} or an {@code SQLException} if a server gave one. */
  ReplayException(String message, Throwable cause) {
    super(message, cause);
  }
}
