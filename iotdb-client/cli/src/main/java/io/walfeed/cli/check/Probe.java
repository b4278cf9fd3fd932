package io.walfeed.cli.check;

import io.walfeed.cli.check.Finding.Level;
import io.walfeed.cli.check.SchemaQueries.NoAnswerException;
import io.walfeed.client.IotdbRelease;
import io.walfeed.client.NodeInfo;
import io.walfeed.client.QueryException;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.iotdb.rpc.TSStatusCode;

/** {@code doctor --probe}: says of each DataNode, in each model, whether it was proved. */
public final class Probe {
  private static final String SUBJECT = "probe";

  /**
   * IoTDB puts new regions on the DataNodes that have the fewest, so one for each may leave some
   * out. Each region takes a WAL buffer from the DataNode, which bounds the second attempt.
   */
  private static final List<Integer> REGIONS_PER_NODE = List.of(1, 3);

  /**
   * The probe's findings.
   *
   * @param denied the user lacks a privilege
   */
  public record Result(List<Finding> findings, boolean denied) {}

  private final Source source;
  private final List<NodeInfo> nodes;
  private final boolean hasTableModel;
  private final List<Finding> findings = new ArrayList<>();
  private boolean denied;

  public Probe(Source source, List<NodeInfo> nodes, Collection<IotdbRelease> releases) {
    this.source = source;
    this.nodes = nodes;
    hasTableModel = releases.stream().allMatch(IotdbRelease::hasTableModel);
  }

  public Result run(BooleanSupplier interrupted) {
    List<Integer> unfit =
        nodes.stream().filter(node -> !hasWorkingAgent(node)).map(NodeInfo::id).toList();
    if (!unfit.isEmpty()) {
      return notRun("it needs a working agent on every DataNode, and " + unfit + " have none");
    }
    long timeoutMs = source.timeout().toMillis();
    try (SqlSessions sessions = new SqlSessions(source, timeoutMs);
        SchemaQueries queries = new SchemaQueries(source, timeoutMs)) {
      List<String> lacking = lackingPrivileges(queries, sessions);
      if (!lacking.isEmpty()) {
        denied = true;
        return notRun("user " + source.user() + " lacks " + String.join("; ", lacking));
      }
      warnOfLeftovers("tree", queries.tree("SHOW DATABASES"));
      if (hasTableModel) {
        warnOfLeftovers("table", queries.table("SHOW DATABASES"));
      }
      prove(sessions, false, interrupted);
      if (hasTableModel) {
        prove(sessions, true, interrupted);
      }
      return new Result(findings, denied);
    } catch (NoAnswerException | QueryException e) {
      return notRun("IoTDB did not answer: " + e.getMessage());
    }
  }

  private static boolean hasWorkingAgent(NodeInfo node) {
    NodeInfo.Agent agent = node.agent();
    return agent != null && agent.problems().isEmpty();
  }

  private Result notRun(String why) {
    List<Integer> ids = nodes.stream().map(NodeInfo::id).toList();
    findings.add(new Finding(Level.FAILED, SUBJECT, "DataNodes " + ids + " not proved: " + why));
    return new Result(findings, denied);
  }

  /** Asked first, so that the probe makes nothing that it may not remove. */
  private List<String> lackingPrivileges(SchemaQueries queries, SqlSessions sessions)
      throws NoAnswerException {
    ProbeDatabase absent = new ProbeDatabase(sessions, false, 1);
    Privileges tree = Privileges.ofTreeModel(queries);
    List<String> lacking = new ArrayList<>();
    Stream.of("MANAGE_DATABASE", "USE_PIPE").filter(p -> !tree.hasGlobal(p)).forEach(lacking::add);
    Stream.of("WRITE_SCHEMA", "WRITE_DATA")
        .filter(privilege -> !tree.coversPath(privilege, absent.database))
        .forEach(privilege -> lacking.add(privilege + " ON root.**"));
    Privileges table = hasTableModel ? Privileges.ofTableModel(queries).orElse(null) : null;
    if (table != null) {
      Stream.of("CREATE", "DROP", "INSERT", "DELETE", "SELECT")
          .filter(privilege -> !table.has(privilege, Privileges.ANY_TABLE))
          .forEach(privilege -> lacking.add(privilege + " ON ANY"));
    }
    if (!absent.mayFlush()) {
      lacking.add("the right to FLUSH, which is the administrator's, or comes with SYSTEM");
    }
    return lacking;
  }

  /** A probe that was killed could not clean up. One that is running must be left alone. */
  private void warnOfLeftovers(String dialect, SchemaQueries.Result databases) {
    for (String database : databases.firstColumn()) {
      String name = database.replaceFirst("^root\\.", "");
      if (name.startsWith(ProbeDatabase.PREFIX)) {
        String message =
            "%s belongs to another probe. If that has ended, run in the %s dialect:"
                + " DROP TOPIC IF EXISTS %s; DROP DATABASE %1$s";
        findings.add(
            new Finding(Level.WARNING, SUBJECT, message.formatted(database, dialect, name)));
      }
    }
  }

  private void prove(SqlSessions sessions, boolean tableModel, BooleanSupplier interrupted) {
    Map<Integer, String> whyNot = new TreeMap<>();
    Map<Integer, String> unwritable = new TreeMap<>();
    for (NodeInfo node : nodes) {
      // The ConfigNode's status lags: a DataNode that has answered is up, even if listed as
      // Unknown.
      if (List.of("Running", "Unknown").contains(node.status())) {
        whyNot.put(node.id(), "");
      } else {
        unwritable.put(node.id(), "it is " + node.status() + ", so IoTDB sends it no writes");
      }
    }
    for (int perNode : REGIONS_PER_NODE) {
      int regions = perNode * (nodes.size() - unwritable.size());
      if (whyNot.isEmpty()
          || !attempt(new ProbeDatabase(sessions, tableModel, regions), whyNot, interrupted)) {
        break;
      }
    }
    whyNot.putAll(unwritable);
    String model = tableModel ? "the table model" : "the tree model";
    for (NodeInfo node : nodes) {
      String why = whyNot.get(node.id());
      findings.add(
          new Finding(
              why == null ? Level.OK : Level.FAILED,
              "DataNode " + node.id(),
              why == null
                  ? "proved in " + model + ": a write, a delete and a flush came through"
                  : "not proved in " + model + ": " + why));
    }
  }

  /**
   * Takes the DataNodes that it proves out of {@code whyNot}, and gives the others their reason.
   *
   * @return false after a fault, which more regions would not fix
   */
  private boolean attempt(
      ProbeDatabase scratch, Map<Integer, String> whyNot, BooleanSupplier interrupted) {
    try (WalfeedConsumer consumer =
        WalfeedConsumer.builder(source).group(scratch.topic).name("probe").build()) {
      ProbeAttempt attempt = new ProbeAttempt(scratch, consumer, interrupted);
      whyNot.keySet().removeAll(attempt.run(Set.copyOf(whyNot.keySet())));
      whyNot.replaceAll((node, earlier) -> unreached(attempt.hasReplicaOn(node), scratch.regions));
      return true;
    } catch (ProbeAttempt.FaultException | QueryException | WalfeedException e) {
      denied |=
          SqlSessions.hasStatus(e, TSStatusCode.NO_PERMISSION)
              || (e instanceof WalfeedException own && own.kind() == WalfeedException.Kind.DENIED);
      // A fault also cancels what an earlier attempt has proved.
      nodes.forEach(node -> whyNot.put(node.id(), String.valueOf(e.getMessage())));
      return false;
    } finally {
      scratch.remove().forEach(left -> findings.add(new Finding(Level.FAILED, SUBJECT, left)));
    }
  }

  private static String unreached(boolean hasReplica, int regions) {
    return hasReplica
        ? "IoTDB let it lead none of the %d scratch regions, so it took no write; try again"
            .formatted(regions)
        : ("IoTDB put none of the %d scratch regions on it, so it took no write; new regions go"
                + " to the DataNodes that have the fewest, so even those out with MIGRATE REGION")
            .formatted(regions);
  }
}
