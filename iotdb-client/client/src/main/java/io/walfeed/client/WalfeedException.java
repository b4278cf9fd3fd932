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
    /** A seek outside what is retained, or a gap after a stored position. */
    OUT_OF_RANGE,
    /** A stream has stopped at lost or damaged data, until its group is moved past that. */
    STREAM_FAILED,
    /** The agent cannot serve until an operator acts, or the source's settings do not fit it. */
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
  private final boolean fenced;

  WalfeedException(Kind kind, String message) {
    this(kind, message, null);
  }

  WalfeedException(Kind kind, String message, @Nullable Throwable cause) {
    this(
        kind,
        message,
        cause,
        cause instanceof WalfeedException login && login.loginRefused,
        cause instanceof WalfeedException fence && fence.fenced);
  }

  private WalfeedException(
      Kind kind, String message, @Nullable Throwable cause, boolean loginRefused, boolean fenced) {
    super(message, cause);
    this.kind = kind;
    this.loginRefused = loginRefused;
    this.fenced = fenced;
  }

  static WalfeedException loginRefused(String message) {
    return new WalfeedException(Kind.DENIED, message, null, true, false);
  }

  static WalfeedException agentTooOld(String address, String purpose) {
    return new WalfeedException(
        Kind.REFUSED,
        "the Walfeed agent at %s is too old to %s; upgrade it".formatted(address, purpose));
  }

  static WalfeedException fenced(String message) {
    return new WalfeedException(Kind.REFUSED, message, null, false, true);
  }

  public Kind kind() {
    return kind;
  }

  /** Whether a DENIED is about the user or the password, as opposed to a privilege or a group. */
  public boolean isLoginRefused() {
    return loginRefused;
  }

  /** Whether a REFUSED means that another consumer or an operator has taken this one's streams. */
  public boolean isFenced() {
    return fenced;
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }
}
