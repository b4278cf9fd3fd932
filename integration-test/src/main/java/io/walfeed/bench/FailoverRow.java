package io.walfeed.bench;

import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;

/**
 * What failover costs a DataNode while all is well, against the same cluster with it switched off.
 */
final class FailoverRow {
  private static final String TOPIC = "plant";
  private static final String DATABASE = "root.plant";
  private static final int NODES = 3;
  private static final int REPLICAS = 2;
  private static final int BUSY_SECONDS = 6;
  private static final int DEVICES_A_REGION = 5;

  /**
   * In percent of a core, of the first DataNode; and the origin records' share of all that is
   * retained.
   */
  private record Cost(
      Samples idle, Samples busy, Samples threads, Samples heapKb, double originPercent) {}

  private final BenchRun run;
  private final int groups;
  private final int regions;
  private final List<WalfeedConsumer> members = new ArrayList<>();
  private long lastTime;

  private FailoverRow(BenchRun run) {
    this.run = run;
    groups = run.size(50, 5);
    regions = run.size(30, 3);
  }

  static void measure(BenchRun run, Report report) throws Exception {
    FailoverRow row = new FailoverRow(run);
    List<Cost> costs = new ArrayList<>();
    for (String after : List.of("0", "30s")) {
      Map<String, String> settings =
          Map.of(
              "subscription_consensus_failover_after_in_ms", after,
              "data_region_group_extension_policy", "CUSTOM",
              "wal_buffer_size_in_byte", "1048576");
      run.in(
          run.newSandbox(settings).dataNodes(NODES).replicas(REPLICAS),
          cluster -> costs.add(row.cost(cluster, run.file("heap-" + after + ".txt"))));
    }
    Cost off = costs.get(0);
    Cost on = costs.get(1);
    String unit = "% of a core";
    report
        .figure("DataNode CPU, every region written and committed each second", unit, on.busy)
        .against("failover off", off.busy);
    report.figure("DataNode CPU, no writes", unit, on.idle).against("failover off", off.idle);
    report.figure("agent's threads", "", on.threads).against("failover off", off.threads);
    report
        .figure("live objects of the agent's classes", "kB", on.heapKb)
        .against("failover off", off.heapKb);
    report.figure("origin records", "% of the retained bytes", Samples.of(on.originPercent));
    report.note(
        "%d groups, each with one of Walfeed's clients, read %d regions with %d replicas on %d DataNodes. So a DataNode has about %,d pairs of a group and a region. The writes are a few single rows for each region, which is the worst case for the origin records. The objects leave out the JDK's collections, strings and arrays that they refer to.",
        row.groups, row.regions, REPLICAS, NODES, row.groups * row.regions * REPLICAS / NODES);
  }

  private Cost cost(Sandbox cluster, Path histogram) throws Exception {
    DataNode node = cluster.dataNode();
    Jvm jvm = new Jvm(node.pid());
    try (Session session = node.session()) {
      session.executeNonQueryStatement("CREATE TOPIC " + TOPIC + " WITH ('mode'='incremental')");
      session.executeNonQueryStatement(
          "CREATE DATABASE " + DATABASE + " WITH DATA_REGION_GROUP_NUM=" + regions);
      write(session);
      for (int i = 0; i < groups; i++) {
        WalfeedConsumer member =
            WalfeedConsumer.builder(WalfeedReader.source(node)).group("g" + i).build();
        members.add(member);
        member.subscribe(TOPIC);
      }
      double[] busy = new double[run.runs()];
      // The first rounds warm up.
      for (int round = -3; round < busy.length; round++) {
        double before = jvm.workSeconds();
        long start = System.nanoTime();
        writeAndCommitEachSecond(session);
        busy[Math.max(0, round)] =
            100 * (jvm.workSeconds() - before) / ((System.nanoTime() - start) / 1e9);
      }
      CrowdRow.closeAll(members);
      Idle idle = Idle.of(run, jvm);
      Samples heapKb = Samples.of(jvm.liveAgentObjectBytes(histogram) / 1024.0);
      return new Cost(
          idle.process(), Samples.of(busy), idle.threads(), heapKb, originPercent(node));
    } finally {
      CrowdRow.closeAll(members);
      members.clear();
    }
  }

  private int write(Session session) throws Exception {
    List<String> devices =
        IntStream.range(0, DEVICES_A_REGION * regions).mapToObj(i -> DATABASE + ".d" + i).toList();
    int count = devices.size();
    session.insertRecords(
        devices,
        Collections.nCopies(count, ++lastTime),
        Collections.nCopies(count, List.of("v")),
        Collections.nCopies(count, List.of(TSDataType.INT64)),
        Collections.nCopies(count, List.of(lastTime)));
    return count;
  }

  private void writeAndCommitEachSecond(Session session) throws Exception {
    for (int second = 0; second < BUSY_SECONDS; second++) {
      long due = System.nanoTime() + TimeUnit.SECONDS.toNanos(1);
      int written = write(session);
      for (WalfeedConsumer member : members) {
        int rows = 0;
        while (rows < written) {
          List<Change> changes = member.poll(StallTimeout.LIMIT);
          if (changes.isEmpty()) {
            throw new IllegalStateException(
                "A member has had " + rows + " of " + written + " rows");
          }
          rows +=
              (int)
                  changes.stream().filter(change -> ((Insert) change).time(0) == lastTime).count();
        }
        member.commit();
      }
      TimeUnit.NANOSECONDS.sleep(due - System.nanoTime());
    }
  }

  private static double originPercent(DataNode node) throws IOException {
    try (Stream<Path> paths = Files.walk(node.walDir().resolveSibling("walfeed"))) {
      List<File> files = paths.map(Path::toFile).filter(File::isFile).toList();
      long origins =
          files.stream()
              .filter(file -> file.getName().endsWith(".origins"))
              .mapToLong(File::length)
              .sum();
      return 100.0 * origins / files.stream().mapToLong(File::length).sum();
    }
  }
}
