package io.walfeed.cli;

import io.walfeed.client.SeekTarget;
import java.time.Clock;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.TemporalAccessor;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the places that {@code --from} and {@code --to} take. */
final class Places {
  static final String TIME_HELP =
      "TIME is when a write arrived, not its timestamp: 2026-03-01T08:00:00Z, a local date with or"
          + " without a time, milliseconds since 1970, or an age such as 90s, 15m, 2h or 1d.";

  private static final Pattern AGE = Pattern.compile("-?(\\d{1,9})([smhd])");

  private Places() {}

  static SeekTarget target(String option, String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "beginning" -> SeekTarget.beginning();
      case "end" -> SeekTarget.end();
      default -> SeekTarget.time(time(option, text, Clock.systemDefaultZone()));
    };
  }

  static Instant time(String option, String text, Clock clock) {
    try {
      return Instant.ofEpochMilli(parse(text.strip(), clock).toEpochMilli());
    } catch (DateTimeException | ArithmeticException e) {
      throw new CommandFailure(
          Exit.USAGE,
          "%s: '%s' is not beginning, end, or a time such as 2026-03-01T08:00:00Z or 15m"
              .formatted(option, text));
    }
  }

  private static Instant parse(String text, Clock clock) {
    Matcher age = AGE.matcher(text);
    if (age.matches()) {
      String unit = age.group(2);
      Duration ago = Duration.parse((unit.equals("d") ? "P" : "PT") + age.group(1) + unit);
      return clock.instant().minus(ago);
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
