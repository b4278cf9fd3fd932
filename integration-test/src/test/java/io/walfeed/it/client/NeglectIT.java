package io.walfeed.it.client;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.Rule;
import org.junit.Test;

/**
 * What the client and the commands say of groups that have expired, and of a folder that is gone.
 */
public class NeglectIT {
  private static Sandbox sandbox;

  @Rule public final Iotdb iotdb = new Iotdb(() -> sandbox);

  private final Clients clients = new Clients(iotdb);

  @BeforeClass
  public static void start() {
    sandbox =
        SharedSandbox.builder("neglect")
            .set("subscription_consensus_group_idle_expiry_in_ms", "3000")
            .jvmFlag("-XX:TieredStopAtLevel=1")
            .start();
  }

  @AfterClass
  public static void stop() {
    if (sandbox != null) {
      sandbox.close();
    }
  }

  @Test
  public void aGroupThatReturnsAfterItsExpiryIsToldOnce() throws Exception {
    String device = iotdb.treeDatabase() + ".d";
    String topic = iotdb.treeTopic("'path'='" + device + ".**'");
    for (String group : List.of("polls", "seeks", "tails")) {
      clients.subscribe(group, topic).close();
    }
    Rows.write(iotdb.tree(), device, 0, 2);
    WalfeedAdmin admin = clients.admin();
    Await.until(
        "all have expired",
        () -> admin.status().groups().stream().allMatch(group -> group.failure() != null));

    WalfeedConsumer polls = clients.subscribe("polls", topic);
    WalfeedConsumer seeks = clients.subscribe("seeks", topic);
    seeks.seekToEnd();
    Rows.write(iotdb.tree(), device, 2, 3);
    assertMentions(Clients.assertPollFails(Kind.STREAM_FAILED, polls), "expired");
    assertEquals(List.of(2L), Clients.times(Clients.drain(polls)));
    assertEquals(List.of(2L), Clients.times(Clients.drain(seeks)));
    String tail = "tail --until-caught-up --format jsonl --group tails --topic " + topic;
    assertMentions(clients.run(6, tail), "expired");
  }

  @Test
  public void doctorReportsTheTrueFreeSpaceWithoutTheRetentionFolder() throws Exception {
    Path folder = iotdb.node().walDir().resolveSibling("walfeed");
    Files.move(folder, folder.resolveSibling("moved away"));
    String report = clients.run(0, "doctor");
    assertFalse(report, report.contains(" 0 B of disk"));
    long free = clients.admin().nodes().get(0).agent().freeDiskBytes();
    assertTrue(free + " bytes", free > Files.getFileStore(sandbox.dir()).getUsableSpace() / 2);
  }
}
