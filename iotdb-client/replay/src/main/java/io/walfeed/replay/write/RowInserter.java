package io.walfeed.replay.write;

import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.SqlStates;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.schema.TargetTable;
import io.walfeed.replay.state.RejectedRows;
import io.walfeed.replay.state.StateStore;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The inserts of one transaction, into the main table and the table of latest values. */
final class RowInserter {
  /** Up to this many values of a refused row are left out one by one, to satisfy a constraint. */
  private static final int MAX_LEFT_OUT = 64;

  private final PgSession session;
  private final RejectedRows rejects;
  private final TableId source;
  private final TargetTable table;
  private final RowWriter.Plan plan;
  private final RowWriter writer;
  private final @Nullable LatestValues latest;
  private int rejected;

  RowInserter(StateStore store, TableId id, TargetCatalog.Tables tables, RowWriter.Plan plan) {
    session = store.session();
    rejects = new RejectedRows(store);
    source = id;
    this.plan = plan;
    table = tables.main();
    writer = new RowWriter(session, table, plan);
    // The backfill that follows such rows brings their latest values.
    latest = plan.keepsExisting() ? null : LatestValues.of(session, tables);
  }

  /** Adds the selected rows. Their origin is null in a backfill. */
  void add(SourceRows rows, int[] selected, @Nullable ChangeOrigin origin) throws SQLException {
    if (plan.mode() != RowWriter.Mode.UPSERT_OR_REJECT) {
      writer.add(rows, selected, origin);
      track(rows, selected, origin);
      return;
    }
    SQLException refusal = selected.length == 0 ? null : tryInSavepoint(rows, selected, origin);
    if (refusal != null && selected.length > 1) {
      int half = selected.length / 2;
      add(rows, Arrays.copyOfRange(selected, 0, half), origin);
      add(rows, Arrays.copyOfRange(selected, half, selected.length), origin);
    } else if (refusal != null) {
      rejects.insert(source, rows, selected[0], origin, SqlStates.describe(refusal));
      rejected++;
      addValuesThatFit(rows, selected, origin);
    }
  }

  private void track(SourceRows rows, int[] selected, @Nullable ChangeOrigin origin) {
    if (latest != null) {
      latest.track(rows, selected, origin);
    }
  }

  private void addValuesThatFit(SourceRows rows, int[] row, @Nullable ChangeOrigin origin)
      throws SQLException {
    List<ColumnValues> values = rows.columns().stream().filter(v -> v.has(row[0])).toList();
    // A constraint may need several values together, which halving could separate.
    if (values.size() > 2 && values.size() <= MAX_LEFT_OUT && table.constrainsValues()) {
      for (ColumnValues leftOut : values) {
        List<ColumnValues> others = new ArrayList<>(values);
        others.remove(leftOut);
        if (tryInSavepoint(rows.withColumns(others), row, origin) == null) {
          return;
        }
      }
    }
    addInHalves(rows.withColumns(values), row, origin);
  }

  /** The row has been refused with all of these columns. */
  private void addInHalves(SourceRows rows, int[] row, @Nullable ChangeOrigin origin)
      throws SQLException {
    List<ColumnValues> values = rows.columns();
    int half = values.size() / 2;
    if (half > 0) {
      for (List<ColumnValues> part :
          List.of(values.subList(0, half), values.subList(half, values.size()))) {
        if (tryInSavepoint(rows.withColumns(part), row, origin) != null) {
          addInHalves(rows.withColumns(part), row, origin);
        }
      }
    }
  }

  /** Writes the rows and returns null, or writes nothing and returns why they were refused. */
  private @Nullable SQLException tryInSavepoint(
      SourceRows rows, int[] selected, @Nullable ChangeOrigin origin) throws SQLException {
    session.execute("SAVEPOINT some_rows");
    try {
      RowWriter trial = new RowWriter(session, table, plan);
      trial.add(rows, selected, origin);
      trial.flush();
      session.execute("RELEASE some_rows");
    } catch (SQLException e) {
      if (!SqlStates.isBadData(e)) {
        throw e;
      }
      session.execute("ROLLBACK TO some_rows; RELEASE some_rows");
      return e;
    }
    track(rows, selected, origin);
    return null;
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
