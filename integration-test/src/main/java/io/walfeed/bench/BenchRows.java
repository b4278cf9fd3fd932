package io.walfeed.bench;

import static io.walfeed.bench.BenchRow.Need.STOCK_TOPICS;
import static io.walfeed.bench.BenchRow.Need.TABLES;
import static io.walfeed.bench.BenchRow.Need.THE_BUILDS_IOTDB;

import io.walfeed.bench.Fleet.Shape;
import io.walfeed.sandbox.IotdbInstallation;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/** Every row, in the order in which they run. */
final class BenchRows {
  private BenchRows() {}

  /** With a peer, there is a row that compares with it. */
  static List<BenchRow> all(@Nullable IotdbInstallation peer) {
    List<BenchRow> rows = new ArrayList<>();
    rows.add(new BenchRow("fleet", "A fleet of aligned devices", fleet(Shape.ALIGNED)));
    rows.add(
        new BenchRow(
            "fleet-unaligned",
            "A fleet of devices that are not aligned",
            fleet(Shape.NOT_ALIGNED)));
    rows.add(new BenchRow("fleet-table", "A fleet in a table", fleet(Shape.TABLE), TABLES));
    rows.add(
        new BenchRow(
            "fleet-official",
            "A fleet, read by IoTDB's consumer",
            FleetRows::officialConsumer,
            STOCK_TOPICS));
    rows.add(new BenchRow("tablets", "A backlog of tablets", BacklogRows::tablets, STOCK_TOPICS));
    rows.add(
        new BenchRow("client", "Walfeed's client against the official one", BacklogRows::client));
    rows.add(
        new BenchRow("groups", "Ten groups at about the same position", BacklogRows::tenGroups));
    rows.add(new BenchRow("filter", "A topic that selects 1% of the devices", BacklogRows::filter));
    rows.add(
        new BenchRow(
            "expressions",
            "Filter expressions that pass 1% of the rows",
            FilterRows::measure,
            TABLES));
    rows.add(
        new BenchRow(
            "rows", "A backlog of single-row writes", BacklogRows::singleRows, STOCK_TOPICS));
    rows.add(
        new BenchRow(
            "table", "A backlog of table-model tablets", BacklogRows::table, STOCK_TOPICS, TABLES));
    rows.add(
        new BenchRow(
            "latency", "From write to consumer, at 100 rows/s", LatencyRows::alone, STOCK_TOPICS));
    rows.add(
        new BenchRow(
            "latency-busy", "Latency while another group catches up", LatencyRows::duringCatchUp));
    rows.add(
        new BenchRow(
            "latency-load", "From write to consumer, at 50,000 rows/s", LoadedLatencyRow::measure));
    rows.add(
        new BenchRow("link", "A link of 100 Mbit/s with 40 ms of round trip", LinkRow::measure));
    rows.add(new BenchRow("idle", "100 idle groups", ScaleRows::idleGroups));
    rows.add(new BenchRow("crowd", "300 groups on 200 regions", CrowdRow::measure));
    rows.add(
        new BenchRow("cluster", "Three DataNodes, two replicas, one busy", ClusterRow::measure));
    rows.add(
        new BenchRow("failover", "What failover costs while all is well", FailoverRow::measure));
    rows.add(new BenchRow("scale", "Ten times the backlog, in 1,000 files", ScaleRows::tenfold));
    rows.add(new BenchRow("writers", "What writers pay", WriterRows::measure));
    rows.add(
        new BenchRow("iterator", "The WAL iterator alone", IteratorRow::measure, THE_BUILDS_IOTDB));
    rows.add(
        new BenchRow(
            "replay-tables", "Replay: tiny writes over 16 tables", ReplayRows::manyTables, TABLES));
    rows.add(
        new BenchRow("replay-sweep", "Replay: the size of a batch", ReplayRows::sweep, TABLES));
    rows.add(
        new BenchRow(
            "replay-table", "Replay: tiny writes to one table", ReplayRows::oneTable, TABLES));
    rows.add(
        new BenchRow(
            "replay-slow", "Replay: five slow transactions", ReplayRows::slowTransactions, TABLES));
    rows.add(new BenchRow("replay-bulk", "Replay: bulk tablets", ReplayBulkRows::tablets));
    rows.add(new BenchRow("replay-fleet", "Replay: a fleet", ReplayBulkRows::fleet));
    rows.add(new BenchRow("history", "Copying and verifying tablets", HistoryRows::tablets));
    rows.add(
        new BenchRow("history-fleet", "Copying and verifying 100,000 devices", HistoryRows::fleet));
    rows.add(
        new BenchRow("replay-burst", "Replay: bursts of growing size", ReplayBurstRow::measure));
    ServiceLoader.load(ConnectorRow.class).forEach(connector -> rows.add(connector.row()));
    if (peer != null) {
      rows.add(
          new BenchRow("peer", "Beside IoTDB's own consensus mode", new PeerRow(peer)::measure));
    }
    return rows;
  }

  private static BenchRow.Body fleet(Shape shape) {
    return (run, report) -> FleetRows.ourClient(run, report, shape);
  }
}
