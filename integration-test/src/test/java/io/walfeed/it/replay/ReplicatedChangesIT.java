package io.walfeed.it.replay;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.cli.WalfeedCommand;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iotdb.session.Session;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.FixMethodOrder;
import org.junit.Rule;
import org.junit.Test;
import org.junit.runners.MethodSorters;

/**
 * Random changes on two DataNodes with two replicas, replayed from one {@code --source}. Every
 * delete reaches both nodes, and the second must not erase what was written after it. {@code
 * -Dwalfeed.seed=N} tries other changes.
 */
// The probe comes last, as it makes IoTDB move the leaders.
@FixMethodOrder(MethodSorters.NAME_ASCENDING)
public class ReplicatedChangesIT {
  private static final int SEEDS = 3;
  private static final int STEPS = 60;
  private static final long FIRST_SEED = Long.getLong("walfeed.seed", 1);

  private static Sandbox cluster;

  @Rule public final Iotdb iotdb = new Iotdb(() -> cluster);
  @Rule public final Database db = new Database();

  /** What each topic's replays have said, for the report of a failure. */
  private final Map<RandomChanges, String> printed = new ConcurrentHashMap<>();

  @BeforeClass
  public static void startCluster() {
    cluster =
        SharedSandbox.builder("replicated")
            .dataNodes(2)
            .replicas(2)
            .heap("1500m")
            .jvmFlag("-XX:TieredStopAtLevel=1")
            .set("enable_wal_compression", "false")
            .start();
  }

  @AfterClass
  public static void stopCluster() {
    cluster.close();
  }

  @Test
  public void bothModelsEndWithWhatWasAcknowledged() throws Exception {
    List<RandomChanges> all = new ArrayList<>();
    for (long seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
      all.add(RandomChanges.ofTree(iotdb, seed));
      if (Host.IOTDB.hasTableModel()) {
        all.add(RandomChanges.ofTable(iotdb, seed));
      }
    }
    catchUp(all);
    for (RandomChanges changes : all) {
      changes.make(STEPS);
    }
    catchUp(all);
    List<Integer> markers = new ArrayList<>();
    for (RandomChanges changes : all) {
      changes.make(STEPS);
      markers.addAll(changes.writeMarkers());
    }
    awaitReplicas(markers);
    catchUp(all);
    for (RandomChanges changes : all) {
      try {
        changes.oracle.assertHeldBy(db, changes.table);
        changes.oracle.assertNewestHeldBy(db, changes.table + "_latest");
      } catch (AssertionError e) {
        String source = "\nIoTDB has " + changes.select() + "\n";
        throw new AssertionError(e.getMessage() + source + printed.get(changes), e);
      }
    }
  }

  /** It is here to share the cluster. */
  @Test
  public void theProbeProvesEachDataNodeThatTakesWritesAndNamesTheOther() throws Exception {
    String tree = " +proved in the tree model";
    assertMatches(doctor(0, "--probe"), "ok +DataNode 1" + tree, "ok +DataNode 2" + tree);
    try (Session second = cluster.dataNode(2).session()) {
      second.executeNonQueryStatement("SET SYSTEM TO READONLY ON LOCAL");
      try {
        Await.until("the ConfigNode knows", () -> doctor(0).contains("sees it as ReadOnly"));
        assertMatches(
            doctor(1, "--probe"),
            "failed +DataNode 2 +not proved in the tree model: it is ReadOnly");
      } finally {
        second.executeNonQueryStatement("SET SYSTEM TO RUNNING ON LOCAL");
        Await.until("the ConfigNode knows", () -> !doctor(0).contains("sees it as"));
      }
    }
  }

  private static void assertMatches(String printed, String... expressions) {
    for (String expression : expressions) {
      assertTrue(printed, Pattern.compile(expression).matcher(printed).find());
    }
  }

  private static String doctor(int expectedCode, String... flags) {
    List<String> line =
        new ArrayList<>(List.of("doctor", "--source", Sandbox.HOST + ":" + cluster.port()));
    line.addAll(List.of(flags));
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    int code = WalfeedCommand.run(Map.of(), out, out, line.toArray(String[]::new));
    assertEquals(out.toString(UTF_8), expectedCode, code);
    return out.toString(UTF_8);
  }

  /** Side by side, since a replay waits for some seconds if a region's leader has changed. */
  private void catchUp(List<RandomChanges> all) throws Exception {
    List<Callable<String>> runs = new ArrayList<>();
    for (RandomChanges changes : all) {
      Replays replays = new Replays(iotdb, changes.topic, db.url());
      runs.add(
          () ->
              printed.merge(
                  changes, replays.catchUp("--latest", "--workers", "2"), String::concat));
    }
    ExecutorService threads = Executors.newCachedThreadPool();
    try {
      for (Future<String> run : threads.invokeAll(runs)) {
        run.get();
      }
    } finally {
      threads.shutdownNow();
    }
  }

  /** A replica applies a region's changes in order, so it has them all once it has the last. */
  private static void awaitReplicas(List<Integer> lastValues) throws Exception {
    for (DataNode node : cluster.dataNodes()) {
      Await.untilAsserted(
          () -> {
            StringBuilder wal = new StringBuilder();
            try (Stream<Path> files = Files.walk(node.walDir())) {
              for (Path file : files.filter(path -> path.toString().endsWith(".wal")).toList()) {
                wal.append(Files.readString(file, ISO_8859_1));
              }
            }
            for (int value : lastValues) {
              byte[] bytes = ByteBuffer.allocate(Integer.BYTES).putInt(value).array();
              assertTrue(
                  node.name() + " lacks " + value, wal.indexOf(new String(bytes, ISO_8859_1)) >= 0);
            }
          });
    }
  }
}
