package io.walfeed.it.client;

import static io.walfeed.it.client.Clients.drain;
import static io.walfeed.it.support.Errors.assertMentions;
import static io.walfeed.it.support.Errors.assertRefused;
import static java.util.stream.Collectors.joining;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.google.common.collect.Sets;
import io.walfeed.client.Change;
import io.walfeed.client.Delete;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.official.OfficialConsumer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.junit.Rule;
import org.junit.Test;

/** Path lists and filter expressions, for both kinds of consumer and for history. */
public class FiltersIT {
  private static final int EXPRESSIONS = Integer.getInteger("walfeed.expressions", 30);

  @Rule public final Iotdb iotdb = new Iotdb();
  private final Clients clients = new Clients(iotdb);

  private List<Change> historyOf(String topic) throws Exception {
    try (WalfeedConsumer consumer = WalfeedConsumer.builder(clients.root()).fromHistory().build()) {
      consumer.subscribe(topic);
      return Clients.readHistory(consumer);
    }
  }

  private static List<String> deletes(List<Change> changes, String database) {
    return changes.stream()
        .filter(Delete.class::isInstance)
        .map(delete -> delete.toString().replace(database, "DB"))
        .distinct()
        .toList();
  }

  @Test
  public void aTreeTopicTakesListsOfPathsAndAValueFilter() throws Exception {
    String db = iotdb.treeDatabase();
    String topic =
        iotdb.treeTopic(
            "'path'='DB.a.*.t, DB.b.**', 'exclude-path'='DB.b.old.**,DB.b.*.`x,y`', 'value-filter'='t > 90 AND `the state` = \"on\"'"
                .replace("DB", db));
    WalfeedConsumer ours = clients.subscribe(Names.unique("g"), topic);
    OfficialConsumer official = iotdb.subscribe(Names.unique("g"), topic);
    for (String device : List.of("a.d", "b.d", "b.old", "c")) {
      String insert = "INSERT INTO " + db + "." + device + "(time, t, `the state`, `x,y`) VALUES ";
      iotdb.treeSql(insert + "(1, 95, 'on', 1), (2, 95, 'off', 2), (3, 90, 'on', 3)");
      iotdb.treeSql(insert + "(4, 90.5, 'on', 4)");
      iotdb.treeSql(insert + "(5, 99, null, 5)");
    }

    String where = " WHERE time = 1 OR time = 4";
    Cells expected =
        Cells.queryTree(iotdb.tree(), "SELECT a.d.t, b.d.t, b.d.`the state` FROM " + db + where);
    assertEquals(6, expected.size());
    Clients.cells(drain(ours)).assertEquals(expected);
    new Feed().drain(official, expected);
    Clients.cells(historyOf(topic)).assertEquals(expected);

    iotdb.treeSql("DELETE FROM " + db + ".b.old.t");
    iotdb.treeSql("DELETE FROM " + db + ".*.d.*");
    assertEquals(
        Set.of(db + ".a.d.t", db + ".b.d.*"),
        drain(ours).stream()
            .flatMap(delete -> ((Delete) delete).paths().stream())
            .collect(Collectors.toSet()));
  }

  @Test
  public void aTableTopicTakesColumnTagAndValueFilters() throws Exception {
    String db = iotdb.tableDatabase();
    iotdb.tableSql(
        "CREATE TABLE t (site STRING TAG, unit STRING TAG, a FLOAT FIELD, b INT32 FIELD, c FLOAT FIELD)");
    String topic =
        iotdb.tableTopic(
            "'database'='%s', 'column-filter'='datatype = ''FLOAT'' AND column_name != ''c''',"
                    .formatted(db)
                + " 'tag-filter'='regexp_like(site, ''^n'')', 'value-filter'='b BETWEEN 1 AND 2.5 OR unit IS NULL'");
    WalfeedConsumer ours = clients.subscribe(Names.unique("g"), topic);
    OfficialConsumer official = iotdb.subscribe(Names.unique("g"), topic);
    iotdb.tableSql(
        "INSERT INTO t(time, site, unit, a, b, c) VALUES (1, 'north', 'u', 1.5, 2, 9),"
            + " (2, 'north', 'u', 2.5, 3, 9), (3, 'south', 'u', 3.5, 2, 9), (4, null, 'u', 4.5, 2, 9)");
    iotdb.tableSql("INSERT INTO t(time, site, a) VALUES (5, 'near', 5.5)");

    Cells expected = new Cells();
    expected.put("t{site=north, unit=u}.a", 1, TSDataType.FLOAT, 1.5f);
    expected.put("t{site=near}.a", 5, TSDataType.FLOAT, 5.5f);
    Clients.cells(drain(ours)).assertEquals(expected);
    new Feed().drain(official, expected);
    Clients.cells(historyOf(topic)).assertEquals(expected);

    iotdb.tableSql("DELETE FROM t WHERE site = 'south'");
    iotdb.tableSql("ALTER TABLE t DROP COLUMN c");
    iotdb.tableSql("DELETE FROM t WHERE site = 'north'");
    assertEquals(List.of("delete from DB.t where site = 'north'"), deletes(drain(ours), db));
  }

  @Test
  public void aBadExpressionIsRefusedWithItsPlace() {
    assertRefused(
        () -> iotdb.treeTopic("'value-filter'='t >> 1'"), "value-filter is wrong at character 4");
    assertRefused(() -> iotdb.treeTopic("'path'='root.a.b,,root.c'"), "path must be a path");
    assertRefused(() -> iotdb.treeTopic("'tag-filter'='a = ''b'''"), "tag-filter");
    Host.assumeTableModel();
    assertRefused(
        () -> iotdb.tableTopic("'column-filter'='nme = ''b'''"), "character 1", "column_name");
  }

  @Test
  public void randomExpressionsPassTheRowsThatWhereDoesInATable() throws Exception {
    String db = iotdb.tableDatabase();
    iotdb.tableSql(
        "CREATE TABLE t (x STRING TAG, y STRING TAG, i INT32 FIELD, l INT64 FIELD, f FLOAT FIELD,"
            + " d DOUBLE FIELD, b BOOLEAN FIELD, s TEXT FIELD, n INT32 FIELD)");
    String topic = iotdb.tableTopic("'database'='" + db + "'");
    RandomExpressions random = new RandomExpressions(1);
    Supplier<String> row = () -> random.tag() + ", " + random.tag() + ", " + random.row();
    try (Trial trial = new Trial(topic, iotdb.table(), "t", "x, y, ", row)) {
      for (int round = 0; round < EXPRESSIONS; round++) {
        trial.check("value-filter", random.ofValues());
        trial.check("tag-filter", random.ofTags("x", "y"));
      }
      trial.check("value-filter", "s LIKE 'o%' AND NOT x = 'on' AND f > 2");
    }
  }

  @Test
  public void randomExpressionsPassTheRowsThatWhereDoesInTheTreeModel() throws Exception {
    String device = iotdb.treeDatabase() + ".d";
    iotdb.treeSql(
        "CREATE ALIGNED TIMESERIES "
            + device
            + "(i INT32, l INT64, f FLOAT, d DOUBLE, b BOOLEAN, s TEXT, n INT32)");
    String topic = iotdb.treeTopic("'path'='" + device + ".*'");
    RandomExpressions random = new RandomExpressions(2);
    try (Trial trial = new Trial(topic, iotdb.tree(), device, "", random::row)) {
      for (int round = 0; round < EXPRESSIONS; round++) {
        trial.check("value-filter", random.ofValues());
      }
    }
  }

  /** Gives a topic one filter after another, and writes new rows under each. */
  private final class Trial implements AutoCloseable {
    private static final int ROWS = 60;

    private final WalfeedAdmin admin = clients.admin();
    private final String topic;
    private final Session session;
    private final String target;
    private final String insert;
    private final Supplier<String> row;
    private final WalfeedConsumer consumer;
    private final List<String> differences = new ArrayList<>();
    private long time;
    private int passed;

    Trial(String topic, Session session, String target, String tags, Supplier<String> row) {
      this.topic = topic;
      this.session = session;
      this.target = target;
      this.row = row;
      insert =
          "INSERT INTO %s(time, %s%s, n) %sVALUES "
              .formatted(target, tags, RandomExpressions.COLUMNS, tags.isEmpty() ? "ALIGNED " : "");
      consumer = clients.subscribe(Names.unique("g"), topic);
    }

    void check(String key, String expression) throws Exception {
      boolean table = !target.startsWith("root.");
      String other = key.equals("tag-filter") ? "value-filter" : "tag-filter";
      admin.alterTopic(topic, Map.of(key, expression), table ? List.of(other) : List.of());
      long first = time;
      session.executeNonQueryStatement(
          Stream.generate(() -> "(" + time++ + ", " + row.get() + ", 1)")
              .limit(ROWS)
              .collect(joining(", ", insert, "")));
      String query =
          "SELECT %sn FROM %s WHERE time >= %d AND (%s)"
              .formatted(
                  table ? "time, " : "",
                  target,
                  first,
                  table ? expression : RandomExpressions.withoutBetween(expression));
      Set<Long> actual = new TreeSet<>(Clients.times(drain(consumer)));
      Set<Long> expected = new TreeSet<>();
      try (SessionDataSet result = session.executeQueryStatement(query)) {
        for (SessionDataSet.DataIterator cursor = result.iterator(); cursor.next(); ) {
          expected.add(cursor.getLong(1));
        }
      } catch (StatementExecutionException e) {
        // The tree model cannot plan some nested NOTs.
        assertMentions(e.getMessage(), "contains a not");
        return;
      }
      passed += expected.size();
      if (!expected.equals(actual)) {
        differences.add(
            "%s: only IoTDB %s, only the topic %s%n"
                .formatted(
                    expression,
                    Sets.difference(expected, actual),
                    Sets.difference(actual, expected)));
      }
    }

    @Override
    public void close() {
      assertEquals(List.of(), differences);
      assertTrue(
          passed + " of " + time + " rows passed", passed > time / 10 && passed < time * 9 / 10);
    }
  }
}
