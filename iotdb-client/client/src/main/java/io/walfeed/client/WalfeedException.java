package io.walfeed.client;

import org.jspecify.annotations.Nullable;

/** A request failed, or a stream cannot go on. The message is one line, with any remedy. */
public final class WalfeedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** What went wrong. */
  public enum Kind {
    /** A DataNode or the ConfigNode does not answer. Trying again may help. */
    UNAVAILABLE,
    /** A DataNode runs without the Walfeed agent. */
    NO_AGENT,
    /** A wrong password, a missing privilege, or another user's group. */
    DENIED,
    UNKNOWN_TOPIC,
    UNKNOWN_GROUP,
    /** A seek outside what is retained. */
    OUT_OF_RANGE,
    /** A stream has stopped at lost or damaged data, until its group is moved past that. */
    STREAM_FAILED,
    /** The agent cannot serve until an operator acts. */
    MISCONFIGURED,
    /** The agent refused the request for another reason. */
    REFUSED,
    /** The answer could not be understood. */
    PROTOCOL,
    /** The thread was interrupted while it waited. Its interrupt flag is set. */
    INTERRUPTED
  }

  private final Kind kind;
  private final boolean loginRefused;

  WalfeedException(Kind kind, String message) {
    this(kind, message, null);
  }

  WalfeedException(Kind kind, String message, @Nullable Throwable cause) {
    this(kind, message, cause, cause instanceof WalfeedException wrapped && wrapped.loginRefused);
  }

  private WalfeedException(
      Kind kind, String message, @Nullable Throwable cause, boolean loginRefused) {
    super(message, cause);
    this.kind = kind;
    this.loginRefused = loginRefused;
  }

  static WalfeedException loginRefused(String message) {
    return new WalfeedException(Kind.DENIED, message, null, true);
  }

  public Kind kind() {
    return kind;
  }

  /** Whether a DENIED is about the user or the password, as opposed to a privilege or a group. */
  public boolean isLoginRefused() {
    return loginRefused;
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }
}
