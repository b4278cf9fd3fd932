package io.walfeed.cli;

import io.walfeed.replay.ReplayAdmin;
import java.time.Clock;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A range of the rows' own timestamps. */
final class TimestampOptions {
  @Option(
      names = "--from",
      paramLabel = "TIME",
      description =
          "The first timestamp: 2026-03-01T08:00:00Z, a local date with or without a time, milliseconds"
              + " since 1970, or an age such as 15m or 7d.")
  private @Nullable String from;

  @Option(
      names = "--until",
      paramLabel = "TIME",
      description = "The end of the timestamps, which is not included.")
  private @Nullable String until;

  ReplayAdmin.Range range(@Nullable String devices) {
    return new ReplayAdmin.Range(devices, parse("--from", from), parse("--until", until));
  }

  private static @Nullable Instant parse(String option, @Nullable String text) {
    try {
      return text == null ? null : SeekArguments.time(option, text, Clock.systemDefaultZone());
    } catch (CommandFailure e) {
      String message = "%s: '%s' is not a time such as 2026-03-01T08:00:00Z or 15m";
      throw new CommandFailure(ExitCode.USAGE, message.formatted(option, text), e);
    }
  }
}
