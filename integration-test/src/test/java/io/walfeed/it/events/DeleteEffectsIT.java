package io.walfeed.it.events;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import io.walfeed.client.Change;
import io.walfeed.client.Delete;
import io.walfeed.client.Notice;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.junit.Rule;
import org.junit.Test;

/**
 * The feed says what IoTDB really deleted, as SELECT shows it, or gives a notice that covers it.
 */
public class DeleteEffectsIT {
  private static final Pattern LEVEL = Pattern.compile("(?:`(?:[^`]|``)*`|[^.`])+");
  private static final List<String> MEASUREMENTS =
      List.of("v", "vw", "`temp(C)`", "`x.y`", "`x-y`", "`a|b`", "`a+`", "`s*`", "`1`", "温度");

  /** DB stands for the database. Its device {@code al} is aligned. */
  private static final List<String> STATEMENTS =
      List.of(
          "DELETE FROM DB.d.`temp(C)`",
          "DELETE FROM DB.al.`temp(C)` WHERE time <= 1",
          "DELETE FROM DB.d.`x.y`",
          "DELETE FROM DB.al.`x.y`",
          "DELETE FROM DB.d.`a|b`, DB.d.`a+`, DB.al.`s*`",
          "DELETE FROM DB.d.`x-y`, DB.al.`1`, DB.d.温度",
          "DELETE FROM DB.*.v*",
          "DELETE FROM DB.*.*w WHERE time > 1",
          "DELETE FROM DB.`p.q`.v",
          "DELETE FROM DB.`p.q`.*",
          "DELETE FROM DB.d.**",
          "DELETE FROM DB.d",
          "DELETE FROM DB.* WHERE time = 1",
          "DELETE FROM DB.*.* WHERE time = 2",
          "DELETE FROM DB.d.other_name",
          "DELETE TIMESERIES DB.d.`temp(C)`",
          "DELETE TIMESERIES DB.d.`x.y`",
          "DELETE TIMESERIES DB.*",
          "DELETE FROM DB.**.* WHERE time = 1",
          "DELETE FROM DB.** WHERE time = 2");

  @Rule public final Iotdb iotdb = new Iotdb();

  @Test
  public void ofRowsInMemory() throws Exception {
    assertEveryEffectIsTold(false);
  }

  @Test
  public void ofFlushedRows() throws Exception {
    assertEveryEffectIsTold(true);
  }

  private void assertEveryEffectIsTold(boolean flush) throws Exception {
    String db = iotdb.treeDatabase();
    Changes changes = new Changes(iotdb, iotdb.treeTopic("'path'='" + db + ".**'"));
    List<String> untold = new ArrayList<>();
    int vanished = 0;
    for (String statement : STATEMENTS) {
      fill(db, flush);
      Set<Cells.Key> before = points(db);
      changes.next();
      iotdb.treeSql(statement.replace("DB", db));
      Set<Cells.Key> after = points(db);
      List<Change> told = changes.next();
      for (Cells.Key point : before) {
        boolean deleted =
            told.stream()
                .anyMatch(
                    c ->
                        c instanceof Delete d
                            && covers(d.paths(), d.startTime(), d.endTime(), point));
        boolean noticed =
            told.stream()
                .anyMatch(
                    c ->
                        c instanceof Notice n
                            && covers(n.paths(), n.startTime(), n.endTime(), point));
        if (deleted ? after.contains(point) : !after.contains(point) && !noticed) {
          untold.add(
              statement + (deleted ? " keeps " : " removes ") + point + "; the feed has " + told);
          break;
        }
      }
      vanished += before.size() - after.size();
    }
    assertEquals("", String.join("\n", untold));
    assertTrue(vanished > STATEMENTS.size());
  }

  private void fill(String db, boolean flush) throws Exception {
    String row = ", 1".repeat(MEASUREMENTS.size());
    for (String device : List.of("d", "al", "d.sub", "`p.q`", "`p-q`")) {
      iotdb.treeSql(
          "INSERT INTO %s.%s (time, %s) %s VALUES (1%s), (2%s)"
              .formatted(
                  db,
                  device,
                  String.join(", ", MEASUREMENTS),
                  device.equals("al") ? "ALIGNED" : "",
                  row,
                  row));
    }
    iotdb.treeSql("INSERT INTO " + db + " (time, top) VALUES (1, 1), (2, 1)");
    iotdb.treeSql("ALTER TIMESERIES " + db + ".d.vw UPSERT ALIAS = other_name");

    if (flush) {
      iotdb.treeSql("FLUSH " + db);
    }
  }

  private Set<Cells.Key> points(String db) throws Exception {
    return Cells.selectTree(iotdb.tree(), db).keys();
  }

  private static boolean covers(List<String> paths, long from, long to, Cells.Key point) {
    String series = String.join("/", levels(point.series())) + "/";
    return point.time() >= from
        && point.time() <= to
        && paths.stream()
            .anyMatch(
                path ->
                    series.matches(
                        levels(path).stream()
                            .map(DeleteEffectsIT::regex)
                            .collect(Collectors.joining())));
  }

  private static List<String> levels(String path) {
    return LEVEL.matcher(path).results().map(MatchResult::group).toList();
  }

  private static String regex(String level) {
    if (level.equals("**")) {
      return "([^/]+/)+";
    }
    String quoted = Pattern.quote(level + "/");
    return level.startsWith("`") ? quoted : quoted.replace("*", "\\E[^/]*\\Q");
  }

  @Test
  public void droppingASeriesByItsAliasDeletesNoValue() throws Exception {
    String db = iotdb.treeDatabase();
    Changes changes = new Changes(iotdb, iotdb.treeTopic("'path'='" + db + ".**'"));
    fill(db, false);
    Set<Cells.Key> before = points(db);
    changes.next();
    iotdb.treeSql("DELETE TIMESERIES " + db + ".d.other_name");
    assertEquals(Set.of("delete from DB.d.other_name"), Set.copyOf(changes.nextAsText(db)));
    iotdb.treeSql("CREATE TIMESERIES " + db + ".d.vw DOUBLE");
    assertEquals(before, points(db));
  }

  @Test
  public void aDeleteThatIotdbRefusesIsANoticeAndNoDelete() throws Exception {
    String db = iotdb.treeDatabase();
    Changes changes = new Changes(iotdb, iotdb.treeTopic("'path'='" + db + ".**'"));
    iotdb.treeSql("INSERT INTO " + db + ".d (time, `a(`, v) VALUES (1, 1, 1)");
    changes.next();
    // IoTDB fails on the first name, which is no regular expression, and never gets to the second.
    String delete = "DELETE FROM DB.d.`a(`, DB.d.v WHERE time <= 5".replace("DB", db);
    assumeTrue("IoTDB 1.3 does not refuse this delete", Host.IOTDB.hasTableModel());
    assertThrows(StatementExecutionException.class, () -> iotdb.treeSql(delete));
    assertEquals(
        Set.of(
            "delete with an unknown effect in DB.d.v, through time 5",
            "delete with an unknown effect in DB.d.*, through time 5"),
        Set.copyOf(changes.nextAsText(db)));
  }
}
