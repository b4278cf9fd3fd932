package io.walfeed.it.replay;

import io.walfeed.postgres.PostgresCluster;
import java.io.IOException;
import java.io.UncheckedIOException;

/**
 * The cluster of all tests that do not restart one. It starts at first use, and ends with the JVM.
 */
public final class SharedPostgres {
  private static PostgresCluster cluster;

  private SharedPostgres() {}

  public static synchronized PostgresCluster get() {
    if (cluster == null) {
      try {
        cluster =
            PostgresCluster.start("fsync = off", "timezone = UTC", "deadlock_timeout = 100ms");
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return cluster;
  }
}
