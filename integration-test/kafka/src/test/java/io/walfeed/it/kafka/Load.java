package io.walfeed.it.kafka;

import io.walfeed.sandbox.DataNode;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.LongStream;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;

/** Writes rows with rising times, none of them twice, and remembers which were acknowledged. */
final class Load {
  private static final int DEVICES = 6;
  private static final int ROWS = 20;

  record Row(String device, long time, long value) {}

  final Set<Row> acknowledged = ConcurrentHashMap.newKeySet();

  /** Their writes failed, so IoTDB may or may not have them. */
  final Set<Row> inDoubt = ConcurrentHashMap.newKeySet();

  private final List<String> devices = new CopyOnWriteArrayList<>();
  private final List<DataNode> nodes;
  private Session session;
  private int node;
  private int writes;

  /** It writes through the first node, and moves to the next when it loses the connection. */
  Load(List<DataNode> nodes) {
    this.nodes = nodes;
  }

  void addDevicesUnder(String path) {
    for (int i = 0; i < DEVICES; i++) {
      devices.add(path + ".d" + i);
    }
  }

  synchronized void writeNext() {
    String device = devices.get(writes % devices.size());
    long first = (long) ROWS * writes++;
    List<Row> rows =
        LongStream.range(first, first + ROWS)
            .mapToObj(time -> new Row(device, time, 7 * time))
            .toList();
    List<String> values = rows.stream().map(row -> "(" + row.time + "," + row.value + ")").toList();
    try {
      if (session == null) {
        session = nodes.get(node % nodes.size()).session();
      }
      session.executeNonQueryStatement(
          "INSERT INTO " + device + "(time, v) ALIGNED VALUES " + String.join(",", values));
      acknowledged.addAll(rows);
    } catch (IoTDBConnectionException e) {
      inDoubt.addAll(rows);
      session = null;
      node++;
    } catch (StatementExecutionException e) {
      inDoubt.addAll(rows);
    }
  }
}
