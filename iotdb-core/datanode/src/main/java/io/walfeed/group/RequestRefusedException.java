package io.walfeed.group;

import io.walfeed.protocol.Failure;

/** A request that will not be served. The message is for the user, and includes the remedy. */
public final class RequestRefusedException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final Failure.Code code;

  public RequestRefusedException(Failure.Code code, String message) {
    super(message, null, false, false);
    this.code = code;
  }

  public static RequestRefusedException badRequest(String message) {
    return new RequestRefusedException(Failure.Code.BAD_REQUEST, message);
  }

  public Failure.Code code() {
    return code;
  }
}
