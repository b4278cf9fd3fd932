package io.walfeed.cli;

import com.google.gson.JsonObject;
import io.walfeed.cli.check.UnmatchedTopics;
import io.walfeed.cli.output.Json;
import io.walfeed.cli.output.Text;
import io.walfeed.cli.output.TextTable;
import io.walfeed.client.GroupStatus;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.io.PrintWriter;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "status",
    description = {
      "Show each group's state and lag, region by region.",
      "The administrator sees every group, and other users their own."
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class StatusCommand implements Callable<Integer> {
  private static final int WATCH_SECONDS = 2;
  private static final String CLEAR_SCREEN = "\033[H\033[2J";

  @Spec private CommandSpec spec;

  @Option(names = "--topic", paramLabel = "TOPIC", description = "Show only this topic.")
  private @Nullable String topic;

  @Option(names = "--group", paramLabel = "GROUP", description = "Show only this group.")
  private @Nullable String group;

  @Option(
      names = "--watch",
      description = "Show it again every " + WATCH_SECONDS + " seconds, until Ctrl-C.")
  private boolean watch;

  @Option(names = "--json", description = "Print a JSON object, on one line each time.")
  private boolean json;

  @Mixin private SourceOptions source;

  private final Set<String> matchedTopics = new HashSet<>();

  @Override
  public Integer call() throws InterruptedException {
    PrintWriter out = spec.commandLine().getOut();
    CountDownLatch stopped = new CountDownLatch(1);
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source.source())) {
      WalfeedAdmin.Status first = admin.status();
      checkExists(admin, first);
      show(admin, first, out);
      try (StopSignal stop = new StopSignal(stopped::countDown)) {
        while (watch && !stopped.await(WATCH_SECONDS, TimeUnit.SECONDS) && !stop.isRequested()) {
          try {
            WalfeedAdmin.Status next = admin.status();
            show(admin, next, out);
          } catch (WalfeedException e) {
            WalfeedCommand.report(spec.commandLine().getErr(), e.getMessage());
          }
        }
      }
    }
    return ExitCode.OK;
  }

  /** An unknown topic, or group of a topic, is an error rather than an empty list. */
  private void checkExists(WalfeedAdmin admin, WalfeedAdmin.Status status) {
    if (topic != null && select(status).isEmpty()) {
      try {
        admin.describe(topic, group);
      } catch (WalfeedException e) {
        // Any other failure is what the status is wanted for.
        if (ExitCode.of(e) == ExitCode.NOT_FOUND) {
          throw e;
        }
      }
    }
  }

  private String whyEmpty() {
    if (group == null && topic == null) {
      return "No groups. One appears when a consumer subscribes to an incremental topic.";
    }
    return "No group%s%s. Without --topic and --group, all are shown."
        .formatted(
            group == null ? "" : " named " + group, topic == null ? "" : " in topic " + topic);
  }

  /** Each topic is checked until it has matched something once. */
  private List<String> unmatchedTopics(WalfeedAdmin admin, WalfeedAdmin.Status status) {
    Set<String> topics = new TreeSet<>(topic == null ? Set.of() : Set.of(topic));
    select(status).forEach(found -> topics.add(found.topic()));
    topics.removeAll(matchedTopics);
    if (topics.isEmpty() || !status.missingNodes().isEmpty()) {
      return List.of();
    }
    List<UnmatchedTopics.Unmatched> found = UnmatchedTopics.among(source.source(), admin, topics);
    found.forEach(unmatched -> topics.remove(unmatched.topic()));
    matchedTopics.addAll(topics);
    return found.stream().map(UnmatchedTopics.Unmatched::message).toList();
  }

  private List<GroupStatus> select(WalfeedAdmin.Status status) {
    return status.groups().stream()
        .filter(found -> topic == null || topic.equals(found.topic()))
        .filter(found -> group == null || group.equals(found.group()))
        .toList();
  }

  private void show(WalfeedAdmin admin, WalfeedAdmin.Status status, PrintWriter out) {
    List<String> warnings = unmatchedTopics(admin, status);
    WalfeedAdmin.Status selected = new WalfeedAdmin.Status(select(status), status.missingNodes());
    MemberListing members = MemberListing.of(admin, selected.groups());
    OutageListing outages = OutageListing.of(admin, selected.groups());
    if (json) {
      JsonObject result = toJson(selected, members);
      result.add("outages", outages.toJson());
      result.add("warnings", Json.strings(warnings));
      out.println(Json.line(result));
    } else {
      if (watch) {
        out.print(FailFastOutput.terminal() == null ? "" : CLEAR_SCREEN);
        out.println(Instant.now().truncatedTo(ChronoUnit.SECONDS));
      }
      print(selected, members, outages, out);
      warnings.forEach(warning -> out.println(Text.forTerminal("Warning: " + warning)));
    }
    out.flush();
  }

  private void print(
      WalfeedAdmin.Status status, MemberListing members, OutageListing outages, PrintWriter out) {
    status
        .missingNodes()
        .forEach(
            (node, why) ->
                out.println(
                    Text.forTerminal("DataNode " + node + " is missing: " + why.getMessage())));
    outages.print(out);
    if (status.groups().isEmpty()) {
      out.println(Text.forTerminal(whyEmpty()));
    }
    String gap =
        status.missingNodes().isEmpty() && outages.outages().isEmpty()
            ? ""
            : System.lineSeparator();
    for (GroupStatus group : status.groups()) {
      out.print(gap);
      print(group, members, out);
      gap = System.lineSeparator();
    }
  }

  private static void print(GroupStatus group, MemberListing listing, PrintWriter out) {
    String members = group.members().isEmpty() ? "none" : String.join(", ", group.members());
    String owner = group.owner() == null ? "" : ", owner " + group.owner();
    out.println(
        Text.forTerminal(
            "Topic %s, group %s%s, members: %s"
                .formatted(group.topic(), group.group(), owner, members)));
    listing.print(group, out);
    if (group.failure() != null) {
      out.println(Text.forTerminal("  failed: " + group.failure()));
    }
    if (group.streams().isEmpty()) {
      out.println("  No regions to read.");
      return;
    }
    TextTable table =
        new TextTable(
            "DATABASE,REGION,NODE,STATE,LAG,AGE,IN FLIGHT,REDELIVERED,RETAINED,COMMITTED"
                .split(","));
    for (GroupStatus.Progress progress : group.streams()) {
      table.add(
          progress.database(),
          progress.stream().region(),
          progress.stream().node()
              + (progress.origin() == progress.stream().node() ? "" : " for " + progress.origin()),
          state(progress),
          Text.bytes(progress.lagBytes()),
          Text.duration(progress.lag()),
          progress.inFlight(),
          progress.redeliveries(),
          Text.bytes(progress.retainedBytes()),
          progress.committed());
    }
    table.print(out, "  ");
    for (GroupStatus.Progress progress : group.streams()) {
      if (progress.reason() != null) {
        out.println(
            Text.forTerminal(
                "  %s, %s: %s".formatted(progress.stream(), state(progress), progress.reason())));
      }
    }
  }

  private static String state(GroupStatus.Progress progress) {
    return progress.state().name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }

  private static JsonObject toJson(WalfeedAdmin.Status status, MemberListing members) {
    JsonObject json = new JsonObject();
    json.add("groups", Json.array(status.groups(), group -> groupJson(group, members)));
    json.add("missingNodes", Json.array(status.missingNodes().entrySet(), StatusCommand::nodeJson));
    return json;
  }

  private static JsonObject nodeJson(Map.Entry<Integer, WalfeedException> missing) {
    JsonObject json = new JsonObject();
    json.addProperty("node", missing.getKey());
    json.addProperty("reason", missing.getValue().getMessage());
    return json;
  }

  private static JsonObject groupJson(GroupStatus group, MemberListing members) {
    JsonObject json = new JsonObject();
    json.addProperty("topic", group.topic());
    json.addProperty("group", group.group());
    json.addProperty("owner", group.owner());
    json.add("members", Json.strings(group.members()));
    json.add("memberDetails", members.toJson(group));
    json.addProperty("failure", group.failure());
    json.add("streams", Json.array(group.streams(), StatusCommand::progressJson));
    return json;
  }

  private static JsonObject progressJson(GroupStatus.Progress progress) {
    JsonObject json = Json.stream(progress.stream(), progress.database());
    json.addProperty("origin", progress.origin());
    json.addProperty("state", state(progress));
    json.addProperty("reason", progress.reason());
    json.addProperty("committed", progress.committed().toString());
    json.addProperty("end", progress.end().toString());
    json.addProperty("lagBytes", progress.lagBytes());
    json.addProperty("lagSeconds", progress.lag().toMillis() / 1000.0);
    json.addProperty("inFlight", progress.inFlight());
    json.addProperty("redeliveries", progress.redeliveries());
    json.addProperty("retainedBytes", progress.retainedBytes());
    return json;
  }
}
