package io.walfeed.bench;

import io.walfeed.client.SeekTarget;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.sandbox.DataNode;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.iotdb.session.Session;

/** A database, and an incremental topic that retains all its writes to be read again and again. */
final class Backlog implements AutoCloseable {
  private final BenchRun run;
  private final DataNode node;
  private final boolean tableModel;
  private final Workload workload;
  private final WalfeedAdmin admin;
  private final List<OfficialReader> readers = new ArrayList<>();
  private final List<String> topics = new ArrayList<>();
  private final Group group;
  private final List<AutoCloseable> relays = new ArrayList<>();

  /** A group with an official consumer as its member. */
  record Group(String topic, OfficialReader reader, WalfeedAdmin admin) {
    void rewind() {
      admin.reset(topic, reader.group(), SeekTarget.beginning());
    }

    /** Rewinds inside the caller's clock, so that nothing was read ahead. */
    long reread(Checksum written) {
      rewind();
      return reader.drain(written);
    }

    /** A narrow topic's last point can arrive before the DataNode has looked at all the WAL. */
    void awaitCaughtUp() throws InterruptedException {
      long deadline = System.nanoTime() + StallTimeout.LIMIT.toNanos();
      while (admin.describe(topic, reader.group()).streams().stream().anyMatch(Group::isBehind)) {
        if (System.nanoTime() > deadline) {
          throw new IllegalStateException("Progress has not passed what the topic leaves out");
        }
        Thread.sleep(10);
      }
    }

    private static boolean isBehind(TopicInfo.Range range) {
      return range.committed() == null || range.committed().compareTo(range.end()) < 0;
    }
  }

  private Backlog(BenchRun run, DataNode node, boolean tableModel, int devices) throws Exception {
    this.run = run;
    this.node = node;
    this.tableModel = tableModel;
    workload = new Workload(node, run.uniqueName(tableModel ? "bench" : "root.bench"), devices);
    admin = WalfeedAdmin.connect(WalfeedReader.source(node));
    sql("CREATE DATABASE " + workload.database());
    group = newGroup(newTopic(everything()));
  }

  static Backlog tree(BenchRun run, DataNode node, int devices) throws Exception {
    return new Backlog(run, node, false, devices);
  }

  static Backlog table(BenchRun run, DataNode node, int devices) throws Exception {
    return new Backlog(run, node, true, devices);
  }

  /** The backlog of tablets that several rows read. */
  static Backlog sharedTablets(BenchRun run) throws Exception {
    return run.shared(
        "tablets",
        Backlog.class,
        () -> {
          Backlog backlog = tree(run, run.dataNode(), 100);
          backlog.workload.tablets(run.size(2000, 200));
          backlog.flush();
          return backlog;
        });
  }

  DataNode node() {
    return node;
  }

  Jvm jvm() {
    return new Jvm(node.pid());
  }

  Workload workload() {
    return workload;
  }

  WalfeedAdmin admin() {
    return admin;
  }

  Group group() {
    return group;
  }

  String newTopic(String filter) throws Exception {
    return createTopic("'mode'='incremental', 'retention.bytes'='8GB', " + filter);
  }

  String newStockTopic() throws Exception {
    return createTopic("'mode'='live', " + everything());
  }

  private String createTopic(String attributes) throws Exception {
    String topic = run.uniqueName("topic");
    sql("CREATE TOPIC " + topic + " WITH (" + attributes + ")");
    topics.add(topic);
    return topic;
  }

  String everything() {
    return (tableModel ? "'database'='%s'" : "'path'='%s.**'").formatted(workload.database());
  }

  Group newGroup(String topic) {
    OfficialReader reader = new OfficialReader(node, run.uniqueName("group"), tableModel);
    readers.add(reader);
    return new Group(topic, reader.subscribe(topic), admin);
  }

  void flush() throws Exception {
    try (Session session = node.session()) {
      session.executeNonQueryStatement("FLUSH");
    }
    jvm().awaitQuiet();
  }

  /** One run on Walfeed's side: several drains, since one is too short for the CPU clock. */
  Pass measure(int drains, Callable<Long> drain) throws Exception {
    Jvm jvm = jvm();
    jvm.awaitQuiet();
    return run.profiled(
        node,
        () ->
            Pass.of(
                jvm,
                () -> {
                  long points = 0;
                  for (int i = 0; i < drains; i++) {
                    points += drain.call();
                  }
                  return points;
                }));
  }

  Pass measureOfficial(int drains) throws Exception {
    Checksum written = workload.written();
    return measure(drains, () -> group.reread(written));
  }

  /** Walfeed's client in a new group. */
  WalfeedReader newClient() {
    return new WalfeedReader(node, run.uniqueName("group"), group.topic());
  }

  Pass measureClient(int drains, WalfeedReader client) throws Exception {
    Checksum written = workload.written();
    return measure(drains, () -> client.reread(written));
  }

  /** A server that has recorded one reading of the backlog, and the consumer that did it. */
  record Recording(PreparedAnswers server, OfficialReader reader) {}

  Recording record() throws Exception {
    PreparedAnswers server = new PreparedAnswers(node.port());
    relays.add(server);
    OfficialReader reader = new OfficialReader(server.port(), run.uniqueName("group"), tableModel);
    readers.add(reader);
    new Group(group.topic(), reader.subscribe(group.topic()), admin).reread(workload.written());
    return new Recording(server, reader);
  }

  /** A side that measures IoTDB's consumer against prepared answers: the most that it can do. */
  Callable<Pass> ceiling(int drains) throws Exception {
    Checksum written = workload.written();
    Recording recording = record();
    Callable<Long> drain =
        () -> {
          recording.server.playFromStart();
          return recording.reader.drain(written);
        };
    return () -> run.unprofiled(() -> measure(drains, drain));
  }

  /** The same as the baseline of something else, so it stays out of the profile. */
  Pass baseline(int drains) throws Exception {
    return run.unprofiled(() -> measureOfficial(drains));
  }

  /** A new group on a stock topic, whose pipe starts with the flushed history. */
  Pass measureStock(String topic) throws Exception {
    Checksum written = workload.written();
    Jvm jvm = jvm();
    try (OfficialReader reader = new OfficialReader(node, run.uniqueName("stock"), tableModel)) {
      jvm.awaitQuiet();
      double cpu = jvm.workSeconds();
      reader.subscribe(topic);
      Pass pass = Pass.of(jvm, () -> reader.drain(written));
      return new Pass(pass.points(), pass.seconds(), jvm.workSeconds() - cpu);
    }
  }

  private void sql(String statement) throws Exception {
    try (Session session = tableModel ? node.tableSession() : node.session()) {
      session.executeNonQueryStatement(statement);
    }
  }

  @Override
  public void close() throws Exception {
    readers.forEach(OfficialReader::close);
    for (AutoCloseable relay : relays) {
      relay.close();
    }
    admin.close();
    for (String topic : topics) {
      sql("DROP TOPIC " + topic);
    }
  }
}
