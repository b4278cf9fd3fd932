package io.walfeed.sandbox;

import java.util.Optional;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.iotdb.session.Session;

/**
 * Waits until a DataNode accepts writes. It asks for what a write needs instead of trying one,
 * because a trial write, and the drop of its database, would reach subscribers.
 */
final class Readiness {
  private Readiness() {}

  static void await(DataNode node) {
    NodeProcess.waitUntil(
        NodeProcess.START_TIMEOUT, () -> !node.isRunning() || obstacle(node).isEmpty());
    obstacle(node)
        .ifPresent(
            obstacle -> {
              throw new SandboxException(
                  "%s does not accept writes: %s. See %s"
                      .formatted(node.name(), obstacle, node.logFile()));
            });
  }

  private static Optional<String> obstacle(DataNode node) {
    try (Session session = node.session()) {
      String id = Integer.toString(node.id());
      try (SessionDataSet nodes = session.executeQueryStatement("SHOW DATANODES")) {
        for (SessionDataSet.DataIterator row = nodes.iterator(); row.next(); ) {
          if (id.equals(row.getString("NodeID")) && !"Running".equals(row.getString("Status"))) {
            return Optional.of("its status is " + row.getString("Status"));
          }
        }
      }
      try (SessionDataSet regions = session.executeQueryStatement("SHOW REGIONS")) {
        for (SessionDataSet.DataIterator row = regions.iterator(); row.next(); ) {
          if (id.equals(row.getString("DataNodeId")) && "Unknown".equals(row.getString("Status"))) {
            return Optional.of("region " + row.getString("RegionId") + " is not up");
          }
        }
      }
      return Optional.empty();
    } catch (IoTDBConnectionException | StatementExecutionException e) {
      // With root's password changed, a node that checks it is as much as we can see.
      String refused = TSStatusCode.WRONG_LOGIN_PASSWORD.getStatusCode() + ": ";
      String message = String.valueOf(e.getMessage());
      return message.contains(refused) ? Optional.empty() : Optional.of(message);
    }
  }
}
