package io.walfeed.it.hosts;

import static org.junit.Assert.assertEquals;
import static org.junit.Assume.assumeTrue;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Disk;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.log.WalInspector;
import io.walfeed.sandbox.Sandbox;
import io.walfeed.wal.EntrySummary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;

/**
 * Has the host write what is rare in its WAL, memtable snapshots and a file with no entries, and
 * reads the feed through it. With {@code -Dwalfeed.walSamples=DIR} it keeps the files there: they
 * are the samples of the agent's {@code HostSamplesTest}.
 */
public class WalSamplesIT {
  private static final String TREE = "root.plant";
  private static final String TABLES = "office";
  private static final int ROWS = 6;

  private Sandbox sandbox;

  @Rule public final Iotdb iotdb = new Iotdb(() -> sandbox);

  @After
  public void stop() {
    if (sandbox != null) {
      sandbox.close();
    }
  }

  @Test
  public void theFeedGoesThroughSnapshotsAndEmptyFiles() throws Exception {
    assumeTrue("The unit tests make the build's WAL themselves", Host.IOTDB.home().isPresent());
    sandbox =
        SharedSandbox.builder("samples")
            .set("default_data_region_group_num_per_database", "1")
            .set("wal_file_size_threshold_in_byte", "4096")
            .set("wal_min_effective_info_ratio", "1000")
            .set("delete_wal_files_period_in_ms", "500")
            .set("tvlist_sort_threshold", "2")
            .start();
    boolean tables = Host.IOTDB.hasTableModel();
    List<String> tree = writeTree();
    List<String> table = tables ? writeTable() : List.of();
    // The file that a run opens and never writes to.
    for (int run = 0; run < 2; run++) {
      sandbox.dataNode().stop();
      sandbox.dataNode().start();
    }
    iotdb.reconnect();

    assertEquals(tree, OwnClient.ofRoot(iotdb, "g", "tree").take(tree.size()));
    if (tables) {
      assertEquals(table, OwnClient.ofRoot(iotdb, "g", "tables").take(table.size()));
    }
    String samples = System.getProperty("walfeed.walSamples");
    if (samples != null) {
      sandbox.dataNode().stop();
      keep(TREE, Path.of(samples, "tree"));
      keep(TABLES, Path.of(samples, "table"));
    }
  }

  private List<String> writeTree() throws Exception {
    iotdb.treeSql("CREATE TOPIC tree WITH ('mode'='incremental', 'path'='" + TREE + ".**')");
    OwnClient.ofRoot(iotdb, "g", "tree").close();
    iotdb.treeSql("CREATE ALIGNED TIMESERIES " + TREE + ".aligned (n INT32, s TEXT)");
    iotdb.treeSql("CREATE TIMESERIES " + TREE + ".plain.n INT32");
    List<String> written = new ArrayList<>();
    for (int time = 0; time < ROWS; time++) {
      iotdb.treeSql(
          "INSERT INTO %s.plain (time, n, s) VALUES (%d, %2$d, 'v%2$d')".formatted(TREE, time));
      iotdb.treeSql(
          "INSERT INTO %s.aligned (time, n, s) ALIGNED VALUES (%d, %2$d, 'v%2$d')"
              .formatted(TREE, time));
      written.addAll(List.of(TREE + ".plain@" + time, TREE + ".aligned@" + time));
    }
    iotdb.treeSql("DELETE FROM " + TREE + ".*.n WHERE time = 2");
    iotdb.tree().insertTablet(Rows.blobs(TREE + ".filler", 0, 1, 4096));
    awaitSnapshot(TREE);
    iotdb.treeSql(
        "INSERT INTO %s.plain (time, n, s) VALUES (6, 6, 'v6'), (7, 7, 'v7')".formatted(TREE));
    written.addAll(List.of("Delete", TREE + ".filler@0", TREE + ".plain@6", TREE + ".plain@7"));
    return written;
  }

  private List<String> writeTable() throws Exception {
    iotdb.tableSql("CREATE DATABASE " + TABLES);
    iotdb.tableSql("USE " + TABLES);
    iotdb.tableSql(
        "CREATE TABLE rooms (k STRING TAG, a STRING ATTRIBUTE, n INT32 FIELD, s TEXT FIELD)");
    iotdb.tableSql("CREATE TOPIC tables WITH ('mode'='incremental', 'database'='" + TABLES + "')");
    OwnClient.ofRoot(iotdb, "g", "tables").close();
    List<String> written = new ArrayList<>();
    for (int time = 0; time < ROWS; time++) {
      iotdb.tableSql(
          "INSERT INTO rooms (time, k, a, n, s) VALUES (%d, 'k', 'a', %1$d, 'v%1$d')"
              .formatted(time));
      written.add("rooms@" + time);
    }
    iotdb.tableSql("DELETE FROM rooms WHERE k = 'k' AND time = 2");
    iotdb.tableSql(
        "INSERT INTO rooms (time, k, s) VALUES (0, 'filler', '%s')".formatted("x".repeat(4096)));
    awaitSnapshot(TABLES);
    iotdb.tableSql(
        "INSERT INTO rooms (time, k, a, n, s) VALUES (6, 'k', 'a', 6, 'v6'), (7, 'k', 'a', 7, 'v7')");
    written.addAll(List.of("Delete", "rooms@0", "rooms@6", "rooms@7"));
    return written;
  }

  /** The host takes one when a memtable's first WAL file is no longer the live one. */
  private void awaitSnapshot(String database) throws Exception {
    List<EntrySummary.EntryKind> kinds = new ArrayList<>();
    WalInspector.Visitor visitor =
        new WalInspector.Visitor() {
          @Override
          public void entry(Path file, EntrySummary entry) {
            kinds.add(entry.kind());
          }

          @Override
          public void file(WalInspector.FileReport report) {}
        };
    Await.until(
        "the host has logged a snapshot",
        () -> {
          for (Path file : retained(database)) {
            WalInspector.inspect(file, visitor);
          }
          return kinds.contains(EntrySummary.EntryKind.SNAPSHOT);
        });
  }

  private List<Path> retained(String database) {
    return Disk.files(sandbox.dataNode().walDir().resolveSibling("walfeed")).stream()
        .filter(file -> file.toString().endsWith(".wal"))
        .filter(file -> file.getParent().getFileName().toString().startsWith(database + "-"))
        .toList();
  }

  private void keep(String database, Path folder) throws IOException {
    for (Path file : retained(database)) {
      Files.copy(file, Files.createDirectories(folder).resolve(file.getFileName()));
    }
  }
}
