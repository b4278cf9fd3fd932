package io.walfeed.cli;

import io.walfeed.common.Quantity;
import io.walfeed.replay.Replay;
import io.walfeed.replay.ReplayException;
import io.walfeed.replay.ReplayOptions;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(name = "replay", description = "Keeps PostgreSQL tables current with a topic.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class ReplayCommand implements Callable<Integer> {

  enum Layout {
    WIDE,
    NARROW
  }

  @Spec private CommandSpec spec;
  @Mixin private SourceOptions source;
  @Mixin private CompressionOption compression;
  @Mixin private ReplayIdentityOptions identity;

  @Option(
      names = "--schema",
      paramLabel = "SCHEMA",
      defaultValue = "public",
      description = "Where the tables go. Default: ${DEFAULT-VALUE}.")
  private String schema;

  @Option(
      names = "--layout",
      paramLabel = "LAYOUT",
      defaultValue = "wide",
      description =
          "wide has a column for each measurement, narrow a row for each point. Default:"
              + " ${DEFAULT-VALUE}.")
  private Layout layout;

  @Option(names = "--copy-existing", description = "First backfill what IoTDB already holds.")
  private boolean copyExisting;

  @Option(
      names = "--allow-erase",
      description =
          "Let a backfill erase every row that IoTDB does not return, also past a TTL. With"
              + " --copy-existing, the whole topic is read again.")
  private boolean allowErase;

  @Option(
      names = "--until-caught-up",
      description = "Exit once all that was written before the start is applied.")
  private boolean untilCaughtUp;

  @Option(names = "--latest", description = "Also keep a table of each series' newest value.")
  private boolean latest;

  @Option(
      names = "--rejects",
      description = "Put rows that PostgreSQL cannot hold into _walfeed.rejects, and go on.")
  private boolean rejects;

  @Option(
      names = "--workers",
      paramLabel = "N",
      description = "Concurrent transactions. Default: one a CPU, from 8 to 32.")
  private @Nullable Integer workers;

  @Option(
      names = "--window",
      paramLabel = "N",
      description = "How many full batches may lie beyond the progress. Default: 4 a worker.")
  private @Nullable Integer window;

  @Option(
      names = "--batch-writes",
      paramLabel = "N",
      description = "The most source writes in one commit. Default: 4096.")
  private @Nullable Integer batchWrites;

  @Option(
      names = "--batch-bytes",
      paramLabel = "SIZE",
      description = "The most data in one commit. Default: 16MB.")
  private @Nullable String batchBytes;

  @Option(
      names = "--metrics",
      paramLabel = "[HOST:]PORT",
      description = "Serve Prometheus metrics at /metrics, on loopback unless a host is given.")
  private @Nullable String metrics;

  @Override
  public Integer call() throws InterruptedException {
    ReplayDisplay display = new ReplayDisplay(spec.commandLine().getErr());
    Replay replay;
    InetSocketAddress metricsAddress;
    try {
      replay = new Replay(options().log(display::println));
      metricsAddress = metrics == null ? null : ReplayMetrics.parseAddress(metrics);
    } catch (IllegalArgumentException e) {
      throw new ParameterException(spec.commandLine(), String.valueOf(e.getMessage()));
    }
    boolean caughtUp;
    try (ReplayMetrics served =
            metricsAddress == null
                ? null
                : new ReplayMetrics(metricsAddress, () -> ReplayReport.of(replay));
        StopSignal interruption = new StopSignal(replay::stop);
        display) {
      display.follow(() -> ReplayReport.of(replay));
      caughtUp = replay.run();
    } catch (ReplayException e) {
      ReplayReport report = ReplayReport.of(replay);
      if (report.erasures().deletedRows() + report.erasures().erasedRows() > 0) {
        display.println("Before the failure: " + report.totals());
      }
      throw ReplayIdentityOptions.failure(e);
    }
    String totals = ReplayReport.of(replay).totals();
    spec.commandLine().getOut().println((caughtUp ? "Caught up: " : "Stopped: ") + totals);
    return caughtUp || !untilCaughtUp ? ExitCode.OK : ExitCode.FAILED;
  }

  private ReplayOptions options() {
    ReplayOptions options =
        identity
            .toOptions(compression.applyTo(source.source()))
            .schema(schema)
            .narrow(layout == Layout.NARROW)
            .copyExisting(copyExisting)
            .allowErase(allowErase)
            .untilCaughtUp(untilCaughtUp)
            .latest(latest)
            .rejects(rejects);
    Optional.ofNullable(workers).ifPresent(options::workers);
    Optional.ofNullable(window).ifPresent(options::window);
    Optional.ofNullable(batchWrites).ifPresent(options::batchWrites);
    Optional.ofNullable(batchBytes).map(ReplayCommand::parseSize).ifPresent(options::batchBytes);
    return options;
  }

  private static long parseSize(String text) {
    try {
      return Quantity.BYTES.parse(text);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("--batch-bytes " + e.getMessage(), e);
    }
  }
}
