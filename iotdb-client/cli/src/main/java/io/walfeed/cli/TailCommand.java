package io.walfeed.cli;

import io.walfeed.client.Change;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.SeekTarget;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedConsumer;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "tail",
    description = {"Print a topic's changes as they come.", Places.TIME_HELP})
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
      paramLabel = "beginning|end|TIME",
      description =
          "Where to start; with --group, this moves the group. Default: where the group stands, or"
              + " else the end. Only what some group has kept is there to read.")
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

  @Mixin private SourceOptions source;

  @Override
  public Integer call() {
    SeekTarget start = from == null ? null : Places.target("--from", from);
    WalfeedConsumer.Builder builder = WalfeedConsumer.builder(source.source()).name("tail");
    if (group != null) {
      builder.group(group);
    }
    try (WalfeedConsumer consumer = builder.build();
        Interruption stop = new Interruption(consumer::wakeup)) {
      consumer.subscribe(topic);
      if (start != null) {
        consumer.seek(start);
      }
      follow(consumer, stop);
    }
    return Exit.OK;
  }

  private void follow(WalfeedConsumer consumer, Interruption stop) {
    TopicInfo info = consumer.describe();
    if (untilCaughtUp && !info.missingNodes().isEmpty()) {
      throw new CommandFailure(
          Exit.UNAVAILABLE,
          "cannot catch up while DataNodes %s are down; start them, or leave out --until-caught-up"
              .formatted(info.missingNodes()));
    }
    Map<RegionStream, Position> ends = new HashMap<>();
    info.streams().forEach(range -> ends.put(range.stream(), range.end()));
    PrintWriter out = spec.commandLine().getOut();
    ChangePrinter printer =
        switch (format) {
          case TABLE -> new TablePrinter(out, info.timePrecision());
          case JSONL -> new JsonPrinter(out);
          case CSV -> new CsvPrinter(out);
        };
    printer.begin();
    out.flush();
    while (!stop.isRequested() && !(untilCaughtUp && ends.isEmpty())) {
      List<Change> changes = consumer.poll(POLL);
      changes.forEach(printer::print);
      // A failed write throws here, so that nothing unprinted is committed.
      out.flush();
      if (!changes.isEmpty()) {
        consumer.commit();
      }
      if (untilCaughtUp) {
        consumer.positions().values().forEach(position -> reach(ends, position));
        if (changes.isEmpty() && !ends.isEmpty()) {
          // A stream may be another member's, or be gone.
          TopicInfo now = consumer.describe();
          ends.keySet().removeIf(now::isGone);
          now.streams().forEach(range -> reach(ends, range.committed()));
        }
      }
    }
  }

  private static void reach(Map<RegionStream, Position> ends, @Nullable Position position) {
    if (position != null) {
      ends.computeIfPresent(position.stream(), (id, end) -> position.isBefore(end) ? end : null);
    }
  }
}
