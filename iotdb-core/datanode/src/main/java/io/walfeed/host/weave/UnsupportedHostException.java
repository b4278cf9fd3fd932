package io.walfeed.host.weave;

/** The agent cannot run in this release of IoTDB. The message says why, in one line. */
public final class UnsupportedHostException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  UnsupportedHostException(String reason) {
    super(reason);
  }
}
