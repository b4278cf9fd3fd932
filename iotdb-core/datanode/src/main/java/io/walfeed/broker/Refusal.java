package io.walfeed.broker;

import io.walfeed.protocol.Failure;

/** A request that will not be served. The message is for the user, with the remedy. */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1L;

  final Failure.Code code;

  Refusal(Failure.Code code, String message) {
    super(message, null, false, false);
    this.code = code;
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }
}
