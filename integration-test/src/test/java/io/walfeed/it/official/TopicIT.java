package io.walfeed.it.official;

import static io.walfeed.it.support.Errors.assertRefused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.it.support.Sql;
import io.walfeed.official.Message;
import io.walfeed.official.OfficialConsumer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import org.apache.iotdb.session.Session;
import org.junit.Rule;
import org.junit.Test;

/** CREATE TOPIC, its filters, and life beside stock topics. */
public class TopicIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Iotdb switchedOn = new Iotdb(SharedSandbox::withStockTopics);

  @Test
  public void whatCannotBeServedIsRefusedWithTheCause() throws Exception {
    Map<String, String> causes =
        Map.of(
            "'mode'='incremental', 'pth'='root.a.**'", "pth",
            "'mode'='incrementl'", "incrementl",
            "'mode'='incremental', 'format'='TsFileHandler'", "TsFileHandler",
            "'mode'='incremental', 'processor'='do-nothing-processor'", "processor",
            "'mode'='incremental', 'start-time'='soon'", "soon",
            "'mode'='incremental', 'retention.bytes'='plenty'", "retention.bytes");
    String topic = Names.unique("refused");
    boolean tables = Host.IOTDB.hasTableModel();
    for (Session session : tables ? List.of(iotdb.tree(), iotdb.table()) : List.of(iotdb.tree())) {
      causes.forEach(
          (attributes, cause) ->
              assertRefused(
                  () ->
                      session.executeNonQueryStatement(
                          "CREATE TOPIC " + topic + " WITH (" + attributes + ")"),
                  cause));
    }
    assertRefused(() -> iotdb.treeTopic("'path'='root.a..b'"), "root.a..b");
    if (tables) {
      assertRefused(() -> iotdb.tableTopic("'table'='(unclosed'"), "(unclosed");
      assertFalse(Sql.column(iotdb.table(), "SHOW TOPICS", "TopicName").contains(topic));
    }
    assertFalse(Sql.column(iotdb.tree(), "SHOW TOPICS", "TopicName").contains(topic));
  }

  @Test
  public void filtersChooseRowsAndTheModelsNeverCross() throws Exception {
    String db = iotdb.treeDatabase();
    Map<String, Predicate<Cells.Key>> treeTopics = new LinkedHashMap<>();
    treeTopics.put(iotdb.topic(iotdb.tree(), "'mode'='consensus'"), key -> true);
    treeTopics.put(
        iotdb.topic(iotdb.tree(), "'MODE'='Incremental', 'Path'='" + db + ".*.a'"),
        key -> key.series().matches(".*\\.d\\d+\\.a"));
    treeTopics.put(
        iotdb.treeTopic("'pattern'='" + db + ".d1'"), key -> key.series().startsWith(db + ".d1"));
    treeTopics.put(
        iotdb.treeTopic("'path'='" + db + ".**', 'start-time'='2', 'end-time'='4'"),
        key -> key.time() >= 2 && key.time() <= 4);
    Map<String, Callable<Cells>> selections = new HashMap<>();
    treeTopics.forEach(
        (topic, selects) ->
            selections.put(
                topic, () -> Cells.selectTree(iotdb.tree(), db).removeIf(selects.negate())));
    List<String> tables = Host.IOTDB.hasTableModel() ? addTableTopics(selections) : List.of();
    List<OfficialConsumer> consumers =
        iotdb.subscribeToBothModels(Names.unique("g"), selections.keySet());

    for (int time = 1; time <= 5; time++) {
      for (String device : List.of("d1", "d10", "d2", "d2.inner")) {
        iotdb.treeSql(
            "INSERT INTO %s.%s(time, a, b) VALUES (%d, 1, 2)".formatted(db, device, time));
      }
      for (String table : tables) {
        iotdb.tableSql(
            "INSERT INTO %s(time, site, v) VALUES (%d, '%s', 7)".formatted(table, time, table));
      }
    }

    Map<String, Cells> expected = new HashMap<>();
    for (String topic : selections.keySet()) {
      expected.put(topic, selections.get(topic).call());
    }
    drainByTopic(consumers, expected);
  }

  /** Creates tables, which it returns, and adds topics over them with what each must deliver. */
  private List<String> addTableTopics(Map<String, Callable<Cells>> selections) throws Exception {
    String db = iotdb.tableDatabase();
    String otherDb = iotdb.tableDatabase();
    List<String> tables = List.of(db + ".pumps", db + ".fans", otherDb + ".pumps");
    for (String table : tables) {
      iotdb.tableSql("CREATE TABLE " + table + " (site STRING TAG, v INT32 FIELD)");
    }
    selections.put(
        iotdb.topic(iotdb.table(), "'Mode'='CONSENSUS'"),
        () ->
            Cells.selectTables(iotdb.table(), db)
                .addAll(Cells.selectTables(iotdb.table(), otherDb)));
    selections.put(
        iotdb.tableTopic("'database'='" + db + "', 'table'='pu.*', 'start-time'='2'"),
        () ->
            Cells.selectTables(iotdb.table(), db)
                .removeIf(key -> !key.series().startsWith("pumps") || key.time() < 2));
    return tables;
  }

  @Test
  public void oneConsumerMixesStockAndIncrementalTopics() throws Exception {
    Host.assumeStockTopics();
    String db = switchedOn.treeDatabase();
    Rows.write(switchedOn.tree(), db + ".d", 0, 10);
    String stock = switchedOn.topic(switchedOn.tree(), "'path'='" + db + ".**'");
    String incremental = switchedOn.treeTopic("'path'='" + db + ".**'");
    String group = Names.unique("g");
    OfficialConsumer consumer = switchedOn.subscribe(group, stock, incremental);
    Cells later = Rows.write(switchedOn.tree(), db + ".d", 10, 20);
    switchedOn.treeSql("FLUSH " + db);

    drainByTopic(
        List.of(consumer),
        Map.of(stock, Cells.selectTree(switchedOn.tree(), db), incremental, later));

    assertTrue(ranPipeTask(stock));
    assertFalse(ranPipeTask(incremental));
    assertEquals(
        List.of(incremental),
        Sql.column(switchedOn.tree(), "SHOW TOPIC " + incremental, "TopicName"));
    assertEquals(
        List.of(group),
        Sql.column(switchedOn.tree(), "SHOW SUBSCRIPTIONS ON " + incremental, "ConsumerGroupName"));
    assertRefused(() -> switchedOn.treeSql("DROP TOPIC " + incremental), "subscribed");
    consumer.close();
    assertEquals(List.of(), Sql.rows(switchedOn.tree(), "SHOW SUBSCRIPTIONS ON " + incremental));
    switchedOn.treeSql("DROP TOPIC " + incremental);
    assertFalse(Sql.column(switchedOn.tree(), "SHOW TOPICS", "TopicName").contains(incremental));
  }

  private boolean ranPipeTask(String topic) {
    return switchedOn
        .node()
        .log()
        .lines()
        .anyMatch(line -> line.contains("Create pipe DN task") && line.contains(topic));
  }

  private static void drainByTopic(List<OfficialConsumer> consumers, Map<String, Cells> expected)
      throws Exception {
    Map<String, Feed> feeds = new HashMap<>();
    expected.keySet().forEach(topic -> feeds.put(topic, new Feed()));
    Await.until(
        "every topic has delivered its rows",
        () -> {
          boolean idle = true;
          for (OfficialConsumer consumer : consumers) {
            List<Message> messages = consumer.poll(Feed.POLL_MS);
            messages.forEach(m -> feeds.get(m.getCommitContext().getTopicName()).add(m));
            consumer.commitSync(messages);
            idle &= messages.isEmpty();
          }
          return idle
              && feeds.keySet().stream()
                  .allMatch(topic -> feeds.get(topic).cells().size() >= expected.get(topic).size());
        });
    expected.forEach(
        (topic, cells) -> {
          assertTrue(cells.size() > 0);
          feeds.get(topic).cells().assertEquals(cells);
        });
  }
}
