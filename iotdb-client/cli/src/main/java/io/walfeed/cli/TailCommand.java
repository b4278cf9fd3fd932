package io.walfeed.cli;

import io.walfeed.cli.check.UnmatchedTopics;
import io.walfeed.cli.output.ChangePrinter;
import io.walfeed.cli.output.CsvPrinter;
import io.walfeed.cli.output.JsonPrinter;
import io.walfeed.cli.output.TablePrinter;
import io.walfeed.client.Change;
import io.walfeed.client.IotdbRelease;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.SeekTarget;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
    name = "tail",
    description = {"Print a topic's changes as they come.", SeekArguments.TIME_HELP})
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class TailCommand implements Callable<Integer> {
  private static final Duration POLL = Duration.ofMillis(500);

  enum Format {
    TABLE,
    JSONL,
    CSV
  }

  @Spec private CommandSpec spec;

  @Option(names = "--topic", required = true, paramLabel = "TOPIC", description = "What to read.")
  private String topic;

  @Option(
      names = "--from",
      paramLabel = "history|beginning|end|TIME",
      description =
          "Where to start; with --group, this moves the group. Default: where the group stands, or"
              + " else the end. Only what some group has kept is there to read. `history` prints all"
              + " that IoTDB holds first, unless the group has done so, and moves no group.")
  private @Nullable String from;

  @Option(
      names = "--group",
      paramLabel = "GROUP",
      description =
          "Read as a member of this group, and commit what is printed. Without it, nothing is left"
              + " behind.")
  private @Nullable String group;

  @Option(
      names = "--format",
      paramLabel = "table|jsonl|csv",
      defaultValue = "table",
      description = "Default: ${DEFAULT-VALUE}.")
  private Format format;

  @Option(
      names = "--until-caught-up",
      description = "Exit once all that was written before the start is printed.")
  private boolean untilCaughtUp;

  @Option(
      names = "--exec",
      paramLabel = "COMMAND",
      description =
          "Run this shell command for each batch, with the batch on its standard input, and commit"
              + " only if it exits with 0. Otherwise stop. It needs --group.")
  private @Nullable String exec;

  @Option(
      names = "--answer-notices",
      description = "After each notice, such as of a loaded TsFile, print the rows of its range.")
  private boolean answerNotices;

  @Mixin private SourceOptions source;
  @Mixin private CompressionOption compression;

  @Override
  public Integer call() {
    if (exec != null && (group == null || exec.isBlank())) {
      throw new ParameterException(
          spec.commandLine(),
          exec.isBlank()
              ? "--exec is empty"
              : "--exec needs --group, which keeps what the command has not taken");
    }
    SeekTarget start = from == null || fromHistory() ? null : SeekArguments.target("--from", from);
    WalfeedConsumer.Builder builder =
        WalfeedConsumer.builder(compression.applyTo(source.source())).name("tail");
    if (group != null) {
      builder.group(group);
    }
    if (fromHistory()) {
      builder.fromHistory();
    }
    if (answerNotices) {
      builder.answerNotices();
    }
    try (WalfeedConsumer consumer = builder.build();
        StopSignal stop = new StopSignal(consumer::wakeup)) {
      consumer.subscribe(topic);
      if (start != null) {
        consumer.seek(start);
      }
      String loss = start == null && group != null ? earlierLoss(group) : null;
      if (loss != null && !untilCaughtUp) {
        warn(loss);
      }
      follow(consumer, stop);
      if (loss != null) {
        throw new CommandFailure(ExitCode.DATA_LOST, loss);
      }
    }
    return ExitCode.OK;
  }

  private boolean fromHistory() {
    return "history".equalsIgnoreCase(from);
  }

  /** A consumer reports only the removals that it sees happen. */
  private @Nullable String earlierLoss(String name) {
    Set<Integer> undrained = new TreeSet<>();
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source.source())) {
      admin.history(topic, name).removedNodes().entrySet().stream()
          .filter(removed -> !removed.getValue())
          .forEach(removed -> undrained.add(removed.getKey()));
    }
    if (undrained.isEmpty()) {
      return null;
    }
    return ("DataNodes %s left the cluster before group %s had committed all their changes, and"
            + " those are lost; delete the group, and read the topic's data from IoTDB again")
        .formatted(undrained, name);
  }

  private boolean attributesAreLogged() {
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source.source())) {
      return admin.releases().values().stream().allMatch(IotdbRelease::logsAttributes);
    }
  }

  private void warn(String message) {
    WalfeedCommand.report(spec.commandLine().getErr(), "warning: " + message);
  }

  private void follow(WalfeedConsumer consumer, StopSignal stop) {
    TopicInfo info = consumer.describe();
    TailEnds target = untilCaughtUp ? new TailEnds(info) : null;
    for (UnmatchedTopics.Unmatched unmatched : UnmatchedTopics.of(source.source(), info)) {
      if (!unmatched.awaitsFirstWrite()) {
        warn(unmatched.message());
      }
    }
    if (info.tableModel() && !attributesAreLogged()) {
      warn("ATTRIBUTE columns are not shown, because this IoTDB does not write them to its WAL");
    }
    Function<PrintWriter, ChangePrinter> printer =
        out ->
            switch (format) {
              case TABLE -> new TablePrinter(out, info.timePrecision());
              case JSONL -> new JsonPrinter(out);
              case CSV -> new CsvPrinter(out);
            };
    BatchSink sink =
        exec == null
            ? BatchSink.printingTo(spec.commandLine().getOut(), printer)
            : new ExecSink(exec, printer);
    HistoryReport report =
        new HistoryReport(
            line -> WalfeedCommand.report(spec.commandLine().getErr(), line), nowMs());
    // Even with nothing to read it polls once, since a poll is what reports an expiry.
    Duration timeout = Duration.ZERO;
    while (!stop.isRequested()) {
      boolean inHistory = fromHistory() && !consumer.historyProgress().finished();
      List<Change> changes = consumer.poll(timeout);
      if (!changes.isEmpty()) {
        sink.accept(changes);
        consumer.commit();
      }
      if (inHistory) {
        report.update(consumer.historyProgress(), nowMs());
      }
      if (target != null
          && !inHistory
          && hasReached(target, consumer, changes.isEmpty() && !timeout.isZero())) {
        return;
      }
      timeout = POLL;
    }
    if (target != null) {
      throw new CommandFailure(ExitCode.FAILED, "stopped before it had caught up");
    }
  }

  private static boolean hasReached(TailEnds target, WalfeedConsumer consumer, boolean idle) {
    Map<RegionStream, Position> positions = consumer.positions();
    target.printed(positions);
    if (idle && target.hasEndsLeft()) {
      target.described(consumer.describe(), positions.keySet());
    }
    return target.isReached(consumer.missingNodes(), nowMs());
  }

  private static long nowMs() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }
}
