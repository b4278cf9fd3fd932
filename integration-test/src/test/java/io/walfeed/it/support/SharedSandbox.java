package io.walfeed.it.support;

import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The single-node sandbox of all tests that neither restart nor reconfigure one. It starts at first
 * use and ends with the JVM; its logs stay under {@code target/sandboxes}.
 *
 * <p>{@code -Dwalfeed.sandbox=DIR} uses a sandbox that {@code scripts/sandbox} has started instead,
 * which saves the start while a test is being written.
 */
public final class SharedSandbox {
  private static Sandbox sandbox;
  private static RuntimeException failure;

  private SharedSandbox() {}

  public static synchronized Sandbox get() {
    if (failure != null) {
      throw failure;
    }
    if (sandbox == null) {
      String existing = System.getProperty("walfeed.sandbox");
      try {
        sandbox = existing == null ? start() : Sandbox.open(Path.of(existing));
      } catch (RuntimeException e) {
        failure = e;
        throw e;
      }
    }
    return sandbox;
  }

  private static Sandbox start() {
    // The timeout is out of reach, so it cannot pass for a hand-over that should come at once.
    return builder("shared")
        .heap("3g")
        .set("subscription_consensus_ack_timeout_in_ms", "3600000")
        .start();
  }

  /** For a test that needs a sandbox of its own: two data regions a database, logs kept. */
  public static Sandbox.Builder builder(String name) {
    try {
      Path parent = Checkout.root().resolve("integration-test/target/sandboxes");
      return Sandbox.in(Files.createTempDirectory(Files.createDirectories(parent), name + "-"))
          .set("data_region_group_extension_policy", "CUSTOM")
          .set("default_data_region_group_num_per_database", "2")
          .set("schema_region_group_extension_policy", "CUSTOM")
          .set("default_schema_region_group_num_per_database", "1");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
