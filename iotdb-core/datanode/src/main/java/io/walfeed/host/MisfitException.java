package io.walfeed.host;

/** The agent cannot run in this host. The message says why, in one line. */
final class MisfitException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  MisfitException(String reason) {
    super(reason);
  }
}
