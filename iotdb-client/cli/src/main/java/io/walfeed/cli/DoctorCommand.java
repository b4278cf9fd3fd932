package io.walfeed.cli;

import com.google.gson.JsonObject;
import io.walfeed.cli.check.Finding;
import io.walfeed.cli.check.Finding.Level;
import io.walfeed.cli.check.NodeChecks;
import io.walfeed.cli.check.Probe;
import io.walfeed.cli.check.SchemaQueries;
import io.walfeed.cli.check.UnmatchedTopics;
import io.walfeed.cli.output.Json;
import io.walfeed.cli.output.TextTable;
import io.walfeed.client.IotdbRelease;
import io.walfeed.client.NodeInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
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
@SuppressWarnings("NullAway.Init")
public // picocli sets the fields
final class DoctorCommand implements Callable<Integer> {

  private static final long QUERY_TIMEOUT_MS = 10_000;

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
    int failureCode = ExitCode.FAILED;
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source.source())) {
      List<NodeInfo> nodes = admin.nodes();
      Map<Integer, IotdbRelease> releases = admin.releases();
      findings.addAll(NodeChecks.examine(nodes, Version.number()));
      releases.forEach((node, release) -> findings.add(NodeChecks.describe(node, release)));
      if (nodes.stream().allMatch(node -> node.agent() != null)) {
        for (UnmatchedTopics.Unmatched unmatched : UnmatchedTopics.all(source.source(), admin)) {
          findings.add(new Finding(Level.WARNING, "topic " + unmatched.topic(), unmatched.cause()));
        }
      }
      if (probe) {
        Probe.Result result = runProbe(nodes, releases.values());
        findings.addAll(result.findings());
        failureCode = result.denied() ? ExitCode.DENIED : ExitCode.FAILED;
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
    boolean healthy = findings.stream().noneMatch(finding -> finding.level() == Level.FAILED);
    PrintWriter out = spec.commandLine().getOut();
    if (json) {
      JsonObject result = new JsonObject();
      result.addProperty("healthy", healthy);
      result.add("checks", Json.array(findings, DoctorCommand::toJson));
      out.println(Json.line(result));
    } else {
      TextTable table = new TextTable("RESULT", "OF", "CHECK");
      findings.forEach(finding -> table.add(level(finding), finding.subject(), finding.message()));
      table.print(out, "");
    }
    return healthy ? ExitCode.OK : failureCode;
  }

  private Probe.Result runProbe(List<NodeInfo> nodes, Collection<IotdbRelease> releases) {
    // The probe checks for a signal between its steps, and then cleans up.
    try (StopSignal stop = new StopSignal(() -> {})) {
      return new Probe(source.source(), nodes, releases).run(stop::isRequested);
    }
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

  private static String level(Finding finding) {
    return finding.level().name().toLowerCase(Locale.ROOT);
  }

  private static JsonObject toJson(Finding finding) {
    JsonObject json = new JsonObject();
    json.addProperty("result", level(finding));
    json.addProperty("of", finding.subject());
    json.addProperty("message", finding.message());
    return json;
  }
}
