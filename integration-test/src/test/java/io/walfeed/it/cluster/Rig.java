package io.walfeed.it.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;

import io.walfeed.cli.WalfeedCommand;
import io.walfeed.client.GroupStatus;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.conformance.ClientRelease;
import io.walfeed.it.conformance.Subscriber;
import io.walfeed.it.replay.SharedPostgres;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.rules.ExternalResource;
import org.slf4j.LoggerFactory;

/** Three DataNodes with two replicas, one database and its topic, a writer, and the readers. */
final class Rig extends ExternalResource {
  static final String DATABASE = "root.plant";
  static final String TOPIC = "plant";

  /** What to do with each reader. */
  interface Step {
    void run(Reader reader) throws Exception;
  }

  Sandbox sandbox;
  Topology topology;
  Writer writer;

  private final List<Reader> readers = new ArrayList<>();
  private final Map<Reader, Long> excusedRepeats = new HashMap<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private WalfeedAdmin admin;

  @Override
  protected void before() throws Exception {
    sandbox =
        SharedSandbox.builder("cluster")
            .dataNodes(3)
            .replicas(2)
            .heap("768m")
            .jvmFlag("-XX:TieredStopAtLevel=1")
            .jvmFlag("-XX:+UseSerialGC")
            .set("default_data_region_group_num_per_database", "3")
            .set("heartbeat_interval_in_ms", "250")
            // These periodic procedures can derail a migration, and could hide a missed
            // announcement.
            .set("subscription_meta_syncer_initial_sync_delay_minutes", "60")
            .set("pipe_meta_syncer_initial_sync_delay_minutes", "60")
            .set("subscription_consensus_ack_timeout_in_ms", "3600000")
            .set("subscription_consensus_removal_wait_in_ms", "2s")
            .start();
    topology = new Topology(sandbox, steadyNode());
    topology.execute("CREATE DATABASE " + DATABASE);
    topology.execute(
        "CREATE TOPIC %s WITH ('mode'='incremental', 'path'='%s.**')".formatted(TOPIC, DATABASE));
    writer = new Writer(steadyNode(), DATABASE);
    admin = WalfeedAdmin.connect(topology.source());
  }

  /** The one that no test kills or removes. */
  DataNode steadyNode() {
    return sandbox.dataNode(2);
  }

  OfficialReader official(ClientRelease release, String group) {
    return official(release, group, 1, Sandbox.USER, Sandbox.PASSWORD);
  }

  OfficialReader official(
      ClientRelease release, String group, int seed, String user, String password) {
    return keep(
        new OfficialReader(
            release,
            new Subscriber.Options(
                sandbox.dataNode(seed).port(),
                user,
                password,
                group,
                TOPIC,
                false,
                false,
                sandbox.dir())));
  }

  ClientReader client(String group) {
    return keep(new ClientReader(topology.source(), TOPIC, group));
  }

  ReplayReader replay(String group) throws Exception {
    return keep(new ReplayReader(topology.source(), TOPIC, group, SharedPostgres.get()));
  }

  private <T extends Reader> T keep(T reader) {
    readers.add(reader);
    return reader;
  }

  /** All at the same time, since an official consumer spends most of a poll asleep. */
  void each(List<? extends Reader> some, Step step) throws Exception {
    together(some.stream().<Await.Action>map(reader -> () -> step.run(reader)).toList());
  }

  void together(List<Await.Action> actions) throws Exception {
    List<Callable<Void>> tasks = new ArrayList<>();
    for (Await.Action action : actions) {
      tasks.add(
          () -> {
            action.run();
            return null;
          });
    }
    for (Future<Void> task : threads.invokeAll(tasks)) {
      try {
        task.get();
      } catch (ExecutionException e) {
        throw new AssertionError(e.getCause().getMessage(), e.getCause());
      }
    }
  }

  /** Reads until no DataNode has anything left for the groups; they must then equal SELECT. */
  Cells catchUp(List<? extends Reader> some) throws Exception {
    Cells truth = writer.truth();
    each(
        some,
        reader -> {
          reader.readUntilItHas(truth);
          Await.until(
              "group " + reader.group() + " has no lag",
              () -> {
                reader.read();
                return streamsOf(reader).stream().allMatch(stream -> stream.lagBytes() == 0);
              });
          reader.assertHolds(truth);
        });
    return truth;
  }

  /** The same, and no write since the start has come twice. */
  void catchUpOnce(List<? extends Reader> some) throws Exception {
    long written = catchUp(some).size() + writer.overwrites();
    for (Reader reader : some) {
      assertEquals(
          "points brought to group " + reader.group(),
          written + excusedRepeats.getOrDefault(reader, 0L),
          reader.points());
    }
  }

  /** After a crash, a group may be given again what it committed in the last moments. */
  void excuseRepeats(List<? extends Reader> some) throws Exception {
    long written = catchUp(some).size() + writer.overwrites();
    some.forEach(reader -> excusedRepeats.put(reader, reader.points() - written));
  }

  List<GroupStatus.Progress> streamsOf(Reader reader) {
    return admin.status().groups().stream()
        .filter(group -> group.group().equals(reader.group()))
        .findFirst()
        .orElseThrow(() -> new AssertionError("No status for group " + reader.group()))
        .streams();
  }

  /** Returns once every acknowledged write is in a WAL file. */
  void awaitWal() {
    admin.describe(TOPIC);
  }

  /** Runs the command line, checks its exit code, and returns all that it printed. */
  String walfeed(int exitCode, String arguments) {
    return walfeed(exitCode, arguments, steadyNode());
  }

  /** The same, with these DataNodes as the seeds. */
  String walfeed(int exitCode, String arguments, DataNode... seeds) {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    String line =
        Stream.of(seeds)
            .map(seed -> Sandbox.HOST + ":" + seed.port())
            .collect(Collectors.joining(",", arguments + " --source ", ""));
    int actual = WalfeedCommand.run(Map.of(), printed, printed, line.split(" "));
    assertEquals(printed.toString(UTF_8), exitCode, actual);
    return printed.toString(UTF_8);
  }

  @Override
  protected void after() {
    try {
      each(readers, Reader::disconnect);
      admin.close();
      writer.close();
    } catch (Exception | AssertionError e) {
      LoggerFactory.getLogger(Rig.class).warn("Could not clean up", e);
    } finally {
      threads.shutdownNow();
      sandbox.close();
    }
  }
}
