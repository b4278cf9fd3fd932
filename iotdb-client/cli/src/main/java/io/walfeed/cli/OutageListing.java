package io.walfeed.cli;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import io.walfeed.cli.output.Json;
import io.walfeed.cli.output.TextTable;
import io.walfeed.client.GroupStatus;
import io.walfeed.client.NodeOutage;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.io.PrintWriter;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What the replicas have of the DataNodes that are down, for {@code status} and {@code node
 * retire}.
 */
record OutageListing(List<NodeOutage> outages) {

  /** It is empty if no agent can say, since the status is worth having without it. */
  static OutageListing of(WalfeedAdmin admin, List<GroupStatus> groups) {
    Set<List<String>> shown =
        groups.stream().map(one -> List.of(one.topic(), one.group())).collect(Collectors.toSet());
    try {
      return new OutageListing(
          admin.outages().stream().map(outage -> narrow(outage, shown)).toList());
    } catch (WalfeedException e) {
      return new OutageListing(List.of());
    }
  }

  private static NodeOutage narrow(NodeOutage outage, Set<List<String>> groups) {
    return new NodeOutage(
        outage.node(),
        outage.lastHeard(),
        outage.failsOver(),
        outage.retired(),
        outage.streams().stream()
            .filter(one -> groups.contains(List.of(one.topic(), one.group())))
            .toList());
  }

  void print(PrintWriter out) {
    for (NodeOutage outage : outages) {
      out.println(summaryOf(outage));
      if (!outage.streams().isEmpty()) {
        TextTable table = new TextTable("TOPIC", "GROUP", "DATABASE", "REGION", "ITS WRITES");
        outage
            .streams()
            .forEach(
                one ->
                    table.add(
                        one.topic(),
                        one.group(),
                        one.database(),
                        one.stream().region(),
                        coverOf(one)));
        table.print(out, "  ");
      }
      out.println(
          outage.retired()
              ? "  Remove it from IoTDB too: no group can be created or deleted until then."
              : "  If it will not return: walfeed node retire " + outage.node());
    }
  }

  private static String summaryOf(NodeOutage outage) {
    String name = "DataNode " + outage.node() + (outage.retired() ? " is retired, and" : "");
    Instant heard = outage.lastHeard();
    if (!outage.failsOver() || heard == null) {
      return name + " had no failover. All its uncommitted writes are missing until it returns.";
    }
    return "%s was last heard at %s. Writes that it had not replicated by then are missing until it returns, from IoTDB too."
        .formatted(name, heard.truncatedTo(ChronoUnit.SECONDS));
  }

  private static String coverOf(NodeOutage.Stream stream) {
    return switch (stream.cover()) {
      case NONE -> "may be missing: no replica has them all";
      case PENDING -> "to come from DataNode " + stream.replica();
      case DELIVERED -> "delivered, as far as DataNode " + stream.replica() + " has them";
    };
  }

  JsonArray toJson() {
    return Json.array(outages, OutageListing::outageJson);
  }

  private static JsonObject outageJson(NodeOutage outage) {
    JsonObject json = new JsonObject();
    json.addProperty("node", outage.node());
    json.addProperty("lastHeard", Objects.toString(outage.lastHeard(), null));
    json.addProperty("failsOver", outage.failsOver());
    json.addProperty("retired", outage.retired());
    json.add("streams", Json.array(outage.streams(), OutageListing::streamJson));
    return json;
  }

  private static JsonObject streamJson(NodeOutage.Stream stream) {
    JsonObject json = Json.stream(stream.stream(), stream.database());
    json.addProperty("topic", stream.topic());
    json.addProperty("group", stream.group());
    json.addProperty("cover", stream.cover().name().toLowerCase(Locale.ROOT));
    json.addProperty("replica", stream.replica());
    return json;
  }
}
