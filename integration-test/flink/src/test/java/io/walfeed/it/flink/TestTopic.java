package io.walfeed.it.flink;

import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.flink.WalfeedDeserializer;
import io.walfeed.flink.WalfeedSource;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Sql;
import io.walfeed.sandbox.LocalFlink;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.schema.MeasurementSchema;

/**
 * A tree topic over devices of its own, each with the INT64 series {@code v}, and a group's name.
 */
final class TestTopic implements AutoCloseable {
  final int port = Clusters.iotdb().port();
  final String name = Names.unique("topic");
  final String group = Names.unique("group");
  final String prefix = Clusters.TREE_DATABASE + "." + name;
  final Session session;
  final WalfeedAdmin admin;

  /** It also selects the devices under {@code root.NAME}, for a test that creates that database. */
  TestTopic() throws Exception {
    session = Clusters.iotdb().dataNode().session();
    admin = WalfeedAdmin.connect(Clusters.source(port));
    if (!Sql.column(session, "SHOW DATABASES", "Database").contains(Clusters.TREE_DATABASE)) {
      sql("CREATE DATABASE " + Clusters.TREE_DATABASE);
    }
    admin.createTopic(name, false, Map.of("path", prefix + ".**,root." + name + ".**"));
  }

  /** From now on the topic's writes are retained. */
  TestTopic withGroup() {
    try (WalfeedConsumer consumer =
        WalfeedConsumer.builder(Clusters.source(port)).group(group).build()) {
      consumer.subscribe(name);
    }
    return this;
  }

  void sql(String statement) throws Exception {
    session.executeNonQueryStatement(statement);
  }

  String device(int number) {
    return prefix + ".d" + number;
  }

  /** One insert, whose values are its times. Returns its rows as {@link #source} gives them. */
  List<String> write(String device, long firstTime, int rows) throws Exception {
    session.insertTablet(tablet(device, firstTime, rows));
    return LongStream.range(firstTime, firstTime + rows).mapToObj(t -> device + "," + t).toList();
  }

  /** The same for several devices, which lie in several regions. */
  List<String> writeAll(int devices, long firstTime, int rows) throws Exception {
    List<String> written = new ArrayList<>();
    for (int device = 0; device < devices; device++) {
      written.addAll(write(device(device), firstTime, rows));
    }
    return written;
  }

  static Tablet tablet(String device, long firstTime, int rows) {
    Tablet tablet = new Tablet(device, List.of(new MeasurementSchema("v", TSDataType.INT64)), rows);
    for (int row = 0; row < rows; row++) {
      tablet.addTimestamp(row, firstTime + row);
      tablet.addValue("v", row, firstTime + row);
    }
    return tablet;
  }

  /** Gives "device,value" for each row, and the text of any other change. */
  WalfeedSource.Builder<String> source() {
    int seed = port;
    return WalfeedSource.builder(Types.STRING, TestTopic::toText)
        .source(() -> Clusters.source(seed))
        .topic(name)
        .group(group)
        .discoveryInterval(Duration.ofMillis(300));
  }

  private static void toText(Change change, WalfeedDeserializer.Output<String> out) {
    if (change instanceof Insert insert) {
      for (int row = 0; row < insert.rowCount(); row++) {
        out.collect(insert.target() + "," + insert.column("v").getLong(row), insert.time(row));
      }
    } else {
      out.collect(change.toString());
    }
  }

  String tableOptions() {
    return LocalFlink.tableOptions(port, name, group);
  }

  /** Whether the group has committed all the WAL, whatever topic it is of. */
  boolean isCommitted() {
    return admin.describe(name, group).streams().stream()
        .allMatch(range -> range.end().equals(range.committed()));
  }

  @Override
  public void close() throws Exception {
    admin.dropTopic(name);
    admin.close();
    session.close();
  }
}
