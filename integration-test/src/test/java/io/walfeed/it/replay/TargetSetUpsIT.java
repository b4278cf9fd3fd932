package io.walfeed.it.replay;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.postgres.PgBouncer;
import java.util.ArrayList;
import java.util.List;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** The commands, from a real IoTDB, against what docs/postgresql.md allows a target to be. */
public class TargetSetUpsIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private String database;
  private String table;

  private Replays treeTopic(String target) throws Exception {
    database = iotdb.treeDatabase();
    table = database.substring("root.".length());
    return new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), target);
  }

  private void tree(String... statements) throws Exception {
    for (String statement : statements) {
      iotdb.treeSql(statement.replace("DB", database));
    }
  }

  @Test
  public void frozenBackendsAreReportedAndRetriedUntilTheyHaveGone() throws Exception {
    RandomChanges changes = RandomChanges.ofTree(iotdb, 1);
    Replays replays = new Replays(iotdb, changes.topic, db.url());
    Replays.Child replay = replays.start("--workers", "2");
    replay.awaitOutput("following");
    List<Freeze> frozen = new ArrayList<>();
    try {
      for (String pid :
          db.rows(
              "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND usename = 'replay'")) {
        frozen.add(new Freeze(Integer.parseInt(pid)));
      }
      changes.make(20);
      replay.awaitOutput("does not answer");
      replay.awaitOutput("timed out");
      replay.awaitOutput("was told to end");
    } finally {
      frozen.forEach(Freeze::close);
    }
    Await.untilAsserted(() -> changes.oracle.assertHeldBy(db, changes.table));
    replay.stopCleanly();
  }

  @Test
  public void aSmallPoolInFrontOfAPublishedDatabaseWithOddSettings() throws Exception {
    db.execute("CREATE PUBLICATION everything FOR ALL TABLES");
    for (String setting :
        List.of(
            "statement_timeout = '200ms'",
            "default_transaction_read_only = on",
            "extra_float_digits = -10",
            "bytea_output = escape",
            "quote_all_identifiers = on",
            "search_path = ''")) {
      db.execute("ALTER ROLE replay IN DATABASE " + db.name() + " SET " + setting);
    }
    try (PgBouncer pooler =
        new PgBouncer(
            SharedPostgres.get(),
            folder.getRoot().toPath(),
            "pool_mode = session",
            "default_pool_size = 5")) {
      String name = iotdb.tableDatabase();
      iotdb.tableSql("CREATE TABLE t (k STRING TAG, d DOUBLE FIELD, x BLOB FIELD)");
      iotdb.tableSql(
          "INSERT INTO t(time, k, d, x) VALUES (1, null, 0.30000000000000004, X'005c'), (2, 'a', 1, null)");
      Replays replays =
          new Replays(iotdb, iotdb.tableTopic("'database'='" + name + "'"), pooler.url(db.name()));
      assertMentions(
          replays.catchUp("--copy-existing", "--latest", "--workers", "8"), "room for 3 of 8");
      iotdb.tableSql("DELETE FROM t WHERE k = 'a'");
      replays.catchUp("--workers", "1");
      db.assertRows("SELECT k, d, x FROM t", "null|0.30000000000000004|\\x005c");
      replays.assertEqual(2);
      db.execute("UPDATE t SET d = 0.3");
      replays.run(1, "verify");
    }
  }

  @Test
  public void aSeriesThatWasRecreatedWithAnotherTypeKeepsEveryValue() throws Exception {
    Replays replays = treeTopic(db.url());
    replays.catchUp();
    tree(
        "CREATE TIMESERIES DB.a.x INT32",
        "CREATE TIMESERIES DB.b.x INT32",
        "INSERT INTO DB.a(time, x) VALUES (1, 1)",
        "INSERT INTO DB.b(time, x) VALUES (1, 2)",
        "DELETE TIMESERIES DB.b.x",
        "CREATE TIMESERIES DB.b.x TEXT",
        "INSERT INTO DB.b(time, x) VALUES (1, 'two')");

    replays.catchUp("--latest");
    db.assertRows("SELECT x, x_text FROM " + table + " ORDER BY device", "1|null", "null|two");
    db.assertRows(
        "SELECT value_int32, value_text FROM " + table + "_latest ORDER BY device",
        "1|null",
        "null|two");
    replays.assertEqual(2);
  }

  @Test
  public void aDroppedAttributeLosesItsValuesInBothLayouts() throws Exception {
    Host.assumeAttributesInWal();
    String name = iotdb.tableDatabase();
    iotdb.tableSql(
        "CREATE TABLE t (k STRING TAG, gone STRING ATTRIBUTE, kept STRING ATTRIBUTE, v INT32 FIELD)");
    Replays replays = new Replays(iotdb, iotdb.tableTopic("'database'='" + name + "'"), db.url());
    String[] narrow = {"--name", "n", "--schema", "n", "--layout", "narrow", "--copy-existing"};
    replays.catchUp();
    for (int device = 0; device < 6; device++) {
      iotdb.tableSql(
          "INSERT INTO t(time, k, gone, kept, v) VALUES (1, 'd%d', 'g', 'k', 1)".formatted(device));
    }
    replays.catchUp(narrow);
    iotdb.tableSql("ALTER TABLE t DROP COLUMN gone");
    replays.catchUp();
    replays.catchUp(narrow);
    for (String target : List.of("t", "n.t")) {
      db.assertRows("SELECT gone, kept, count(*) FROM " + target + " GROUP BY 1, 2", "null|k|6");
    }
  }

  @Test
  public void aLatin1DatabaseSetsAsideWhatItCannotHoldByCopyAndByFeed() throws Exception {
    String name = SharedPostgres.get().createDatabase("ENCODING LATIN1 TEMPLATE template0");
    Replays replays = treeTopic(SharedPostgres.get().url(name));
    for (int time = 1; time <= 2; time++) {
      tree(
          "INSERT INTO DB.a(time, s) VALUES (" + time + ", '5 €')",
          "INSERT INTO DB.b(time, 温度) VALUES (" + time + ", 1)",
          "INSERT INTO DB.温(time, s) VALUES (" + time + ", 'x')",
          "INSERT INTO DB.c(time, s) VALUES (" + time + ", '5 £')");
      assertMentions(replays.catchUp("--copy-existing", "--rejects"), "3 rejected");
    }
    String differences = replays.run(1, "verify");
    assertEquals(
        differences,
        3,
        differences.lines().filter(line -> line.contains("0 in PostgreSQL")).count());
  }

  @Test
  public void aRoleThatMayOnlyReadCanVerify() throws Exception {
    Replays replays = treeTopic(db.url());
    tree("INSERT INTO DB.d(time, v) VALUES (1, 1)");
    replays.catchUp("--copy-existing");
    String role = "reader_" + db.name();
    db.execute(
        "CREATE ROLE %1$s LOGIN; GRANT CONNECT ON DATABASE %2$s TO %1$s"
            .formatted(role, db.name()));
    Replays reader = new Replays(iotdb, replays.topic(), db.url() + "?user=" + role);
    assertMentions(reader.run(4, "verify"), "GRANT USAGE ON SCHEMA _walfeed TO " + role);
    db.execute(
        "GRANT USAGE ON SCHEMA public, _walfeed TO %1$s; GRANT SELECT ON ALL TABLES IN SCHEMA _walfeed TO %1$s"
            .formatted(role));
    assertMentions(reader.run(4, "verify"), "GRANT SELECT ON public." + table + " TO " + role);
    db.execute("GRANT SELECT ON " + table + " TO " + role);
    reader.assertEqual(1);
  }
}
