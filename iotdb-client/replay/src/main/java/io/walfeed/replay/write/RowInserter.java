package io.walfeed.replay.write;

import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.SqlStates;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.schema.TargetTable;
import io.walfeed.replay.state.RejectedRows;
import io.walfeed.replay.state.StateStore;
import java.sql.SQLException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The inserts of one transaction, into the main table and the table of latest values. */
final class RowInserter {
  private final PgSession session;
  private final RejectedRows rejects;
  private final TargetTable table;
  private final RowWriter.Mode mode;
  private final RowWriter writer;
  private final @Nullable LatestValues latest;
  private int rejected;

  RowInserter(StateStore store, TableId id, TargetCatalog.Tables tables, RowWriter.Mode mode) {
    session = store.session();
    rejects = new RejectedRows(store, id);
    this.mode = mode;
    table = tables.main();
    writer = new RowWriter(session, table, mode);
    latest = LatestValues.of(session, tables);
  }

  /** Adds the selected rows. Their origin is null in a backfill. */
  void add(SourceRows rows, int[] selected, @Nullable ChangeOrigin origin) throws SQLException {
    if (mode != RowWriter.Mode.UPSERT_OR_REJECT) {
      writer.add(rows, selected, origin);
    } else if (!tryInSavepoint(rows, selected, origin)) {
      return;
    }
    if (latest != null) {
      latest.track(rows, selected, origin);
    }
  }

  /** If the rows are refused, it halves them until each bad one is alone, and returns false. */
  private boolean tryInSavepoint(SourceRows rows, int[] selected, @Nullable ChangeOrigin origin)
      throws SQLException {

    session.execute("SAVEPOINT some_rows");
    try {
      RowWriter trial = new RowWriter(session, table, mode);
      trial.add(rows, selected, origin);
      trial.flush();
      session.execute("RELEASE some_rows");
      return true;
    } catch (SQLException e) {
      if (!SqlStates.isBadData(e) || selected.length == 0) {
        throw e;
      }
      session.execute("ROLLBACK TO some_rows; RELEASE some_rows");
      if (selected.length == 1) {
        rejects.insert(rows, selected[0], origin, SqlStates.describe(e));
        rejected++;
      } else {
        int half = selected.length / 2;
        add(rows, Arrays.copyOfRange(selected, 0, half), origin);
        add(rows, Arrays.copyOfRange(selected, half, selected.length), origin);
      }
      return false;
    }
  }

  /** Sends what is still buffered, and returns the number of rejected rows. */
  int finish() throws SQLException {
    writer.flush();
    if (latest != null) {
      latest.flush();
    }
    return rejected;
  }
}
