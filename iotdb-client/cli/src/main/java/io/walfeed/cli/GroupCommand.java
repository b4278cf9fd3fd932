package io.walfeed.cli;

import com.google.gson.JsonObject;
import io.walfeed.cli.output.Json;
import io.walfeed.cli.output.Text;
import io.walfeed.cli.output.TextTable;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.SeekTarget;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import java.io.PrintWriter;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "group",
    description = "Move or delete a consumer group, also one of IoTDB's own consumers.",
    subcommands = {GroupCommand.Reset.class, GroupCommand.Delete.class})
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class GroupCommand {
  /** Which group is meant. */
  static final class Name {
    @Option(names = "--topic", required = true, paramLabel = "TOPIC", description = "Its topic.")
    String topic;

    @Option(names = "--group", required = true, paramLabel = "GROUP", description = "The group.")
    String group;
  }

  @Command(
      name = "reset",
      description = {
        "Move a group back or ahead. Without --execute, only show where it would go.",
        "Members may stay connected: they follow. " + SeekArguments.TIME_HELP
      })
  static final class Reset implements Callable<Integer> {
    @Spec private CommandSpec spec;
    @Mixin private Name name;

    @Option(
        names = "--to",
        required = true,
        paramLabel = "beginning|end|TIME|POSITION",
        description =
            "Where to. A position, as `status` and `tail` print it, moves only its own stream;"
                + " repeat --to for more streams.")
    private List<String> places;

    @Option(
        names = "--region",
        paramLabel = "ID",
        description = "Move only this region's streams, such as one that has failed.")
    private @Nullable Integer region;

    @Option(names = "--execute", description = "Make the move.")
    private boolean execute;

    @Option(names = "--json", description = "Print a JSON object.")
    private boolean json;

    @Mixin private SourceOptions source;

    @Override
    public Integer call() {
      SeekTarget target = target();
      try (WalfeedAdmin admin = WalfeedAdmin.connect(source.source())) {
        if (region != null) {
          target = target.only(streamsOf(admin.describe(name.topic), region));
        }
        print(
            execute
                ? admin.reset(name.topic, name.group, target)
                : admin.previewReset(name.topic, name.group, target));
      }
      return ExitCode.OK;
    }

    private SeekTarget target() {
      if (places.size() == 1 && !places.get(0).matches("w\\d.*")) {
        return SeekArguments.target("--to", places.get(0));
      }
      return SeekTarget.positions(places.stream().map(Position::parse).toList());
    }

    private static List<RegionStream> streamsOf(TopicInfo topic, int region) {
      if (!topic.missingNodes().isEmpty()) {
        throw new CommandFailure(
            ExitCode.UNAVAILABLE,
            "DataNodes %s are down and may hold region %d; start them, or give positions"
                .formatted(topic.missingNodes(), region));
      }
      List<RegionStream> streams =
          topic.streams().stream()
              .map(TopicInfo.Range::stream)
              .filter(stream -> stream.region() == region)
              .toList();
      if (streams.isEmpty()) {
        throw new CommandFailure(
            ExitCode.NOT_FOUND,
            "topic %s has no region %d; `walfeed status` lists them"
                .formatted(topic.name(), region));
      }
      return streams;
    }

    private void print(List<WalfeedAdmin.Move> moves) {
      PrintWriter out = spec.commandLine().getOut();
      if (json) {
        JsonObject result = new JsonObject();
        result.addProperty("executed", execute);
        result.add("moves", Json.array(moves, Reset::toJson));
        out.println(Json.line(result));
        return;
      }
      TextTable table = new TextTable("DATABASE", "REGION", "NODE", "EFFECT", "FROM", "TO");
      for (WalfeedAdmin.Move move : moves) {
        RegionStream stream = move.stream();
        table.add(
            move.database(), stream.region(), stream.node(), effect(move), move.from(), move.to());
      }
      table.print(out, "");
      out.println(execute ? "The group has moved." : "Nothing has moved. Add --execute to do it.");
    }

    private static String effect(WalfeedAdmin.Move move) {
      if (move.from().equals(move.to())) {
        return "stays";
      }
      return move.to().isBefore(move.from()) ? "rewinds" : "skips";
    }

    private static JsonObject toJson(WalfeedAdmin.Move move) {
      JsonObject json = Json.stream(move.stream(), move.database());
      json.addProperty("effect", effect(move));
      json.addProperty("from", move.from().toString());
      json.addProperty("to", move.to().toString());
      return json;
    }
  }

  @Command(
      name = "delete",
      description = {
        "Forget a group's progress in a topic, and free the WAL that it retains.",
        "The group must have no members. If it subscribes again, it starts at the end."
      })
  static final class Delete implements Callable<Integer> {
    @Spec private CommandSpec spec;
    @Mixin private Name name;
    @Mixin private SourceOptions source;

    @Override
    public Integer call() {
      try (WalfeedAdmin admin = WalfeedAdmin.connect(source.source())) {
        admin.deleteGroup(name.topic, name.group);
      }
      String done = "Deleted group %s of topic %s.".formatted(name.group, name.topic);
      spec.commandLine().getOut().println(Text.forTerminal(done));
      return ExitCode.OK;
    }
  }
}
