package io.walfeed.it.support;

import com.google.common.util.concurrent.Futures;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.IotdbInstallation;
import io.walfeed.sandbox.Ports;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;

/**
 * The single-node sandbox of all tests that neither restart nor reconfigure one. It starts at first
 * use and ends with the JVM; its logs stay under {@code target/sandboxes}.
 *
 * <p>{@code -Dwalfeed.sandbox=DIR} uses a sandbox that {@code scripts/sandbox} has started instead,
 * which saves the start while a test is being written.
 */
public final class SharedSandbox {
  /** The setting that has the port on which the default sandbox serves its metrics. */
  public static final String METRICS_PORT = "dn_metric_prometheus_reporter_port";

  private static final Supplier<Sandbox> DEFAULT =
      once(
          () -> {
            String existing = System.getProperty("walfeed.sandbox");
            return existing == null
                ? withMetrics(shared("shared")).start()
                : Sandbox.open(Path.of(existing));
          });
  private static final Supplier<Sandbox> SWITCHED_ON =
      once(() -> shared("stock-topics").stockTopics().start());

  private SharedSandbox() {}

  public static Sandbox get() {
    return DEFAULT.get();
  }

  /** A second one if IoTDB's own topics need a setting, so that other tests run without it. */
  public static Sandbox withStockTopics() {
    boolean needsSetting = Host.IOTDB.stockTopics() == IotdbInstallation.StockTopics.BY_SETTING;
    return needsSetting ? SWITCHED_ON.get() : get();
  }

  /** A start that has failed is not tried again. */
  private static Supplier<Sandbox> once(Callable<Sandbox> start) {
    FutureTask<Sandbox> task = new FutureTask<>(start);
    return () -> {
      task.run();
      return Futures.getUnchecked(task);
    };
  }

  private static Sandbox.Builder withMetrics(Sandbox.Builder builder) {
    int port = Ports.claim(Checkout.root().resolve("integration-test/target/sandboxes"));
    return builder.set("dn_metric_reporter_list", "PROMETHEUS").set(METRICS_PORT, "" + port);
  }

  private static Sandbox.Builder shared(String name) {
    // The timeout is out of reach, so it cannot pass for a hand-over that should come at once.
    return builder(name).heap("3g").set("subscription_consensus_ack_timeout_in_ms", "3600000");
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
