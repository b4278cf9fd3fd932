package io.walfeed.replay.write;

import static java.util.Objects.requireNonNull;

import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.model.Receipt;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.SqlStates;
import io.walfeed.replay.schedule.ChangeSlice;
import io.walfeed.replay.schedule.TargetTransaction;
import io.walfeed.replay.schedule.WorkerPool;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.schema.WhereClause;
import io.walfeed.replay.state.RecordedDeletes;
import io.walfeed.replay.state.RejectedRows;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayCounters;
import io.walfeed.replay.support.ReplayThreads;
import io.walfeed.replay.support.StallTracker;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Commits a worker's transactions on one session, and repeats those that can still succeed. */
public final class TransactionWriter implements WorkerPool.Worker {
  private static final int MAX_COPY_PAUSE = 256;

  /** The statements of a transaction. They may run more than once. */
  private interface Body {
    void run(TransactionTables tables, RowWriter.Mode mode) throws SQLException;
  }

  /** After COPY has hit an existing row, a table's next transactions upsert: more each time. */
  private static final class CopyPause {
    int length = 1;
    int remaining;
  }

  /**
   * Part of a backfill: all that IoTDB returns for a device between two times.
   *
   * @param erasePolicy for the target's other points in that range; null not to look for any
   * @param deviceHash under which to record that the device has reached the end time
   * @param retriedRejects the ids of the rejects whose rows these are; empty in any other backfill
   */
  public record Chunk(
      TableId table,
      DeviceKey device,
      long startTime,
      long endTime,
      SourceRows rows,
      @Nullable ErasePolicy erasePolicy,
      UUID deviceHash,
      List<Long> retriedRejects) {}

  private final StateStore store;
  private final PgSession session;
  private final TargetCatalog catalog;
  private final boolean rejects;
  private final ReplayCounters counters;
  private final Map<TableId, CopyPause> copyPauses = new HashMap<>();

  // What the current transaction has done. It counts only once that has committed.
  private long appliedRows;
  private int rejected;
  private long deleted;
  private EraseCounts extraRows = EraseCounts.NONE;

  public TransactionWriter(
      StateStore store, TargetCatalog catalog, boolean rejects, ReplayCounters counters) {
    this.store = store;
    this.session = store.session();
    this.catalog = catalog;
    this.rejects = rejects;
    this.counters = counters;
  }

  /** Commits the changes with their receipts. If one is refused, it commits them in halves. */
  @Override
  public void apply(TargetTransaction transaction) throws SQLException, InterruptedException {
    List<ChangeSlice> slices = transaction.slices();
    Body body = (tables, mode) -> write(transaction, tables, mode);
    SQLException refusal = commit(transaction.table(), body);
    if (refusal != null && slices.size() > 1) {
      apply(transaction.subRange(0, slices.size() / 2));
      apply(transaction.subRange(slices.size() / 2, slices.size()));
      return;
    }
    if (refusal != null) {
      rejectOrStop(transaction.table(), " at " + slices.get(0).origin(), body, refusal, rejects);
    }
    counters.rows.add(appliedRows);
  }

  /**
   * Commits chunks of one table with the backfill's progress. If one is refused, it halves them.
   */
  public EraseCounts apply(List<Chunk> chunks) throws SQLException, InterruptedException {
    Chunk first = chunks.get(0);
    Body body = (tables, mode) -> write(chunks, tables, mode);
    SQLException refusal = commit(first.table, body);
    if (refusal != null && chunks.size() > 1) {
      int half = chunks.size() / 2;
      return apply(chunks.subList(0, half)).plus(apply(chunks.subList(half, chunks.size())));
    }
    if (refusal != null) {
      String from = first.rows.size() == 0 ? "" : " from time " + first.rows.times()[0];
      // A row that is retried and refused again goes back to the rejects.
      boolean mayReject = rejects || !first.retriedRejects.isEmpty();
      rejectOrStop(first.table, ", device " + first.device + from, body, refusal, mayReject);
    }
    chunks.forEach(chunk -> counters.copiedRows.add(chunk.rows.size()));
    counters.erasedRows.add(extraRows.erased());
    return extraRows;
  }

  private void rejectOrStop(
      TableId table, String place, Body body, SQLException first, boolean mayReject)
      throws SQLException, InterruptedException {
    SQLException refusal =
        mayReject
            ? commit(table, (tables, mode) -> body.run(tables, RowWriter.Mode.UPSERT_OR_REJECT))
            : first;
    if (refusal != null) {
      String remedy = mayReject ? "" : ". With --rejects, such rows go to _walfeed.rejects";
      String cause = table + place + ": " + SqlStates.describe(refusal);
      throw new FatalException("PostgreSQL cannot hold a change to " + cause + remedy, refusal);
    }
  }

  /** Commits and returns null, or rolls back and returns why the rows were refused. */
  private @Nullable SQLException commit(TableId table, Body body)
      throws SQLException, InterruptedException {
    CopyPause pause = copyPauses.computeIfAbsent(table, any -> new CopyPause());
    int conflicts = 0;
    boolean mayLackPartitions = catalog.options.partitionMs() > 0;
    TransactionTables toPartition = null;
    try (StallTracker.Call call = counters.stalls.begin("PostgreSQL")) {
      while (true) {
        boolean triesCopy = pause.remaining == 0;
        TransactionTables tables = new TransactionTables(session, catalog, table);
        try {
          if (toPartition != null) {
            toPartition.addPartitions();
            toPartition = null;
          }
          appliedRows = 0;
          rejected = 0;
          deleted = 0;
          extraRows = EraseCounts.NONE;
          body.run(tables, triesCopy ? RowWriter.Mode.TRY_COPY : RowWriter.Mode.UPSERT);
          session.commit();
          counters.commits.increment();
          counters.rejectedRows.add(rejected);
          counters.deletedRows.add(deleted);
          pause.remaining = Math.max(0, pause.remaining - 1);
          return null;
        } catch (SQLException e) {
          session.rollBackAfter(e);
          if (tables.reloadAfter(e)) {
            // The table was altered. The next try uses its new definition.
            continue;
          }
          if (triesCopy && SqlStates.is(e, SqlStates.UNIQUE_VIOLATION, SqlStates.NOT_SUPPORTED)) {
            pause.length = Math.min(MAX_COPY_PAUSE, 4 * pause.length);
            pause.remaining = pause.length;
          } else if (SqlStates.isContention(e)) {
            counters.retries.increment();
            call.retrying("writing " + table + ": " + SqlStates.describe(e));
            Thread.sleep(ReplayThreads.retryPauseMs(++conflicts));
          } else if (SqlStates.isBadData(e) && mayLackPartitions) {
            mayLackPartitions = false;
            toPartition = tables;
          } else if (SqlStates.isBadData(e)) {
            return e;
          } else {
            throw e;
          }
        }
      }
    }
  }

  private void write(TargetTransaction transaction, TransactionTables tables, RowWriter.Mode mode)
      throws SQLException {
    TableId id = transaction.table();
    ChangeSlice first = transaction.slices().get(0);
    PointSet toDelete = first.deleted();
    if (toDelete != null && catalog.options.keepDeleted()) {
      new RecordedDeletes(store).insert(id, toDelete, first.origin());
    } else if (toDelete != null) {
      int region = first.origin().stream().region();
      for (TargetCatalog.Tables each : tables.beginDelete()) {
        deleted += new DeleteWriter(session, id, each, toDelete, region).apply();
      }
    } else {
      for (TransactionTables.Share<ChangeSlice> share :
          tables.beginWrite(
              transaction.slices(), TransactionWriter::rowsOf, TransactionWriter::deviceOf)) {
        int writes = share.parts().size();
        insert(id, share, new RowWriter.Plan(mode, true, writes));
        insert(id, share, new RowWriter.Plan(mode, false, writes));
      }
    }
    for (Receipt receipt : transaction.receipts()) {
      store.addReceipt(receipt);
    }
  }

  /** Inserts the slices that treat existing rows as the plan does. */
  private void insert(TableId id, TransactionTables.Share<ChangeSlice> share, RowWriter.Plan plan)
      throws SQLException {
    RowInserter inserter = null;
    for (ChangeSlice slice : share.parts()) {
      if (slice.keepsExisting() == plan.keepsExisting()) {
        if (inserter == null) {
          inserter = new RowInserter(store, id, share.tables(), plan);
        }
        SourceRows rows = rowsOf(slice);
        int[] selected = rows.select(slice.buckets());
        inserter.add(rows, selected, slice.origin());
        appliedRows += selected.length;
      }
    }
    rejected += inserter == null ? 0 : inserter.finish();
  }

  private static SourceRows rowsOf(ChangeSlice slice) {
    return requireNonNull(slice.rows());
  }

  private static DeviceKey deviceOf(ChangeSlice slice) {
    return rowsOf(slice).devices()[rowsOf(slice).from()];
  }

  private void write(List<Chunk> chunks, TransactionTables tables, RowWriter.Mode mode)
      throws SQLException {
    for (TransactionTables.Share<Chunk> share :
        tables.beginWrite(chunks, Chunk::rows, Chunk::device)) {
      write(share.parts(), share.tables(), mode);
    }
    Map<UUID, Long> progress = new HashMap<>();
    chunks.forEach(chunk -> progress.put(chunk.deviceHash, chunk.endTime));
    store.saveBackfillProgress(progress);
  }

  private void write(List<Chunk> chunks, TargetCatalog.Tables tables, RowWriter.Mode mode)
      throws SQLException {
    // A range that is compared is expected to have rows already, on which COPY would fail.
    boolean skipsCopy = chunks.get(0).erasePolicy != null && mode == RowWriter.Mode.TRY_COPY;
    RowInserter inserter =
        new RowInserter(
            store,
            chunks.get(0).table,
            tables,
            new RowWriter.Plan(skipsCopy ? RowWriter.Mode.UPSERT : mode, false, 1));
    List<Chunk> erasedFrom = new ArrayList<>();
    for (Chunk chunk : chunks) {
      if (chunk.erasePolicy != null) {
        EraseCounts counts =
            new ExtraRowEraser(session, tables.main(), chunk, chunk.erasePolicy).run();
        extraRows = extraRows.plus(counts);
        if (counts.erased() > 0) {
          erasedFrom.add(chunk);
        }
      }
      if (!chunk.retriedRejects.isEmpty()) {
        new RejectedRows(store).delete(chunk.retriedRejects);
      }
      inserter.add(chunk.rows, chunk.rows.select(DeviceKey.ALL_BUCKETS), null);
    }
    rejected += inserter.finish();
    LatestValues latest = LatestValues.of(session, tables);
    if (latest != null) {
      for (Chunk chunk : erasedFrom) {
        latest.refresh(
            on -> new WhereClause(on).device(chunk.device).between(chunk.startTime, chunk.endTime));
      }
    }
  }
}
