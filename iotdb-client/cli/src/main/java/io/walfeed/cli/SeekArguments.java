package io.walfeed.cli;

import io.walfeed.client.SeekTarget;
import io.walfeed.common.Quantity;
import java.time.Clock;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.TemporalAccessor;
import java.util.Locale;
import java.util.OptionalLong;

/** Parses the values of {@code --from} and {@code --to}. */
public final class SeekArguments {
  static final String TIME_HELP =
      "TIME is when a write arrived, not its timestamp: 2026-03-01T08:00:00Z, a local date with or"
          + " without a time, milliseconds since 1970, or an age such as 90s, 15m, 2h or 1d.";

  private SeekArguments() {}

  static SeekTarget target(String option, String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "beginning" -> SeekTarget.beginning();
      case "end" -> SeekTarget.end();
      default -> SeekTarget.time(time(option, text, Clock.systemDefaultZone()));
    };
  }

  public static Instant time(String option, String text, Clock clock) {
    try {
      return Instant.ofEpochMilli(parse(text.strip(), clock).toEpochMilli());
    } catch (DateTimeException | ArithmeticException e) {
      throw new CommandFailure(
          ExitCode.USAGE,
          "%s: '%s' is not beginning, end, or a time such as 2026-03-01T08:00:00Z or 15m"
              .formatted(option, text));
    }
  }

  private static Instant parse(String text, Clock clock) {
    OptionalLong ageMs = Quantity.MILLISECONDS.parseWithSuffix(text.replaceFirst("^-", ""));
    if (ageMs.isPresent()) {
      return clock.instant().minusMillis(ageMs.getAsLong());
    }
    // A shorter number is more likely seconds, or an age without its unit.
    if (text.matches("\\d{12,14}")) {
      return Instant.ofEpochMilli(Long.parseLong(text));
    }
    if (text.matches("\\d{4}-\\d\\d-\\d\\d")) {
      return LocalDate.parse(text).atStartOfDay(clock.getZone()).toInstant();
    }
    TemporalAccessor parsed =
        DateTimeFormatter.ISO_DATE_TIME.parseBest(
            text.replace(' ', 'T'), OffsetDateTime::from, LocalDateTime::from);
    return parsed instanceof LocalDateTime local
        ? local.atZone(clock.getZone()).toInstant()
        : Instant.from(parsed);
  }
}
