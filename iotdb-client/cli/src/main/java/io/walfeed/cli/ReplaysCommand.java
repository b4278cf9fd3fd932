package io.walfeed.cli;

import com.google.gson.JsonObject;
import io.walfeed.cli.output.Json;
import io.walfeed.cli.output.Text;
import io.walfeed.replay.ReplayAdmin;
import io.walfeed.replay.ReplayStatus;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
    name = "replays",
    description = "Shows and mends the replays that a PostgreSQL database holds.",
    subcommands = {
      ReplaysCommand.Status.class,
      ReplaysCommand.Copy.class,
      ReplaysCommand.Forget.class
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class ReplaysCommand {
  @Command(
      name = "status",
      description = "Shows the state of one replay, or of all. It needs only PostgreSQL.")
  static final class Status implements Callable<Integer> {
    @Spec private CommandSpec spec;
    @Mixin private StoredReplayOptions replay;

    @Option(names = "--json", description = "Print a line of JSON for each replay.")
    private boolean json;

    @Override
    public Integer call() {
      PrintWriter out = spec.commandLine().getOut();
      String name = replay.givenName();
      List<ReplayStatus> all =
          name == null ? replay.admin().replays() : List.of(replay.admin().status(name));
      if (all.isEmpty() && !json) {
        out.println("The target has no replay.");
      }
      for (ReplayStatus status : all) {
        List<String> lines = json ? List.of(Json.line(toJson(status))) : describe(status);
        lines.forEach(line -> out.println(Text.forTerminal(line)));
      }
      return ExitCode.OK;
    }

    private static List<String> describe(ReplayStatus status) {
      List<String> lines = new ArrayList<>();
      String state =
          status.running() ? "running" : status.gaps().isEmpty() ? "stopped" : "stopped at a gap";
      lines.add("Replay " + status.name() + " of topic " + status.topic() + ": " + state);
      BiConsumer<String, Object> add =
          (label, value) -> lines.add(String.format("  %-12s %s", label, value));
      add.accept("options", status.options());
      add.accept(
          "last change",
          status.lastChange() == null ? "none applied" : "arrived at " + status.lastChange());
      status.tables().forEach(table -> add.accept("table", table));
      status
          .gaps()
          .forEach(gap -> add.accept("gap", gap + "; replay with --copy-existing to fill it"));
      status.backfills().forEach(backfill -> add.accept("to copy", backfill));
      if (status.rejects() > 0) {
        add.accept("rejects", status.rejects() + "; see walfeed rejects list");
      }
      if (status.recordedDeletes() > 0) {
        add.accept("deletes", status.recordedDeletes() + " recorded in _walfeed.deletes");
      }
      return lines;
    }

    private static JsonObject toJson(ReplayStatus status) {
      JsonObject json = new JsonObject();
      json.addProperty("name", status.name());
      json.addProperty("topic", status.topic());
      json.addProperty("running", status.running());
      json.addProperty("options", status.options());
      json.addProperty("lastChange", Objects.toString(status.lastChange(), null));
      json.add("tables", Json.strings(status.tables()));
      json.add("gaps", Json.strings(status.gaps()));
      json.add("backfills", Json.strings(status.backfills()));
      json.addProperty("rejects", status.rejects());
      json.addProperty("recordedDeletes", status.recordedDeletes());
      return json;
    }
  }

  @Command(
      name = "copy",
      description = "Copies a range from IoTDB again, whether or not the replay is running.")
  static final class Copy implements Callable<Integer> {
    @Spec private CommandSpec spec;
    @Mixin private SourceOptions source;
    @Mixin private StoredReplayOptions replay;
    @Mixin private TimestampOptions times;

    @Option(
        names = "--devices",
        paramLabel = "PATH",
        description =
            "Only the devices at or below this path, or of this DATABASE or DATABASE.TABLE.")
    private @Nullable String devices;

    @Option(
        names = "--allow-erase",
        description =
            "Also erase the range's rows that IoTDB does not return, unless a TTL may be why.")
    private boolean allowErase;

    @Override
    public Integer call() throws InterruptedException {
      ReplayAdmin.Range range = times.range(devices);
      replay.admin().copy(source.source(), replay.name(), range, allowErase);
      spec.commandLine().getOut().println("Copied the range. `walfeed verify` compares it.");
      return ExitCode.OK;
    }
  }

  @Command(
      name = "forget",
      description =
          "Deletes a stopped replay's state and its group, so that it is retired or can start afresh.")
  static final class Forget implements Callable<Integer> {
    @Spec private CommandSpec spec;
    @Mixin private SourceOptions source;
    @Mixin private StoredReplayOptions replay;

    @Option(
        names = "--drop-tables",
        description = "Also drop its tables, and delete its rejects and recorded deletes.")
    private boolean dropTables;

    @Option(
        names = "--keep-group",
        description = "Leave its group, and the WAL that this holds. IoTDB is not asked.")
    private boolean keepGroup;

    @Override
    public Integer call() {
      String name = replay.givenName();
      if (name == null) {
        throw new ParameterException(spec.commandLine(), "give the name of the replay to forget");
      }
      List<String> tables =
          replay.admin().forget(keepGroup ? null : source.source(), name, dropTables);
      String fate =
          tables.isEmpty()
              ? ""
              : (dropTables ? ". Dropped " : ". Kept ") + String.join(", ", tables);
      spec.commandLine().getOut().println(Text.forTerminal("Forgot replay " + name + fate));
      return ExitCode.OK;
    }
  }
}
