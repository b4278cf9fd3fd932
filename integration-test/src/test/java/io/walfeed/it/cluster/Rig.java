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
import io.walfeed.it.support.Names;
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
import org.junit.rules.TestRule;
import org.junit.runner.Description;
import org.junit.runners.model.Statement;
import org.slf4j.LoggerFactory;

/**
 * One test's share of the cluster: a topic, a writer and readers, all its own. So what one test
 * loses or repeats cannot show in another, and a test that fails leaves the next a new cluster.
 */
final class Rig implements TestRule {
  final String topic = Names.unique("plant");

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
  private boolean discardCluster;

  private final SharedCluster cluster;

  Rig(SharedCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public Statement apply(Statement test, Description description) {
    return new Statement() {
      @Override
      public void evaluate() throws Throwable {
        try {
          start();
          test.evaluate();
          removeGroups();
        } catch (Throwable failure) {
          discardCluster = true;
          throw failure;
        } finally {
          close();
        }
      }
    };
  }

  private void start() throws Exception {
    sandbox = cluster.get();
    topology = new Topology(sandbox, steadyNode());
    topology.awaitAllRunning();
    long firstTime = cluster.reserveTimes();
    topology.execute(
        "CREATE TOPIC %s WITH ('mode'='incremental', 'path'='%s.**', 'start-time'='%d')"
            .formatted(topic, SharedCluster.DATABASE, firstTime));
    writer = new Writer(steadyNode(), SharedCluster.DATABASE, firstTime);
    admin = WalfeedAdmin.connect(topology.source());
  }

  /** For a test that leaves the cluster unfit for others. */
  void discardClusterAfterwards() {
    discardCluster = true;
  }

  /** A group that stayed would hold WAL, which later tests expect to be freed. */
  private void removeGroups() throws Exception {
    if (!discardCluster) {
      topology.awaitAllRunning();
      each(readers, Reader::disconnect);
      Await.untilAsserted(() -> topology.execute("DROP TOPIC " + topic));
    }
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
                topic,
                false,
                false,
                sandbox.dir())));
  }

  ClientReader client(String group) {
    return keep(new ClientReader(topology.source(), topic, group));
  }

  ReplayReader replay(String group) throws Exception {
    return keep(new ReplayReader(topology.source(), topic, group, SharedPostgres.get()));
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
        .filter(group -> group.topic().equals(topic) && group.group().equals(reader.group()))
        .findFirst()
        .orElseThrow(() -> new AssertionError("No status for group " + reader.group()))
        .streams();
  }

  /** Returns once every acknowledged write is in a WAL file. */
  void awaitWal() {
    admin.describe(topic);
  }

  /** Runs the command line, checks its exit code, and returns all that it printed. */
  String walfeed(int exitCode, String arguments) {
    return walfeed(exitCode, arguments, steadyNode());
  }

  /** The same, with these DataNodes as the seeds. */
  String walfeed(int exitCode, String arguments, DataNode... seeds) {
    return run(exitCode, arguments, List.of(seeds));
  }

  static String run(int exitCode, String arguments, List<DataNode> seeds) {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    String line =
        seeds.stream()
            .map(seed -> Sandbox.HOST + ":" + seed.port())
            .collect(Collectors.joining(",", arguments + " --source ", ""));
    int actual = WalfeedCommand.run(Map.of(), printed, printed, line.split(" "));
    assertEquals(printed.toString(UTF_8), exitCode, actual);
    return printed.toString(UTF_8);
  }

  private void close() {
    try {
      each(readers, Reader::disconnect);
      admin.close();
      writer.close();
    } catch (Exception | AssertionError e) {
      LoggerFactory.getLogger(Rig.class).warn("Could not clean up", e);
    } finally {
      threads.shutdownNow();
      if (discardCluster) {
        cluster.discard();
      }
    }
  }
}
