package io.walfeed.it.faults;

import static io.walfeed.it.support.Errors.assertRefused;
import static org.junit.Assume.assumeNotNull;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.official.OfficialConsumer;
import java.io.File;
import java.util.Map;
import org.junit.ClassRule;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.RuleChain;
import org.junit.rules.TemporaryFolder;

/**
 * Fills a real disk with retained WAL, under the default floor. It needs a folder on a file system
 * of about 64 MB, named by {@code -Dwalfeed.smallDisk=DIR}. {@link RetentionIT} shows the same on
 * any disk, by raising the floor.
 */
public class FullDiskIT {
  private static final String SMALL_DISK = System.getProperty("walfeed.smallDisk");
  private static final FaultSandbox SANDBOX = new FaultSandbox("full-disk");
  private static final TemporaryFolder FOLDER =
      new TemporaryFolder(SMALL_DISK == null ? null : new File(SMALL_DISK));

  @ClassRule public static final RuleChain RULES = RuleChain.outerRule(FOLDER).around(SANDBOX);
  @Rule public final Iotdb iotdb = new Iotdb(SANDBOX);

  @Test
  public void writersAndAHealthyGroupGoOn() throws Exception {
    assumeNotNull(SMALL_DISK);
    long diskBytes = FOLDER.getRoot().getTotalSpace();
    SANDBOX.keepWalIn(FOLDER.getRoot().toPath());
    SANDBOX.runWith(Map.of(FaultSandbox.PREFIX + "retention_min_free_disk_in_bytes", "auto"));
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    String slow = Names.unique("slow");
    iotdb.subscribe(slow, topic).close();
    OfficialConsumer healthy = iotdb.subscribe(Names.unique("g"), topic);

    int step = 4;
    for (long from = 0; from * FaultSandbox.WAL_FILE_BYTES < diskBytes * 3 / 2; from += step) {
      new Feed().drain(healthy, Backlog.write(SANDBOX, iotdb.tree(), db, from, from + step));
      iotdb.treeSql("FLUSH " + db);
    }

    assertRefused(() -> iotdb.subscribe(slow, topic).poll(Await.TIMEOUT), "lost", db, "reset");
  }
}
