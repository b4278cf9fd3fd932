package io.walfeed.cluster;

import org.jspecify.annotations.Nullable;

/**
 * The requests that agents make of each other, on the client port. They are framed like those of a
 * {@link RequestType}, but need {@link #LOGIN} in place of a user's login.
 */
public enum PeerRequest {
  /** {@link PeerCalls.Credentials}: names the caller, whom the other side then calls back. */
  LOGIN(22_900),
  /**
   * {@link PeerCalls.Credentials}: that call back. It is refused unless the token is the one sent.
   */
  VOUCH(22_901),
  /** Asks how far the groups have got in the regions that both have. */
  REPORT(22_902),
  /** Polls on behalf of one of IoTDB's consumers. */
  RELAY_POLL(22_903),
  /** Commits for such a consumer. */
  RELAY_COMMIT(22_904),
  /** Says that such a consumer has disconnected. */
  RELAY_LEAVE(22_905),
  /** Says that a group, which had nothing at the last relayed poll, may have something now. */
  RELAY_NEWS(22_906);

  private static final PeerRequest[] ALL = values();

  private final short code;

  PeerRequest(int code) {
    this.code = (short) code;
  }

  public short code() {
    return code;
  }

  public static @Nullable PeerRequest of(short code) {
    int index = code - LOGIN.code;
    return index >= 0 && index < ALL.length ? ALL[index] : null;
  }
}
