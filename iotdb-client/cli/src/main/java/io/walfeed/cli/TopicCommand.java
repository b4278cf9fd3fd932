package io.walfeed.cli;

import static java.util.stream.Collectors.joining;

import com.google.gson.JsonArray;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import io.walfeed.cli.output.Json;
import io.walfeed.cli.output.Text;
import io.walfeed.cli.output.TextTable;
import io.walfeed.client.GroupStatus;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "topic",
    description = "List, describe, create, alter or drop incremental topics.",
    subcommands = {
      TopicCommand.ListAll.class,
      TopicCommand.Describe.class,
      TopicCommand.Create.class,
      TopicCommand.Alter.class,
      TopicCommand.Drop.class
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class TopicCommand {
  private static final String SET_HELP =
      "An attribute, such as path=root.plant.** or retention.ms=1d. Repeat it for more.";

  /** What every subcommand does: connect, act, and print. */
  abstract static class Action implements Callable<Integer> {
    @Spec private CommandSpec spec;
    @Mixin private SourceOptions source;

    abstract void run(WalfeedAdmin admin, PrintWriter out);

    @Override
    public Integer call() {
      try (WalfeedAdmin admin = WalfeedAdmin.connect(source.source())) {
        run(admin, spec.commandLine().getOut());
      }
      return ExitCode.OK;
    }
  }

  /** Which topic is meant. */
  static final class Name {
    @Option(names = "--topic", required = true, paramLabel = "TOPIC", description = "The topic.")
    String topic;
  }

  private static Map<String, String> parse(List<String> assignments) {
    Map<String, String> attributes = new LinkedHashMap<>();
    for (String assignment : assignments) {
      int equals = assignment.indexOf('=');
      if (equals <= 0) {
        throw new CommandFailure(ExitCode.USAGE, "--set: '" + assignment + "' is not KEY=VALUE");
      }
      String key = assignment.substring(0, equals).strip().toLowerCase(Locale.ROOT);
      if (attributes.put(key, assignment.substring(equals + 1)) != null) {
        throw new CommandFailure(ExitCode.USAGE, "--set: '" + key + "' is given twice");
      }
    }
    return attributes;
  }

  /** Without the ones that every topic has. */
  private static Map<String, String> attributesOf(TopicInfo topic) {
    Map<String, String> attributes = new TreeMap<>(topic.attributes());
    attributes.keySet().removeIf(key -> key.equals("mode") || key.startsWith("__system."));
    return attributes;
  }

  private static String modelOf(TopicInfo topic) {
    return topic.tableModel() ? "table" : "tree";
  }

  private static JsonObject toJson(TopicInfo topic) {
    JsonObject json = new JsonObject();
    json.addProperty("topic", topic.name());
    json.addProperty("model", modelOf(topic));
    json.addProperty("created", topic.created().toString());
    JsonObject attributes = new JsonObject();
    attributesOf(topic).forEach(attributes::addProperty);
    json.add("attributes", attributes);
    return json;
  }

  @Command(name = "list", description = "List the incremental topics that the user may read.")
  static final class ListAll extends Action {
    @Option(names = "--json", description = "Print a JSON object.")
    private boolean json;

    @Override
    void run(WalfeedAdmin admin, PrintWriter out) {
      TextTable table = new TextTable("TOPIC", "MODEL", "ATTRIBUTES");
      JsonArray topics = new JsonArray();
      for (String name : admin.listTopics()) {
        try {
          TopicInfo topic = admin.describe(name);
          topics.add(toJson(topic));
          table.add(
              name,
              modelOf(topic),
              attributesOf(topic).entrySet().stream().map(Object::toString).collect(joining("; ")));
        } catch (WalfeedException e) {
          JsonObject failed = new JsonObject();
          failed.addProperty("topic", name);
          failed.addProperty("failure", e.getMessage());
          topics.add(failed);
          table.add(name, "?", e.getMessage());
        }
      }
      if (json) {
        JsonObject result = new JsonObject();
        result.add("topics", topics);
        out.println(Json.line(result));
      } else {
        table.print(out, "");
      }
    }
  }

  @Command(
      name = "describe",
      description = "Show a topic's attributes, its groups, and how much it matches at present.")
  static final class Describe extends Action {
    @Mixin private Name name;

    @Option(names = "--json", description = "Print a JSON object.")
    private boolean json;

    @Override
    void run(WalfeedAdmin admin, PrintWriter out) {
      TopicInfo topic = admin.describe(name.topic);
      List<String> groups =
          admin.status().groups().stream()
              .filter(group -> group.topic().equals(topic.name()))
              .map(GroupStatus::group)
              .toList();
      JsonObject result = toJson(topic);
      result.addProperty("streams", topic.streams().size());
      result.add("groups", Json.strings(groups));
      String unit = topic.tableModel() ? "tables" : "series";
      String matches;
      try {
        long count = admin.countMatches(topic);
        result.addProperty(unit, count);
        matches = count + " " + (count == 1 && topic.tableModel() ? "table" : unit);
      } catch (WalfeedException e) {
        result.add(unit, JsonNull.INSTANCE);
        matches = "unknown: " + e.getMessage();
      }
      if (json) {
        out.println(Json.line(result));
        return;
      }
      TextTable table = new TextTable("topic", Text.forTerminal(topic.name()));
      table.add("model", modelOf(topic));
      table.add("created", topic.created());
      attributesOf(topic).forEach(table::add);
      table.add("matches", matches);
      table.add("streams", topic.streams().size());
      table.add("groups", groups.isEmpty() ? "none" : String.join(", ", groups));
      table.print(out, "");
    }
  }

  @Command(name = "create", description = "Create an incremental topic.")
  static final class Create extends Action {
    private static final Set<String> TABLE_KEYS =
        Set.of("database", "table", "column-filter", "tag-filter");

    enum Model {
      TREE,
      TABLE
    }

    @Mixin private Name name;

    @Option(names = "--set", paramLabel = "KEY=VALUE", description = SET_HELP)
    private List<String> set = new ArrayList<>();

    @Option(
        names = "--model",
        paramLabel = "tree|table",
        description = "Default: table if an attribute of that model is set, and else tree.")
    private @Nullable Model model;

    @Override
    void run(WalfeedAdmin admin, PrintWriter out) {
      Map<String, String> attributes = parse(set);
      boolean tableModel =
          model == null
              ? attributes.keySet().stream().anyMatch(TABLE_KEYS::contains)
              : model == Model.TABLE;
      admin.createTopic(name.topic, tableModel, attributes);
      out.println(Text.forTerminal("Created topic " + name.topic + "."));
    }
  }

  @Command(
      name = "alter",
      description = {
        "Change a topic's filters or retention, for the writes that come afterwards.",
        "Its groups keep their positions."
      })
  static final class Alter extends Action {
    @Mixin private Name name;

    @Option(names = "--set", paramLabel = "KEY=VALUE", description = SET_HELP)
    private List<String> set = new ArrayList<>();

    @Option(
        names = "--unset",
        paramLabel = "KEY",
        description = "An attribute that goes back to its default. Repeat it for more.")
    private List<String> unset = new ArrayList<>();

    @Override
    void run(WalfeedAdmin admin, PrintWriter out) {
      if (set.isEmpty() && unset.isEmpty()) {
        throw new CommandFailure(ExitCode.USAGE, "say what to change, with --set or --unset");
      }
      admin.alterTopic(name.topic, parse(set), unset);
      out.println(Text.forTerminal("Altered topic " + name.topic + "."));
    }
  }

  @Command(name = "drop", description = "Drop a topic.")
  static final class Drop extends Action {
    @Mixin private Name name;

    @Option(
        names = "--with-groups",
        description = "Drop it although it has groups, whose progress is then lost.")
    private boolean withGroups;

    @Override
    void run(WalfeedAdmin admin, PrintWriter out) {
      List<String> groups =
          admin.status().groups().stream()
              .filter(group -> group.topic().equals(name.topic))
              .map(GroupStatus::group)
              .toList();
      if (!groups.isEmpty() && !withGroups) {
        throw new CommandFailure(
            ExitCode.FAILED,
            "topic %s has the groups %s, which would lose what they have not read; add --with-groups to drop it all the same"
                .formatted(name.topic, String.join(", ", groups)));
      }
      admin.dropTopic(name.topic);
      out.println(Text.forTerminal("Dropped topic " + name.topic + "."));
    }
  }
}
