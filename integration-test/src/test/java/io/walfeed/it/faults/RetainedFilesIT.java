package io.walfeed.it.faults;

import static io.walfeed.it.support.Errors.assertRefused;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.google.common.io.MoreFiles;
import io.walfeed.cli.WalfeedCommand;
import io.walfeed.client.SeekTarget;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.events.Changes;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.official.OfficialConsumer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.ClassRule;
import org.junit.Rule;
import org.junit.Test;

/** What disks and people do to the retention folder. */
public class RetainedFilesIT {
  @ClassRule public static final FaultSandbox SANDBOX = new FaultSandbox("files");
  @Rule public final Iotdb iotdb = new Iotdb(SANDBOX);

  private final String group = Names.unique("g");

  private static Path fileHolding(String database, String text) throws IOException {
    for (Path file : SANDBOX.retained(database)) {
      if (Files.readString(file, ISO_8859_1).contains(text)) {
        return file;
      }
    }
    throw new AssertionError("no retained file holds " + text);
  }

  /** One restart serves three faults, each in a database of its own. */
  @Test
  public void damageDoneWhileStoppedIsReported() throws Exception {
    SANDBOX.runWith(Map.of());
    String deletes = iotdb.treeDatabase();
    String flipped = iotdb.treeDatabase();
    String deletesTopic = iotdb.treeTopic("'path'='" + deletes + ".**'");
    String flippedTopic = iotdb.treeTopic("'path'='" + flipped + ".**'");
    Changes changes = new Changes(iotdb, deletesTopic, group);
    new Changes(iotdb, flippedTopic, group).consumer().close();
    iotdb.treeSql("INSERT INTO " + flipped + ".d (time, v) VALUES (1, 'intact')");
    iotdb.treeSql("INSERT INTO " + deletes + ".d (time, v) VALUES (1, 'row'), (2, 'row')");
    iotdb.treeSql("DELETE FROM " + deletes + ".d.v WHERE time = 1");
    iotdb.treeSql("INSERT INTO " + deletes + ".d (time, v) VALUES (3, 'row')");
    changes.next();
    changes.consumer().commit();
    changes.consumer().close();
    iotdb.treeSql("DELETE FROM " + deletes + ".d.v WHERE time = 2");
    OfficialConsumer connected = iotdb.subscribe(Names.unique("g"), deletesTopic);
    connected.poll(Feed.POLL_MS);
    int logStart = SANDBOX.node().log().length();
    SANDBOX.node().stop();
    assertEquals(
        "a clean stop is quiet",
        List.of(),
        SANDBOX
            .node()
            .log()
            .substring(logStart)
            .lines()
            .filter(line -> line.contains("ERROR") && line.contains("Walfeed"))
            .toList());

    Path journal = fileHolding(deletes, "row");
    Files.delete(
        journal.resolveSibling(journal.getFileName().toString().replace(".wal", ".events")));
    Path wal = fileHolding(flipped, "intact");
    Files.writeString(
        wal, Files.readString(wal, ISO_8859_1).replace("intact", "intacu"), ISO_8859_1);
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    assertEquals(
        6, WalfeedCommand.run(Map.of(), out, out, "wal", "verify", wal.getParent().toString()));
    assertTrue(out.toString(), out.toString().contains("fails its checksum"));

    SANDBOX.node().start();
    iotdb.reconnect();
    assertEquals(
        List.of("unobserved changes possible in DB.**"),
        new Changes(iotdb, deletesTopic, group).nextAsText(deletes));
    assertRefused(
        new Changes(iotdb, flippedTopic, group)::next, wal.toString(), "fails its checksum");
  }

  @Test
  public void aFolderThatIsRemovedWhileTheNodeRunsIsMadeAgain() throws Exception {
    SANDBOX.runWith(Map.of());
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    iotdb.subscribe(group, topic).close();
    Backlog.write(SANDBOX, iotdb.tree(), db, 0, 2);
    Backlog.awaitHostDeletion(SANDBOX, iotdb.tree(), db);
    Path folder =
        SANDBOX.retained(db).stream()
            .filter(file -> file.toFile().length() > FaultSandbox.WAL_FILE_BYTES)
            .findAny()
            .orElseThrow()
            .getParent();
    Path removed = Files.move(folder.getParent(), folder.getParent().resolveSibling("removed"));
    MoreFiles.deleteRecursively(removed);
    Await.until("the folder is back", () -> Files.exists(folder.resolve("region")));
    Cells written = Rows.write(iotdb.tree(), db + ".d.e", 0, 5);

    OfficialConsumer consumer = iotdb.subscribe(group, topic);
    assertRefused(() -> consumer.poll(Await.TIMEOUT), "is lost", "reset");
    try (WalfeedAdmin admin = SANDBOX.admin()) {
      admin.reset(topic, group, SeekTarget.beginning());
      Await.until("the disk shows", () -> admin.nodes().get(0).agent().freeDiskBytes() > 0);
    }
    new Feed().drain(consumer, written);
  }
}
