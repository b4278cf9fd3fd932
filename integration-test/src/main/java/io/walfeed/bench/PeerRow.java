package io.walfeed.bench;

import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.IotdbInstallation;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.session.Session;

/**
 * Walfeed beside the {@code consensus} mode of a later IoTDB, each on its own DataNode and with
 * that release's consumer. The peer may not deliver every row, so its rows are counted, not
 * required.
 */
final class PeerRow {
  private static final String MODES = "org.apache.iotdb.rpc.subscription.config.TopicConstant";
  private static final Duration SILENCE = Duration.ofSeconds(15);
  private static final String NAME = "consensus mode";

  private record Reading(Pass pass, double percentRead) {}

  @FunctionalInterface
  private interface Writes {
    void to(DataNode node, Workload workload) throws Exception;
  }

  private final IotdbInstallation peer;

  PeerRow(IotdbInstallation peer) {
    this.peer = peer;
  }

  static boolean hasConsensusMode(IotdbInstallation host) {
    return host.mentions(MODES, "MODE_CONSENSUS_VALUE");
  }

  void measure(BenchRun run, Report report) throws Exception {
    int rows = run.size(500_000, 20_000);
    run.in(
        run.newSandbox(Map.of()).distribution(peer).agent(false).stockTopics(),
        theirs -> {
          compare(
              run,
              report,
              theirs.dataNode(),
              "tablets",
              (node, workload) -> workload.tablets(2 * rows / Workload.TABLET_ROWS));
          compare(
              run,
              report,
              theirs.dataNode(),
              "fleet",
              (node, workload) -> {
                try (Fleet fleet = new Fleet(node, workload, Fleet.Shape.ALIGNED)) {
                  fleet.write(rows / 2);
                }
              });
        });
    report.note(
        "Each run subscribes, writes %,d rows in tablets or %,d as a fleet, over 100 devices, and then reads once. The clock stops at the last row that came, and %d s of silence end a run.",
        2 * rows, rows / 2, SILENCE.toSeconds());
  }

  private void compare(BenchRun run, Report report, DataNode theirs, String shape, Writes writes)
      throws Exception {
    DataNode ours = run.dataNode();
    List<List<Reading>> sides =
        run.alternate(
            List.of(
                () -> writeAndRead(run, theirs, peer, "consensus", writes),
                () -> writeAndRead(run, ours, IotdbInstallation.chosen(), "incremental", writes)));
    List<List<Pass>> passes =
        sides.stream().map(side -> side.stream().map(Reading::pass).toList()).toList();
    report
        .figure(shape, BacklogRows.RATE, Pass.rates(passes.get(1)))
        .against(NAME, Pass.rates(passes.get(0)))
        .ratioAtLeast(1);
    report
        .figure(shape + ": rows delivered", "%", Samples.of(sides.get(1), Reading::percentRead))
        .against(NAME, Samples.of(sides.get(0), Reading::percentRead));
  }

  private static Reading writeAndRead(
      BenchRun run, DataNode node, IotdbInstallation host, String mode, Writes writes)
      throws Exception {
    Workload workload = new Workload(node, run.uniqueName("root.bench"), 100);
    String topic = run.uniqueName("topic");
    try (Session session = node.session();
        OfficialReader reader =
            new OfficialReader(host, node.port(), run.uniqueName("group"), false)) {
      session.executeNonQueryStatement("CREATE DATABASE " + workload.database());
      session.executeNonQueryStatement(
          "CREATE TOPIC %s WITH ('mode'='%s', 'path'='%s.**')"
              .formatted(topic, mode, workload.database()));
      reader.subscribe(topic);
      writes.to(node, workload);
      session.executeNonQueryStatement("FLUSH");
      new Jvm(node.pid()).awaitQuiet();
      Checksum written = workload.written();
      Checksum read = new Checksum();
      long start = System.nanoTime();
      long last = start;
      while (read.points() < written.points() && System.nanoTime() - last < SILENCE.toNanos()) {
        if (reader.poll(read::add)) {
          last = System.nanoTime();
        }
      }
      if (mode.equals("incremental")) {
        read.mustEqual(written);
      } else if (read.points() == 0) {
        throw new IllegalStateException("The peer delivered nothing");
      }
      return new Reading(
          new Pass(read.points(), (last - start) / 1e9, 0),
          100.0 * read.points() / written.points());
    }
  }
}
