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
import io.walfeed.client.WalfeedException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "group",
    description = "Move or delete a consumer group, or evict one of its members.",
    subcommands = {GroupCommand.Reset.class, GroupCommand.Delete.class, GroupCommand.Evict.class})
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
        "Move a group back or ahead. Without --execute, only show where it would go, and how much time and WAL that skips or repeats.",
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
        if (execute) {
          print(admin.reset(name.topic, name.group, target), Map.of());
        } else {
          preview(admin, target);
        }
      }
      return ExitCode.OK;
    }

    private void preview(WalfeedAdmin admin, SeekTarget target) {
      List<WalfeedAdmin.MoveSize> sizes;
      try {
        sizes = admin.measureReset(name.topic, name.group, target);
      } catch (WalfeedException e) {
        if (e.kind() != WalfeedException.Kind.REFUSED) {
          throw e;
        }
        // An older agent still says where the group would go.
        print(admin.previewReset(name.topic, name.group, target), Map.of());
        return;
      }
      print(
          sizes.stream().map(WalfeedAdmin.MoveSize::move).toList(),
          sizes.stream().collect(Collectors.toMap(WalfeedAdmin.MoveSize::move, size -> size)));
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

    private void print(
        List<WalfeedAdmin.Move> moves, Map<WalfeedAdmin.Move, WalfeedAdmin.MoveSize> sizes) {
      PrintWriter out = spec.commandLine().getOut();
      if (json) {
        JsonObject result = new JsonObject();
        result.addProperty("executed", execute);
        result.add("moves", Json.array(moves, move -> toJson(move, sizes.get(move))));
        out.println(Json.line(result));
        return;
      }
      TextTable table = new TextTable("DATABASE", "REGION", "NODE", "EFFECT", "FROM", "TO");
      for (WalfeedAdmin.Move move : moves) {
        RegionStream stream = move.stream();
        table.add(
            move.database(),
            stream.region(),
            stream.node(),
            effect(move) + amount(sizes.get(move)),
            move.from(),
            move.to());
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

    private static String amount(WalfeedAdmin.@Nullable MoveSize size) {
      if (size == null || size.move().from().equals(size.move().to())) {
        return "";
      }
      Duration time = size.time();
      return " " + (time == null ? "" : Text.duration(time) + ", ") + Text.bytes(size.walBytes());
    }

    private static JsonObject toJson(WalfeedAdmin.Move move, WalfeedAdmin.@Nullable MoveSize size) {
      JsonObject json = Json.stream(move.stream(), move.database());
      json.addProperty("effect", effect(move));
      json.addProperty("from", move.from().toString());
      json.addProperty("to", move.to().toString());
      if (size != null) {
        Duration time = size.time();
        json.addProperty("walBytes", size.walBytes());
        json.addProperty("seconds", time == null ? null : time.toMillis() / 1000.0);
      }
      return json;
    }
  }

  @Command(
      name = "evict",
      description = {
        "Put a member of Walfeed's client out of its group, as when its program hangs.",
        "Its streams go to the other members, from what was committed, and its polls fail."
      })
  static final class Evict implements Callable<Integer> {
    @Spec private CommandSpec spec;
    @Mixin private Name name;

    @Option(
        names = "--member",
        required = true,
        paramLabel = "ID",
        description = "As `status` shows it.")
    private String member;

    @Mixin private SourceOptions source;

    @Override
    public Integer call() {
      Set<Integer> untold;
      try (WalfeedAdmin admin = WalfeedAdmin.connect(source.source())) {
        untold = admin.evict(name.topic, name.group, member);
      }
      String done =
          "Evicted %s from group %s of topic %s.".formatted(member, name.group, name.topic);
      spec.commandLine().getOut().println(Text.forTerminal(done));
      if (!untold.isEmpty()) {
        WalfeedCommand.report(
            spec.commandLine().getErr(),
            "warning: DataNodes " + untold + " are down, and were not told");
      }
      return ExitCode.OK;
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
