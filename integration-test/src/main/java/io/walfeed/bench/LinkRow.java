package io.walfeed.bench;

import io.walfeed.client.Source;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;

/** A backlog read over a slow link, as from a plant to a cloud. */
final class LinkRow {
  private static final long BITS_PER_SECOND = 100_000_000;
  private static final Duration ROUND_TRIP = Duration.ofMillis(40);

  private record Transfer(Pass pass, long bytes) {}

  private LinkRow() {}

  static void measure(BenchRun run, Report report) throws Exception {
    int points = run.size(6_000_000, 200_000);
    try (Backlog tablets = Backlog.tree(run, run.dataNode(), 100)) {
      tablets.workload().tablets(points / Workload.COLUMNS / Workload.TABLET_ROWS);
      compare(run, report, "tablets", tablets);
    }
    try (Backlog fleet = Backlog.tree(run, run.dataNode(), 1000);
        Fleet writer = new Fleet(fleet.node(), fleet.workload(), Fleet.Shape.ALIGNED)) {
      writer.write(points / Workload.COLUMNS);
      compare(run, report, "fleet", fleet);
    }
    report.note(
        "Walfeed's client reads %,d points through a relay that allows 100 Mbit/s and adds 40 ms of"
            + " round trip. The relay loses nothing, and has no slow start.",
        points);
  }

  private static void compare(BenchRun run, Report report, String shape, Backlog backlog)
      throws Exception {
    backlog.flush();
    String topic = backlog.group().topic();
    try (SlowLink link = new SlowLink(backlog.node().port(), BITS_PER_SECOND, ROUND_TRIP)) {
      Source source = WalfeedReader.source(link.port());
      try (WalfeedReader plain = new WalfeedReader(source, run.uniqueName("group"), topic);
          WalfeedReader compressed =
              new WalfeedReader(source.withCompression(true), run.uniqueName("group"), topic)) {
        List<List<Transfer>> sides =
            run.alternate(List.of(side(backlog, link, plain), side(backlog, link, compressed)));
        List<Pass> baseline = sides.get(0).stream().map(Transfer::pass).toList();
        List<Pass> ours = sides.get(1).stream().map(Transfer::pass).toList();
        String name = "uncompressed";
        report
            .figure(shape + ", compressed", BacklogRows.RATE, Pass.rates(ours))
            .against(name, Pass.rates(baseline))
            .ratioAtLeast(2);
        report
            .figure(shape + ": use of the link", "%", useOfLink(sides.get(1)))
            .against(name, useOfLink(sides.get(0)));
        report
            .figure(shape + ": DataNode CPU", "ns/point", Pass.cpuPerPoint(ours))
            .against(name, Pass.cpuPerPoint(baseline));
      }
    }
  }

  private static Callable<Transfer> side(Backlog backlog, SlowLink link, WalfeedReader reader) {
    return () -> {
      long before = link.bytesToClients();
      Pass pass = backlog.measureClient(1, reader);
      return new Transfer(pass, link.bytesToClients() - before);
    };
  }

  private static Samples useOfLink(List<Transfer> transfers) {
    return Samples.of(
        transfers, one -> 100.0 * 8 * one.bytes / one.pass.seconds() / BITS_PER_SECOND);
  }
}
