package io.walfeed.it.replay;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.Sql;
import java.util.ArrayList;
import java.util.List;
import org.junit.Rule;
import org.junit.Test;

/** What IoTDB does not return is not thereby deleted. */
public class ErasureIT {
  private static final long HOUR_MS = 3_600_000;

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();

  private final long now = System.currentTimeMillis();

  @Test
  public void aUserWhoCannotListSeriesIsToldTheGrantAndErasesNothing() throws Exception {
    String database = iotdb.treeDatabase();
    String table = database.substring("root.".length());
    String user = Replays.newUser(iotdb);
    Replays replays =
        new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url(), user);
    iotdb.treeSql("GRANT READ_DATA ON " + database + ".** TO USER " + user);
    iotdb.treeSql("GRANT READ_SCHEMA ON " + database + ".other.** TO USER " + user);
    String grant = "GRANT READ_SCHEMA ON " + database + ".** TO USER " + user;
    Rows.write(iotdb.tree(), database + ".d", 0, 5);
    assertMentions(replays.run(4, "replay", "--copy-existing"), grant);
    assertFalse(replays.hasGroup());

    assertMentions(replays.catchUp(), "will stop when it has to copy", grant);
    Rows.write(iotdb.tree(), database + ".d", 5, 8);
    replays.catchUp();
    assertMentions(replays.run(4, "verify"), grant);
    replays.orderRepair(db, database, "");
    assertMentions(replays.run(4, "replay"), grant);
    replays.deleteGroup();
    assertMentions(replays.run(4, "replay", "--copy-existing", "--allow-erase"), grant);
    assertEquals(3, db.count(table));

    String role = Names.unique("role");
    iotdb.treeSql("CREATE ROLE " + role);
    iotdb.closeLater(() -> iotdb.treeSql("DROP ROLE " + role));
    iotdb.treeSql("GRANT WRITE_SCHEMA ON " + database + ".** TO ROLE " + role);
    iotdb.treeSql("GRANT ROLE " + role + " TO " + user);
    replays.catchUp("--copy-existing");
    replays.assertEqual(8);
  }

  @Test
  public void aUserFromWhomATableMayBeHiddenIsToldTheGrantAndErasesNothing() throws Exception {
    Host.assumeTablePrivileges();
    String database = iotdb.tableDatabase();
    String user = Replays.newUser(iotdb);
    Replays replays =
        new Replays(iotdb, iotdb.tableTopic("'database'='" + database + "'"), db.url(), user);
    iotdb.tableSql("CREATE TABLE t (k STRING TAG, v INT32 FIELD)");
    assertMentions(replays.run(4, "replay"), database + ".t");
    iotdb.tableSql("GRANT SELECT ON TABLE t TO USER " + user);
    String grant = "GRANT SELECT ON DATABASE " + database + " TO USER " + user;
    assertMentions(replays.catchUp(), "will stop when it has to copy", grant);
    iotdb.tableSql("INSERT INTO t(time, k, v) VALUES (1, 'a', 1)");
    replays.catchUp();
    assertMentions(replays.run(4, "verify"), grant);
    replays.orderRepair(db, database, "t");
    assertMentions(replays.run(4, "replay"), grant);
    assertMentions(replays.run(4, "replay", "--copy-existing", "--allow-erase"), grant);
    iotdb.tableSql("REVOKE SELECT ON TABLE t FROM USER " + user);
    replays.run(4, "replay", "--copy-existing", "--allow-erase");
    assertEquals(1, db.count("t"));

    String role = Names.unique("role");
    iotdb.tableSql("CREATE ROLE " + role);
    iotdb.closeLater(() -> iotdb.tableSql("DROP ROLE " + role));
    iotdb.tableSql("GRANT SELECT ON DATABASE " + database + " TO ROLE " + role);
    iotdb.tableSql("GRANT ROLE " + role + " TO " + user);
    replays.catchUp();
    replays.assertEqual(1);
  }

  @Test
  public void aTtlAboveTheUsersGrantStillProtectsItsRows() throws Exception {
    String database = iotdb.treeDatabase();
    String line = database + ".line";
    String user = Replays.newUser(iotdb);
    Replays replays =
        new Replays(iotdb, iotdb.treeTopic("'path'='" + line + ".**'"), db.url(), user);
    iotdb.treeSql("GRANT READ_DATA, READ_SCHEMA ON " + line + ".** TO USER " + user);
    replays.catchUp();
    Rows.write(iotdb.tree(), line + ".d", 0, 2);
    replays.catchUp();
    iotdb.treeSql("SET TTL TO " + database + ".** " + HOUR_MS);
    replays.orderRepair(db, database, "");
    if (Replays.hostHidesTtls()) {
      String grant = "GRANT READ_SCHEMA ON root.** TO USER " + user;
      assertMentions(replays.run(4, "replay", "--until-caught-up"), "hides TTLs", grant);
      iotdb.treeSql(grant);
    }
    assertMentions(replays.catchUp(), "2 past a TTL");
    assertEquals(2, db.count(database.substring("root.".length())));
  }

  @Test
  public void rowsPastATtlOutliveAGapAndARepairAndTheTtlItself() throws Exception {
    String database = iotdb.treeDatabase();
    String table = database.substring("root.".length());
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    replays.catchUp();
    Oracle oracle = Oracle.ofTree();
    for (long time : new long[] {1, 2, now}) {
      iotdb.treeSql("INSERT INTO %s.d(time, v) VALUES (%d, 'x')".formatted(database, time));
      oracle.wrote(Oracle.device(database + ".d"), time, "v", "x");
    }
    replays.catchUp();
    iotdb.treeSql("SET TTL TO " + database + ".** " + HOUR_MS);
    replays.deleteGroup();
    assertMentions(replays.catchUp("--copy-existing"), "Left 2 rows", "2 past a TTL", ", 2 left");
    oracle.assertHeldBy(db, table);

    // The row at time 0 stands for an expired point that compaction has removed for good.
    iotdb.treeSql("UNSET TTL FROM " + database + ".**");
    db.execute(
        "INSERT INTO %s (device, time, v) VALUES ('%2$s.d', 'epoch', 'x'), ('%2$s.d', date_trunc('second', now()) + '1 min', 'stray')"
            .formatted(table, database));
    oracle.wrote(Oracle.device(database + ".d"), 0, "v", "x");
    replays.orderRepair(db, database, "");
    assertMentions(replays.catchUp(), "Erased 1 row", "1 past a TTL", ", 1 erased");
    oracle.assertHeldBy(db, table);

    assertMentions(replays.catchUp("--copy-existing", "--allow-erase"), "Erased 1 row");
    replays.assertEqual(3);
  }

  @Test
  public void aRepairOfATableSparesWhatIsPastItsTtlInBothLayouts() throws Exception {
    String database = iotdb.tableDatabase();
    Replays replays =
        new Replays(iotdb, iotdb.tableTopic("'database'='" + database + "'"), db.url());
    iotdb.tableSql("CREATE TABLE t (k STRING TAG, v INT32 FIELD)");
    iotdb.tableSql("INSERT INTO t(time, k, v) VALUES (1, 'a', 1), (" + now + ", 'a', 2)");
    String[][] layouts = {
      {"--name", "w", "--schema", "w"}, {"--name", "n", "--schema", "n", "--layout", "narrow"}
    };
    for (String[] layout : layouts) {
      replays.catchUp(with(layout, "--copy-existing"));
    }
    iotdb.tableSql("ALTER TABLE t SET PROPERTIES ttl=" + HOUR_MS);
    db.execute("INSERT INTO w.t (k, time, v) VALUES ('b', date_trunc('second', now()), 3)");
    db.execute(
        "INSERT INTO n.t (k, time, measurement, value_int32) VALUES ('b', date_trunc('second', now()), 'v', 3)");
    replays.orderRepair(db, database, "t");
    for (String[] layout : layouts) {
      assertMentions(replays.catchUp(layout), "Erased 1 row", "Left 1 row", "1 past a TTL");
    }
    db.assertRows("SELECT v FROM w.t ORDER BY time", "1", "2");
    db.assertRows("SELECT value_int32 FROM n.t ORDER BY time", "1", "2");
  }

  @Test
  public void aNoticeErasesWithinItsRangeAndNowhereElse() throws Exception {
    String database = iotdb.treeDatabase();
    String table = database.substring("root.".length());
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    replays.catchUp();
    iotdb.treeSql(
        "INSERT INTO %s.h(time, `x.y`, `x-y`) VALUES (1, 1, 1), (5, 5, 5), (9, 9, 9)"
            .formatted(database));
    replays.catchUp();
    db.execute(
        "INSERT INTO %s (device, time, \"x-y\") VALUES ('%s.h', 'epoch'::timestamptz + '3 ms', 3)"
            .formatted(table, database));
    // IoTDB 2.0 reads the name as a regular expression, and deletes both series.
    for (int time : new int[] {1, 9}) {
      iotdb.treeSql("DELETE FROM %s.h.`x.y` WHERE time = %d".formatted(database, time));
    }
    String rows = "SELECT \"x.y\", \"x-y\" FROM " + table + " ORDER BY time";
    if (Sql.rows(iotdb.tree(), "SELECT `x-y` FROM " + database + ".h").size() == 1) {
      assertMentions(replays.catchUp(), "Erased ", " erased");
      db.assertRows(rows, "null|3", "5|5");
    } else {
      assertMentions(replays.catchUp(), "Left 1 row");
      db.assertRows(rows, "null|1", "null|3", "5|5", "null|9");
    }
  }

  private static String[] with(String[] flags, String more) {
    List<String> all = new ArrayList<>(List.of(flags));
    all.add(more);
    return all.toArray(String[]::new);
  }
}
