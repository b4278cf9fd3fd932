package io.walfeed.replay;

import java.time.Duration;

/**
 * How long a session waits for PostgreSQL.
 *
 * @param notice after this the watchdog asks what the backend does, and again each time it passes
 * @param probe for the answer to that question, and for a pooler to find a connection
 * @param silent for a backend that is not seen working
 * @param busy for one that is. A backend that froze amid a statement looks the same.
 */
record Patience(Duration notice, Duration probe, Duration silent, Duration busy) {
  static Patience usual() {
    return new Patience(
        Duration.ofSeconds(5),
        Duration.ofSeconds(3),
        Duration.ofSeconds(20),
        Duration.ofMinutes(10));
  }
}
