package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.log.LiveRegion;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** DataNode 1 restarts before any takeover. Its replica delivers what it may have lost. */
public class LostWriteTest {
  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();

  private ReplicatedCluster cluster;

  @Before
  public void start() throws IOException {
    cluster = new ReplicatedCluster(folder.getRoot().toPath(), 2, Map.of(), new Random(1));
  }

  @After
  public void stop() throws IOException {
    cluster.close();
  }

  @Test
  public void writesThatACrashTookFromTheirOriginComeFromTheReplicaAfterAQuickRestart()
      throws IOException {
    List<Long> before = cluster.write(1, 50);
    cluster.run(3_000);
    List<Long> lost = List.of(cluster.write(1, false, true), cluster.write(1, false, true));
    cluster.replicate(1, 2, 2);
    cluster.crash(1);
    cluster.tick();
    cluster.restart(1, 0);
    cluster.tick();
    // These have the same indexes.
    List<Long> after = cluster.write(1, 50);
    cluster.run(5_000);
    assertEquals(lost, cluster.deliveredBy(2));
    assertEquals(Stream.concat(before.stream(), after.stream()).toList(), cluster.deliveredBy(1));
  }

  private void replicateCrashAndRestart() throws IOException {
    cluster.replicate(1, 2, 2);
    cluster.crash(1);
    cluster.tick();
    cluster.restart(1, 0);
    cluster.run(10_000);
  }

  @Test
  public void aWriteOfWhichACrashHasLeftOnlyAPartComesWholeFromTheReplica() throws IOException {
    cluster.write(1, 50);
    cluster.run(3_000);
    List<Long> cut = cluster.writeAcrossAFlush(1);
    replicateCrashAndRestart();
    assertEquals(cut, cluster.deliveredBy(2));
    assertEquals(1, cluster.repeats());
  }

  @Test
  public void aSyncedWriteComesOnceThoughACrashHasTakenItsSeparator() throws IOException {
    cluster.node(1).rig.host.writesWaitForWal = true;
    List<Long> times = new ArrayList<>(cluster.write(1, 50));
    cluster.run(3_000);
    times.add(cluster.writeSynced(1));
    replicateCrashAndRestart();
    assertEquals(times, cluster.deliveredBy(1));
    assertEquals(List.of(), cluster.deliveredBy(2));
  }

  @Test
  public void aLostWriteComesFromTheReplicaThoughAFailedOneHasLeftItsIndex() throws IOException {
    cluster.write(1, 50);
    cluster.run(3_000);
    long failed = cluster.write(1, false, false);
    cluster.node(1).runBackgroundWork(false);
    long lost = cluster.write(1, false, true);
    replicateCrashAndRestart();
    assertEquals(List.of(lost), cluster.deliveredBy(2));
    assertTrue(cluster.deliveredBy(1).contains(failed));
  }

  @Test
  public void aFirstWriteThatOvertakesItsNodesFirstReportIsNotTakenForALostOne()
      throws IOException {
    List<Long> written = new ArrayList<>(cluster.write(1, 50));
    cluster.run(3_000);
    cluster.stop(1);
    cluster.tick();
    cluster.restart(1, 0);
    cluster.whileReportTravels =
        node -> {
          if (node == 1 && written.size() == 50) {
            written.add(cluster.write(1, false, true));
            cluster.replicate(1, 2, 1);
          }
        };
    cluster.run(10_000);
    assertEquals(51, written.size());
    assertEquals(written, cluster.deliveredBy(1));
    assertEquals(List.of(), cluster.deliveredBy(2));
  }
}
