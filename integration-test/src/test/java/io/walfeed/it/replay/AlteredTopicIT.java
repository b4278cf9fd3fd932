package io.walfeed.it.replay;

import static io.walfeed.it.support.Errors.assertMentions;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Rows;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.junit.Rule;
import org.junit.Test;

/** A replay whose topic has filters, and is altered. */
public class AlteredTopicIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();

  @Test
  public void aRunningReplayCopiesWhatIsAddedAndStopsAtAValueFilter() throws Exception {
    String database = iotdb.treeDatabase();
    String count = "SELECT count(*) FROM " + database.substring("root.".length());
    String topic =
        iotdb.treeTopic("'path'='" + database + ".**', 'exclude-path'='" + database + ".b.*'");
    Replays replays = new Replays(iotdb, topic, db.url());
    replays.catchUp();
    Rows.write(iotdb.tree(), database + ".a", 0, 3);
    Rows.write(iotdb.tree(), database + ".b", 0, 20);
    replays.catchUp();
    db.assertRows(count, "3");

    try (Replays.Child running = replays.start()) {
      Rows.write(iotdb.tree(), database + ".a", 3, 4);
      Await.untilAsserted(() -> db.assertRows(count, "4"));
      replays.admin().alterTopic(topic, Map.of(), List.of("exclude-path"));
      Await.untilAsserted(() -> db.assertRows(count, "24"));

      replays.admin().alterTopic(topic, Map.of("value-filter", "time < 0"), List.of());
      Await.until("the replay stops", () -> !running.process().isAlive());
      assertMentions(Files.readString(running.log()), "has a value-filter", "stale row");
    }
    Rows.write(iotdb.tree(), database + ".a", 4, 10);
    replays.admin().alterTopic(topic, Map.of(), List.of("value-filter"));
    replays.catchUp();
    replays.assertEqual(30);
  }

  @Test
  public void aTablesCopyAndFeedObeyTheSameFilters() throws Exception {
    String database = iotdb.tableDatabase();
    iotdb.tableSql("CREATE TABLE t (site STRING TAG, v INT32 FIELD, secret INT32 FIELD)");
    String topic =
        iotdb.tableTopic(
            "'database'='"
                + database
                + "', 'tag-filter'='site != \"s\"', 'column-filter'='column_name != \"secret\"'");
    Replays replays = new Replays(iotdb, topic, db.url());
    for (int time = 1; time <= 2; time++) {
      iotdb.tableSql(
          "INSERT INTO t(time, site, v, secret) VALUES (%1$d, 'n', %1$d, 9), (%1$d, 's', 7, 9)"
              .formatted(time));
      replays.catchUp("--copy-existing");
    }
    db.assertRows(
        "SELECT site, v, to_jsonb(t)::text LIKE '%secret%' FROM t ORDER BY v", "n|1|f", "n|2|f");
    replays.assertEqual(2);

    replays.admin().alterTopic(topic, Map.of(), List.of("column-filter"));
    replays.catchUp();
    db.assertRows("SELECT site, v, secret FROM t ORDER BY v", "n|1|9", "n|2|9");
  }
}
