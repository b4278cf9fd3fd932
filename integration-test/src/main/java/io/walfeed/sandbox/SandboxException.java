package io.walfeed.sandbox;

/** A sandbox could not do what was asked. The message is written for the person who asked. */
public final class SandboxException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  SandboxException(String message) {
    super(message);
  }

  SandboxException(String message, Throwable cause) {
    super(message + ": " + cause, cause);
  }
}
