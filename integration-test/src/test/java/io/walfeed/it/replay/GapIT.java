package io.walfeed.it.replay;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertFalse;

import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;

/** A replay that ends well has left nothing out. */
public class GapIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();

  private final Oracle oracle = Oracle.ofTree();
  private String database;
  private String table;
  private Replays replays;

  @Before
  public void createTopic() throws Exception {
    database = iotdb.treeDatabase();
    table = database.substring("root.".length());
    replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
  }

  private void write(long time) throws Exception {
    iotdb.treeSql("INSERT INTO %s.d(time, v) VALUES (%d, 'x')".formatted(database, time));
    oracle.wrote(Oracle.device(database + ".d"), time, "v", "x");
  }

  @Test
  public void aRestoredTargetGetsAStreamThatBeganAfterTheBackup() throws Exception {
    replays.catchUp();
    Replays.Backup backup = Replays.backUp(db);
    write(1);
    replays.catchUp();
    backup.restore();
    assertFalse(replays.catchUp().contains("Copying"));
    oracle.assertHeldBy(db, table);
  }

  @Test
  public void aRestoredTargetHasAGapWhereARegionHasGone() throws Exception {
    replays.catchUp();
    write(1);
    replays.catchUp();
    Replays.Backup backup = Replays.backUp(db);
    iotdb.treeSql("DROP DATABASE " + database);
    replays.catchUp();
    try (WalfeedAdmin admin = replays.admin()) {
      Await.until("the stream is gone", () -> admin.describe(replays.topic()).streams().isEmpty());
    }
    backup.restore();
    assertMentions(replays.run(1, "replay"), "their region is gone", database, "--copy-existing");
    assertMentions(replays.catchUp("--copy-existing"), "Left 1 row");
    replays.catchUp();
  }

  @Test
  public void aFailedStartLeavesNoGroupAndNoProgress() throws Exception {
    write(1);
    db.execute("CREATE SCHEMA locked");
    replays.run(4, "replay", "--copy-existing", "--schema", "locked");
    assertFalse(replays.hasGroup());
    assertFalse(replays.catchUp("--copy-existing").contains("gap"));
    oracle.assertHeldBy(db, table);
  }
}
