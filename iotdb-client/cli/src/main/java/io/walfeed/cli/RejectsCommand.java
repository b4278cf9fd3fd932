package io.walfeed.cli;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.cli.output.Json;
import io.walfeed.cli.output.TextTable;
import io.walfeed.replay.ReplayAdmin;
import java.io.PrintWriter;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "rejects",
    description = "Lists, retries and discards the rows that a replay has set aside.",
    subcommands = {
      RejectsCommand.ListRows.class,
      RejectsCommand.Retry.class,
      RejectsCommand.Discard.class
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class RejectsCommand {
  @Command(
      name = "list",
      description = "Lists the rejected rows, newest first. It needs only PostgreSQL.")
  static final class ListRows implements Callable<Integer> {
    @Spec private CommandSpec spec;
    @Mixin private StoredReplayOptions replay;

    @Option(
        names = "--limit",
        paramLabel = "N",
        defaultValue = "100",
        description = "The most rows to list. Default: ${DEFAULT-VALUE}.")
    private int limit;

    @Option(names = "--json", description = "Print a line of JSON for each row, with its values.")
    private boolean json;

    @Override
    public Integer call() {
      if (limit < 1) {
        throw new ParameterException(spec.commandLine(), "--limit must be at least 1");
      }
      PrintWriter out = spec.commandLine().getOut();
      String name = replay.name();
      List<ReplayAdmin.Reject> rejects = replay.admin().rejects(name, limit);
      if (json) {
        rejects.forEach(reject -> out.println(Json.line(toJson(reject))));
      } else if (rejects.isEmpty()) {
        out.println("No row is rejected.");
      } else {
        TextTable table = new TextTable("ID", "REJECTED", "SOURCE", "DEVICE", "TIME", "CAUSE");
        for (ReplayAdmin.Reject r : rejects) {
          table.add(
              r.id(),
              r.rejectedAt().truncatedTo(ChronoUnit.SECONDS),
              r.table(),
              r.device(),
              r.time(),
              r.cause());
        }
        table.print(out, "");
        long all = rejects.size() < limit ? 0 : replay.admin().status(name).rejects();
        if (all > limit) {
          out.println("These are the newest of " + all + "; --limit shows more.");
        }
      }
      return ExitCode.OK;
    }

    private static JsonObject toJson(ReplayAdmin.Reject reject) {
      JsonObject json = new JsonObject();
      json.addProperty("id", reject.id());
      json.addProperty("rejectedAt", reject.rejectedAt().toString());
      json.addProperty("source", reject.table());
      json.addProperty("cause", reject.cause());
      JsonParser.parseString(reject.json()).getAsJsonObject().asMap().forEach(json::add);
      json.add("time", Json.integer(reject.time()));
      return json;
    }
  }

  @Command(
      name = "retry",
      description =
          "Reads the rejected rows from IoTDB again, and applies them. It exits with 1 if any remain.")
  static final class Retry implements Callable<Integer> {
    @Spec private CommandSpec spec;
    @Mixin private SourceOptions source;
    @Mixin private StoredReplayOptions replay;

    @Override
    public Integer call() throws InterruptedException {
      ReplayAdmin admin = replay.admin();
      String name = replay.name();
      long before = admin.status(name).rejects();
      if (before > 0) {
        admin.retryRejects(source.source(), name);
      }
      long after = admin.status(name).rejects();
      if (after > 0) {
        String message =
            "%d of %d rejects remain: PostgreSQL refuses them again, or IoTDB no longer has them."
                + " See `walfeed rejects list`";
        throw new CommandFailure(
            ExitCode.FAILED, message.formatted(after, Math.max(before, after)));
      }
      spec.commandLine()
          .getOut()
          .println("No row is rejected" + (before == 0 ? "." : " any more, of " + before + "."));
      return ExitCode.OK;
    }
  }

  @Command(
      name = "discard",
      description = "Deletes the records of rejected rows. It needs only PostgreSQL.")
  static final class Discard implements Callable<Integer> {
    @Spec private CommandSpec spec;
    @Mixin private StoredReplayOptions replay;

    @Parameters(paramLabel = "ID", description = "The rejects, as `rejects list` numbers them.")
    private List<Long> ids = new ArrayList<>();

    @Option(names = "--all", description = "Every reject of the replay.")
    private boolean all;

    @Override
    public Integer call() {
      if (all != ids.isEmpty()) {
        throw new ParameterException(spec.commandLine(), "give either ids or --all");
      }
      ReplayAdmin admin = replay.admin();
      long discarded =
          all ? admin.discardAllRejects(replay.name()) : admin.discardRejects(replay.name(), ids);
      int named = Set.copyOf(ids).size();
      if (discarded < named) {
        throw new CommandFailure(
            ExitCode.NOT_FOUND,
            "discarded "
                + discarded
                + " of "
                + named
                + ": the replay has no rejects with the other ids");
      }
      spec.commandLine().getOut().println("Discarded " + discarded + ".");
      return ExitCode.OK;
    }
  }
}
