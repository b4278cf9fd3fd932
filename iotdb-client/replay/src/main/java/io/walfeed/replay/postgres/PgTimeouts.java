package io.walfeed.replay.postgres;

import static java.time.Duration.ofSeconds;

import java.time.Duration;

/**
 * How long a session waits for PostgreSQL.
 *
 * @param checkInterval how soon and how often the monitor looks at a backend that owes an answer
 * @param probe for the monitor's own connection, and for a pooler to find a free backend
 * @param silent for a backend that is not seen working
 * @param busy for one that is. A backend that froze in the middle of a statement looks the same.
 */
public record PgTimeouts(Duration checkInterval, Duration probe, Duration silent, Duration busy) {
  public static final PgTimeouts DEFAULTS =
      new PgTimeouts(ofSeconds(5), ofSeconds(3), ofSeconds(20), Duration.ofMinutes(10));
}
