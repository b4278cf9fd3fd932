package io.walfeed.cli;

import io.walfeed.cli.output.Text;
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

  @Spec private CommandSpec spec;
  @Mixin private SourceOptions source;
  @Mixin private CompressionOption compression;
  @Mixin private ReplayIdentityOptions identity;

  @Mixin private TableDesignOptions design;

  @Option(
      names = "--plan",
      description = "Print the DDL for what IoTDB holds now, and change nothing.")
  private boolean plan;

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

  @Option(
      names = "--no-standby",
      description =
          "Fail if another process runs the replay, as --until-caught-up does, and do not wait to take over.")
  private boolean noStandby;

  @Option(
      names = "--rejects",
      description =
          "Record a row that PostgreSQL cannot hold, apply its values that fit, and go on.")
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
      description =
          "The most source writes in one commit. Default: 32768 / workers, at least 4096.")
  private @Nullable Integer batchWrites;

  @Option(
      names = "--batch-bytes",
      paramLabel = "SIZE",
      description = "The most data in one commit. Default: 16MB.")
  private @Nullable String batchBytes;

  @Option(
      names = "--metrics",
      paramLabel = "[HOST:]PORT",
      description = "Serve /metrics, /health and /ready, on loopback unless a host is given.")
  private @Nullable String metrics;

  @Override
  public Integer call() throws InterruptedException {
    StatusLine status = StatusLine.of(spec);
    ReplayDisplay display = new ReplayDisplay(status, identity.name());
    Replay replay;
    InetSocketAddress metricsAddress;
    try {
      replay = new Replay(options().log(status::log));
      metricsAddress = metrics == null ? null : ReplayMetrics.parseAddress(metrics);
    } catch (IllegalArgumentException e) {
      throw new ParameterException(spec.commandLine(), String.valueOf(e.getMessage()));
    }
    if (plan) {
      replay.plan().forEach(line -> spec.commandLine().getOut().println(Text.forTerminal(line)));
      return ExitCode.OK;
    }
    boolean caughtUp;
    try (ReplayMetrics served =
            metricsAddress == null
                ? null
                : new ReplayMetrics(
                    metricsAddress, identity.name(), () -> ReplayReport.of(replay));
        StopSignal interruption = new StopSignal(replay::stop);
        status) {
      status.every(nanos -> display.tick(ReplayReport.of(replay), nanos));
      caughtUp = replay.run();
    } catch (ReplayException e) {
      ReplayReport report = ReplayReport.of(replay);
      if (report.erasures().deletedRows() + report.erasures().erasedRows() > 0) {
        status.log("Before the failure: " + report.totals());
      }
      display.warnOfRejects(report);
      throw e;
    }
    String totals = ReplayReport.of(replay).totals();
    spec.commandLine().getOut().println((caughtUp ? "Caught up: " : "Stopped: ") + totals);
    spec.commandLine().getOut().flush();
    display.warnOfRejects(ReplayReport.of(replay));
    return caughtUp || !untilCaughtUp ? ExitCode.OK : ExitCode.FAILED;
  }

  private ReplayOptions options() {
    ReplayOptions options =
        identity
            .toOptions(compression.applyTo(source.source()))
            .copyExisting(copyExisting)
            .allowErase(allowErase)
            .untilCaughtUp(untilCaughtUp)
            .standby(!noStandby && !untilCaughtUp)
            .rejects(rejects);
    design.applyTo(options);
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
