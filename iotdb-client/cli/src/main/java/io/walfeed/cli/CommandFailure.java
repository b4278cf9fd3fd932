package io.walfeed.cli;

import org.jspecify.annotations.Nullable;

/** Ends a command with one line on standard error, which should name the cause and the remedy. */
public final class CommandFailure extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final int exitCode;

  /** The code is one of {@link ExitCode}'s. */
  CommandFailure(int exitCode, String message) {
    this(exitCode, message, null);
  }

  CommandFailure(int exitCode, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.exitCode = exitCode;
  }

  int exitCode() {
    return exitCode;
  }
}
