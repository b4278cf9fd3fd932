package io.walfeed.cli;

import com.google.gson.JsonObject;
import io.walfeed.client.IotdbRelease;
import io.walfeed.client.NodeInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "doctor",
    description = {
      "Check that every DataNode has the same agent, a usable WAL and room for retention.",
      "It shows each one's release of IoTDB, and warns of a topic that matches nothing that exists.",
      "It exits with 1 if a check fails. A warning does not count."
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields
final class DoctorCommand implements Callable<Integer> {
  private static final double NEARLY_FULL = 0.8;
  private static final long QUERY_TIMEOUT_MS = 10_000;

  enum Level {
    OK,
    WARNING,
    FAILED
  }

  record Finding(Level level, String subject, String message) {}

  @Spec private CommandSpec spec;

  @Option(names = "--json", description = "Print a JSON object.")
  private boolean json;

  @Option(
      names = "--probe",
      description =
          "Also prove that a write, a delete and a flush come through on every DataNode, in a"
              + " scratch database and topic that it removes. It needs the administrator.")
  private boolean probe;

  @Mixin private SourceOptions source;

  @Override
  public Integer call() {
    List<Finding> findings = new ArrayList<>();
    int failureCode = Exit.FAILED;
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source.source())) {
      List<NodeInfo> nodes = admin.nodes();
      Map<Integer, IotdbRelease> releases = admin.releases();
      findings.addAll(examine(nodes, Version.number()));
      releases.forEach((node, release) -> findings.add(describe(node, release)));
      if (nodes.stream().allMatch(node -> node.agent() != null)) {
        for (UnmatchedTopics.Unmatched unmatched : UnmatchedTopics.all(source.source(), admin)) {
          findings.add(new Finding(Level.WARNING, "topic " + unmatched.topic(), unmatched.cause()));
        }
      }
      if (probe) {
        Probe.Result result = new Probe(source.source(), nodes, releases.values()).run();
        findings.addAll(result.findings());
        failureCode = result.denied() ? Exit.DENIED : Exit.FAILED;
      }
    } catch (WalfeedException e) {
      if (e.kind() != WalfeedException.Kind.NO_AGENT) {
        throw e;
      }
      findings.add(new Finding(Level.FAILED, "source", e.getMessage()));
      releaseByQuery().ifPresent(findings::add);
      if (probe) {
        findings.add(new Finding(Level.FAILED, "probe", "no DataNode was proved: it needs agents"));
      }
    }
    boolean healthy = findings.stream().noneMatch(finding -> finding.level == Level.FAILED);
    PrintWriter out = spec.commandLine().getOut();
    if (json) {
      JsonObject result = new JsonObject();
      result.addProperty("healthy", healthy);
      result.add("checks", Json.array(findings, DoctorCommand::toJson));
      out.println(Json.line(result));
    } else {
      Table table = new Table("RESULT", "OF", "CHECK");
      findings.forEach(finding -> table.add(level(finding), finding.subject, finding.message));
      table.print(out, "");
    }
    return healthy ? Exit.OK : failureCode;
  }

  private static Finding describe(int node, IotdbRelease release) {
    String limit = "";
    if (!release.hasTableModel()) {
      limit = ", which has no table model";
    } else if (!release.logsAttributes()) {
      limit = ", whose WAL lacks the ATTRIBUTE columns of tables, so no topic carries them";
    }
    return new Finding(Level.OK, "DataNode " + node, "IoTDB " + release.name() + limit);
  }

  /** For a DataNode without the agent. Some releases tell only the administrator. */
  private Optional<Finding> releaseByQuery() {
    try (SchemaQueries queries = new SchemaQueries(source.source(), QUERY_TIMEOUT_MS)) {
      return queries.tree("SHOW VERSION").firstColumn().stream()
          .map(release -> new Finding(Level.OK, "source", "IoTDB " + release))
          .findFirst();
    } catch (SchemaQueries.NoAnswerException e) {
      return Optional.empty();
    }
  }

  static List<Finding> examine(List<NodeInfo> nodes, String ownVersion) {
    List<Finding> findings = new ArrayList<>();
    Set<String> versions = new TreeSet<>();
    for (NodeInfo node : nodes) {
      String subject = "DataNode " + node.id();
      NodeInfo.Agent agent = node.agent();
      WalfeedException failure = node.failure();
      if (agent == null) {
        String why = failure == null ? "its agent does not answer" : failure.getMessage();
        findings.add(new Finding(Level.FAILED, subject, why));
        continue;
      }
      versions.add(agent.version());
      findings.add(
          new Finding(Level.OK, subject, "agent " + agent.version() + " at " + node.address()));
      if (!node.status().equals("Running")) {
        findings.add(
            new Finding(Level.WARNING, subject, "the ConfigNode sees it as " + node.status()));
      }
      agent.problems().forEach(why -> findings.add(new Finding(Level.FAILED, subject, why)));
      if (agent.problems().isEmpty()) {
        findings.add(new Finding(Level.OK, subject, "the WAL and the settings are usable"));
      }
      findings.add(retention(subject, agent));
      findings.add(disk(subject, agent));
    }
    if (versions.size() > 1) {
      String message = "the agents differ: " + versions + "; install one release on all DataNodes";
      findings.add(new Finding(Level.FAILED, "cluster", message));
    } else if (!versions.isEmpty() && !versions.contains(ownVersion)) {
      String message = "this command is " + ownVersion + ", and the agents are " + versions;
      findings.add(new Finding(Level.WARNING, "cluster", message));
    }
    return findings;
  }

  private static Finding retention(String subject, NodeInfo.Agent agent) {
    String use =
        "retains %s of at most %s"
            .formatted(Text.bytes(agent.retainedBytes()), Text.bytes(agent.retentionCapBytes()));
    if (agent.retainedBytes() < NEARLY_FULL * agent.retentionCapBytes()) {
      return new Finding(Level.OK, subject, use);
    }
    return new Finding(
        agent.retainedBytes() < agent.retentionCapBytes() ? Level.WARNING : Level.FAILED,
        subject,
        use
            + ", beyond which unread WAL is dropped; find the slowest group with `walfeed status`,"
            + " or raise subscription_consensus_retention_max_size_in_bytes");
  }

  private static Finding disk(String subject, NodeInfo.Agent agent) {
    long free = agent.freeDiskBytes();
    long floor = agent.freeDiskFloorBytes();
    String use = "%s of disk is free".formatted(Text.bytes(free));
    if (NEARLY_FULL * free > floor) {
      return new Finding(Level.OK, subject, use + "; retention stops at " + Text.bytes(floor));
    }
    return new Finding(
        free > floor ? Level.WARNING : Level.FAILED,
        subject,
        "%s, and below %s unread WAL is dropped; make room on the WAL's disk"
            .formatted(use, Text.bytes(floor)));
  }

  private static String level(Finding finding) {
    return finding.level.name().toLowerCase(Locale.ROOT);
  }

  private static JsonObject toJson(Finding finding) {
    JsonObject json = new JsonObject();
    json.addProperty("result", level(finding));
    json.addProperty("of", finding.subject);
    json.addProperty("message", finding.message);
    return json;
  }
}
