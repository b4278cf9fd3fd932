package io.walfeed.bench;

import static io.walfeed.bench.Row.Need.STOCK_TOPICS;
import static io.walfeed.bench.Row.Need.TABLES;
import static io.walfeed.bench.Row.Need.THE_BUILDS_IOTDB;

import java.util.ArrayList;
import java.util.List;

/** Every row, in the order in which they run. */
final class Rows {
  private Rows() {}

  static List<Row> all() {
    List<Row> rows = new ArrayList<>();
    rows.add(new Row("tablets", "A backlog of tablets", BacklogRows::tablets, STOCK_TOPICS));
    rows.add(new Row("client", "Walfeed's client against the official one", BacklogRows::client));
    rows.add(new Row("groups", "Ten groups at about the same position", BacklogRows::tenGroups));
    rows.add(new Row("filter", "A topic that selects 1% of the devices", BacklogRows::filter));
    rows.add(
        new Row("rows", "A backlog of single-row writes", BacklogRows::singleRows, STOCK_TOPICS));
    rows.add(
        new Row(
            "table", "A backlog of table-model tablets", BacklogRows::table, STOCK_TOPICS, TABLES));
    rows.add(
        new Row(
            "latency", "From write to consumer, at 100 rows/s", LatencyRows::alone, STOCK_TOPICS));
    rows.add(
        new Row(
            "latency-busy", "Latency while another group catches up", LatencyRows::duringCatchUp));
    rows.add(new Row("idle", "100 idle groups", ScaleRows::idleGroups));
    rows.add(new Row("crowd", "300 groups on 200 regions", CrowdRow::measure));
    rows.add(new Row("cluster", "Three DataNodes, two replicas, one busy", ClusterRow::measure));
    rows.add(new Row("scale", "Ten times the backlog, in 1,000 files", ScaleRows::tenfold));
    rows.add(new Row("writers", "What writers pay", WriterRows::measure));
    rows.add(new Row("iterator", "The WAL iterator alone", IteratorRow::measure, THE_BUILDS_IOTDB));
    rows.add(
        new Row(
            "replay-tables", "Replay: tiny writes over 16 tables", ReplayRows::manyTables, TABLES));
    rows.add(new Row("replay-sweep", "Replay: the size of a batch", ReplayRows::sweep, TABLES));
    rows.add(
        new Row("replay-table", "Replay: tiny writes to one table", ReplayRows::oneTable, TABLES));
    rows.add(
        new Row(
            "replay-slow", "Replay: five slow transactions", ReplayRows::slowTransactions, TABLES));
    rows.add(new Row("replay-bulk", "Replay: bulk tablets", ReplayRows::bulk));
    rows.add(new Row("replay-burst", "Replay: bursts in a small heap", ReplayBurstRow::measure));
    return rows;
  }
}
