package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.log.LiveRegion;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** A stepped broker with one region, and a topic that keeps no committed WAL. */
public abstract class BrokerTestBase {
  public static final byte[] SELECTED = WalFixture.row("root.db.in", 1, 1);
  public static final byte[] OTHER = WalFixture.row("root.db.out", 1, 1);
  public static final long EXPIRY_MS = 3_600_000;

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();
  @Rule public final Timeout hang = Timeout.seconds(120);

  public BrokerRig rig;
  public LiveRegion region;

  @Before
  public void startBroker() throws IOException {
    rig =
        new BrokerRig(
            folder.getRoot().toPath(),
            Map.of(
                Setting.GROUP_IDLE_EXPIRY_IN_MS, Long.toString(EXPIRY_MS),
                Setting.REMOVAL_WAIT_IN_MS, "0",
                Setting.MEMORY_BUDGET_IN_BYTES, "2MB"));
    rig.createTopic(RawClient.TOPIC, "root.db.in", "retention.bytes", "0");
    region = rig.createRegion("root.db");
  }

  @After
  public void stopBroker() throws IOException {
    rig.close();
  }

  public RawClient join(String group) {
    return RawClient.joined(rig, group, "member");
  }

  /** Writes a WAL file that only the agent keeps. */
  public void writeFile(byte[]... entries) throws IOException {
    region.write(entries);
    region.roll();
    region.deleteOutdatedFiles();
  }

  /** Saves the progress, and deletes what that frees. */
  public void settle() {
    rig.threads().runPeriodicTasks();
    rig.threads().runPeriodicTasks();
  }

  public List<String> groups() {
    return rig.broker().metrics().groups().stream().map(group -> group.key().group()).toList();
  }
}
