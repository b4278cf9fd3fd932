package io.walfeed.bench;

import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.sandbox.DataNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.iotdb.session.Session;

/** Many groups that each read every region, while almost nothing is written. */
final class CrowdRow {
  private static final String TOPIC = "crowd";
  private static final Map<String, String> MANY_REGIONS =
      Map.of("data_region_group_extension_policy", "CUSTOM", "wal_buffer_size_in_byte", "1048576");

  private record Cost(Samples absent, Samples status, Samples connected, Samples reach) {}

  private final BenchRun run;
  private final DataNode node;
  private final Session session;
  private final WalfeedAdmin admin;
  private final int groups;
  private long lastTime;

  private CrowdRow(BenchRun run, DataNode node, Session session, WalfeedAdmin admin) {
    this.run = run;
    this.node = node;
    this.session = session;
    this.admin = admin;
    groups = run.size(300, 10);
  }

  static void measure(BenchRun run, Report report) throws Exception {
    run.in(
        run.newSandbox(MANY_REGIONS),
        sandbox -> {
          DataNode node = sandbox.dataNode();
          try (Session session = node.session();
              WalfeedAdmin admin = WalfeedAdmin.connect(WalfeedReader.source(node))) {
            new CrowdRow(run, node, session, admin).compare(report);
          }
        });
  }

  private void compare(Report report) throws Exception {
    int few = run.size(20, 2);
    session.executeNonQueryStatement("CREATE TOPIC " + TOPIC + " WITH ('mode'='incremental')");
    addRegions("root.few", few);
    Cost small = run.unprofiled(() -> cost(few));
    addRegions("root.more", 9 * few);
    Cost large = cost(10 * few);
    String unit = "% of a core";
    String baseline = few + " regions";
    report
        .figure("agent's threads' CPU, no members", unit, large.absent)
        .against(baseline, small.absent)
        .atMost(5);
    report
        .figure("DataNode CPU, a member in each", unit, large.connected)
        .against(baseline, small.connected)
        .atMost(5);
    report
        .figure("one row to every member", "ms", large.reach)
        .against(baseline, small.reach)
        .atMost(100);
    report.figure("status of all groups", "ms", large.status).against(baseline, small.status);
    report.note(
        "%d groups each read %d regions, and then %d. A member is a Walfeed client.",
        groups, few, 10 * few);
  }

  private void addRegions(String database, int count) throws Exception {
    session.executeNonQueryStatement(
        "CREATE DATABASE " + database + " WITH DATA_REGION_GROUP_NUM=" + count);
    session.executeNonQueryStatement("INSERT INTO " + database + ".d (time, v) VALUES (0, 0)");
  }

  private Cost cost(int regions) throws Exception {
    List<WalfeedConsumer> members = new ArrayList<>();
    Samples reach;
    Samples connected;
    try {
      for (int i = 0; i < groups; i++) {
        WalfeedConsumer member =
            WalfeedConsumer.builder(WalfeedReader.source(node)).group("g" + i).build();
        members.add(member);
        member.subscribe(TOPIC);
      }
      reach = run.profiled(node, () -> millis(() -> writeAndReceive(members)));
      members.forEach(WalfeedConsumer::commit);
      Idle.awaitLongPolls();
      connected = Idle.of(run, new Jvm(node.pid())).process();
    } finally {
      closeAll(members);
    }
    Samples absent = Idle.of(run, new Jvm(node.pid())).agent();
    return new Cost(absent, millis(() -> status(regions)), connected, reach);
  }

  /** Side by side, since each may wait for its poll to end. */
  static void closeAll(List<WalfeedConsumer> members) throws InterruptedException {
    List<Thread> closing = members.stream().map(member -> new Thread(member::close)).toList();
    closing.forEach(Thread::start);
    for (Thread thread : closing) {
      thread.join();
    }
  }

  private Samples millis(Callable<?> work) throws Exception {
    Callable<Double> timed =
        () -> {
          long start = System.nanoTime();
          work.call();
          return (System.nanoTime() - start) / 1e6;
        };
    return Samples.of(run.alternate(Duration.ofSeconds(3), List.of(timed)).get(0), ms -> ms);
  }

  private long writeAndReceive(List<WalfeedConsumer> members) throws Exception {
    session.executeNonQueryStatement(
        "INSERT INTO root.few.d (time, v) VALUES (" + ++lastTime + ", 1)");
    for (WalfeedConsumer member : members) {
      for (long time = 0; time != lastTime; ) {
        List<Change> changes = member.poll(StallTimeout.LIMIT);
        if (changes.isEmpty()) {
          throw new IllegalStateException("A member never got row " + lastTime);
        }
        for (Change change : changes) {
          time = Math.max(time, ((Insert) change).time(0));
        }
      }
    }
    return lastTime;
  }

  private int status(int regions) {
    int streams = admin.status().groups().stream().mapToInt(group -> group.streams().size()).sum();
    if (streams != groups * regions) {
      throw new IllegalStateException(
          "Status shows " + streams + " of " + groups * regions + " streams");
    }
    return streams;
  }
}
