package io.walfeed.it.cluster;

import io.walfeed.client.Source;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.postgres.PostgresCluster;
import io.walfeed.replay.Replay;
import io.walfeed.replay.ReplayOptions;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.apache.tsfile.enums.TSDataType;
import org.slf4j.LoggerFactory;

/** A replay into a PostgreSQL database of its own. What it has read is what its table holds. */
final class ReplayReader implements Reader {
  private final PostgresCluster postgres;
  private final String database;
  private final String group;
  private final ReplayOptions options;
  private long rowsOfEarlierRuns;
  private Replay replay;
  private FutureTask<Boolean> running;

  ReplayReader(Source source, String topic, String group, PostgresCluster postgres)
      throws SQLException {
    this.postgres = postgres;
    this.database = postgres.createDatabase();
    this.group = group;
    this.options = new ReplayOptions(source, topic, postgres.url(database)).name(group).workers(2);
    // Into clients.log, which has warnings only: a replay that is stuck says here what it retries.
    options.log(line -> LoggerFactory.getLogger(ReplayReader.class).warn("{}: {}", group, line));
  }

  /** From the next start. */
  void copyExisting() {
    options.copyExisting(true);
  }

  Set<Integer> missingNodes() {
    return replay.progress().missingNodes();
  }

  @Override
  public String group() {
    return group;
  }

  @Override
  public void connect() throws Exception {
    replay = new Replay(options);
    running = new FutureTask<>(replay::run);
    new Thread(running, "cluster-" + group).start();
    Await.until("the replay has started", () -> replay.progress().state() != Replay.State.STARTING);
    checkRunning();
  }

  private void checkRunning() throws Exception {
    if (replay.progress().state() == Replay.State.ENDED) {
      replay = null;
      throw new AssertionError("The replay has ended by itself, with " + running.get());
    }
  }

  @Override
  public Cells read() throws Exception {

    Cells cells = new Cells();
    values().forEach((key, value) -> cells.put(key.series(), key.time(), TSDataType.INT64, value));
    return cells;
  }

  Map<Cells.Key, Long> values() throws Exception {
    checkRunning();
    Map<Cells.Key, Long> cells = new HashMap<>();
    try (Connection connection = postgres.connect(database);
        Statement statement = connection.createStatement()) {
      String table;
      try (ResultSet tables =
          statement.executeQuery(
              "SELECT table_name FROM information_schema.columns"
                  + " WHERE table_schema = 'public' AND column_name = 'v'")) {
        if (!tables.next()) {
          return cells;
        }
        table = tables.getString(1);
      }
      try (ResultSet rows =
          statement.executeQuery(
              "SELECT device, (extract(epoch FROM time) * 1000)::bigint, v FROM \""
                  + table
                  + '"')) {
        while (rows.next()) {
          cells.put(new Cells.Key(rows.getString(1) + ".v", rows.getLong(2)), rows.getLong(3));
        }
      }
    }
    return cells;
  }

  /** The last read of a crossed change comes over a minute after the last outage. */
  void awaitBackfills() throws Exception {
    try (Connection connection = postgres.connect(database);
        Statement statement = connection.createStatement()) {
      Await.until(
          "no backfill is left",
          Await.TIMEOUT.multipliedBy(3),
          () -> {
            checkRunning();
            try (ResultSet left = statement.executeQuery("SELECT 1 FROM _walfeed.copies")) {
              return !left.next();
            }
          });
    }
  }

  @Override
  public long points() {
    return rowsOfEarlierRuns + replay.progress().rows();
  }

  @Override
  public void disconnect() throws Exception {
    if (replay != null) {
      Replay stopped = replay;
      replay = null;
      stopped.stop();
      running.get(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS);
      rowsOfEarlierRuns += stopped.progress().rows();
    }
  }
}
