package io.walfeed.cli.check;

/** One line of {@code doctor}'s report. */
public record Finding(Level level, String subject, String message) {
  /** Only FAILED changes the exit code. */
  public enum Level {
    OK,
    WARNING,
    FAILED
  }
}
