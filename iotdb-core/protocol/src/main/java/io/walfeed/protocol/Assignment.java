package io.walfeed.protocol;

/**
 * How a member that claims its streams comes by them. It is sent a stream's changes only in the
 * epoch of its {@link Requests.Claim}. All members of a group must agree on this.
 */
public enum Assignment {
  /** The DataNode deals the streams out, and sends their cursors so that they can be claimed. */
  DEALT,
  /** The member chooses its streams. */
  MANUAL
}
