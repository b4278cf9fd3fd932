package io.walfeed.it.faults;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Rows;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.write.record.Tablet;

/** Fills whole WAL files of one region. */
final class Backlog {
  private Backlog() {}

  /** Writes one row per file, at the times {@code [from, to)}, and waits for each file's roll. */
  static Cells write(FaultSandbox sandbox, Session session, String database, long from, long to)
      throws Exception {
    Cells written = new Cells();
    for (long time = from; time < to; time++) {
      Set<Path> before = new HashSet<>(sandbox.hostWal(database));
      Tablet tablet = Rows.blobs(database + ".d", time, time + 1, FaultSandbox.WAL_FILE_BYTES);
      session.insertTablet(tablet);
      written.add(tablet);
      // A new region's first file comes of no roll.
      Await.until(
          "the WAL has rolled",
          () ->
              sandbox.hostWal(database).stream()
                  .anyMatch(f -> !before.contains(f) && !f.toFile().getName().startsWith("_0-")));
    }
    return written;
  }

  /** Flushes, and waits until the host has deleted every file that held data. */
  static void awaitHostDeletion(FaultSandbox sandbox, Session session, String database)
      throws Exception {
    session.executeNonQueryStatement("FLUSH " + database);
    Await.until(
        "the host has deleted its WAL",
        () ->
            sandbox.hostWal(database).stream()
                .allMatch(file -> file.toFile().length() < FaultSandbox.WAL_FILE_BYTES));
  }
}
