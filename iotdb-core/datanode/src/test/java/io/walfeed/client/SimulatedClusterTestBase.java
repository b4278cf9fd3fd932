package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.SimulatedCluster.Origin;
import io.walfeed.log.LiveRegion;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.function.ThrowingRunnable;
import org.junit.rules.TemporaryFolder;

/** For tests that step the real client against two real brokers, with no fault but their own. */
public abstract class SimulatedClusterTestBase {
  static final Origin FIRST = new Origin(1, 1);
  static final Origin SECOND = new Origin(1, 2);
  static final Origin REMOTE = new Origin(2, 1);

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();
  SimulatedCluster cluster;

  @Before
  public void startCluster() throws IOException {
    cluster = new SimulatedCluster(folder.getRoot().toPath(), new Random(1), "0");
  }

  @After
  public void stopCluster() throws IOException {
    cluster.close();
  }

  RegionStream stream(Origin origin) {
    return new RegionStream(
        origin.node(), origin.region(), cluster.region(origin).log().name().incarnation());
  }

  /** What the consumer is given in six seconds. */
  List<Change> read(WalfeedConsumer consumer) {
    List<Change> changes = new ArrayList<>();
    for (int round = 0; round < 20; round++) {
      cluster.runRound();
      changes.addAll(consumer.poll(Duration.ZERO));
    }
    return changes;
  }

  static List<Integer> numbers(List<Change> changes) {
    return changes.stream().map(SimulatedCluster::numberOf).toList();
  }

  static WalfeedException assertFails(
      WalfeedException.Kind kind, String part, ThrowingRunnable call) {
    WalfeedException failure = assertThrows(WalfeedException.class, call);
    assertEquals(failure.getMessage(), kind, failure.kind());
    assertTrue(failure.getMessage(), failure.getMessage().contains(part));
    return failure;
  }
}
