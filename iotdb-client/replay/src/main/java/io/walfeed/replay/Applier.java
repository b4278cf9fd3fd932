package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Turns batches into transactions on one connection. One thread uses it at a time. */
final class Applier {
  private static final int MAX_MERGE_TURNS = 256;

  /** The statements of a transaction. It may run more than once. */
  private interface Body {
    void run(RowWriter.Mode mode) throws SQLException;
  }

  /** After COPY has met an existing row, a table is upserted for a while, longer each time. */
  private static final class CopyPause {
    int length = 1;
    int turnsLeft;
  }

  /**
   * Part of a copy: all that IoTDB returns for a device between two times.
   *
   * @param compares what else the target has there is looked for
   * @param progress under which name to record that the device has reached the end time
   */
  record Chunk(
      TableId table,
      Key device,
      long startTime,
      long endTime,
      Rows rows,
      boolean compares,
      UUID progress) {}

  private final Link link;
  private final Store store;
  private final Catalog catalog;
  private final boolean rejects;
  private final Counters counters;
  private final Map<TableId, CopyPause> copyPauses = new HashMap<>();
  private int rejectedInTransaction;
  private long deletedInTransaction;
  private SurplusCount surplus = SurplusCount.NONE;

  Applier(Link link, Store store, Catalog catalog, boolean rejects, Counters counters) {
    this.link = link;
    this.store = store;
    this.catalog = catalog;
    this.rejects = rejects;
    this.counters = counters;
  }

  /** Commits the batch with its receipts. If a row is refused, it does so in several steps. */
  void apply(Batch batch) throws SQLException, InterruptedException {
    int parts = batch.parts().size();
    SQLException refusal = transact(batch.table(), mode -> write(batch, mode, false));
    if (refusal != null && parts > 1) {
      apply(batch.slice(0, parts / 2));
      apply(batch.slice(parts / 2, parts));
      return;
    }
    Part first = batch.parts().get(0);
    if (refusal != null && rejects) {
      refusal = transact(batch.table(), mode -> write(batch, RowWriter.Mode.MERGE, true));
    }
    if (refusal != null) {
      throw stop(batch.table() + " at " + first.origin(), refusal);
    }
    for (Part part : batch.parts()) {
      counters.rows.add(part.rows() == null ? 0 : part.rows().select(part.buckets()).length);
    }
  }

  void apply(Chunk chunk) throws SQLException, InterruptedException {
    apply(chunk, ErasePolicy.ALL);
  }

  /** The policy decides about what the target has and the chunk lacks, if the chunk compares. */
  SurplusCount apply(Chunk chunk, ErasePolicy policy) throws SQLException, InterruptedException {
    SQLException refusal = transact(chunk.table(), mode -> write(chunk, policy, mode, false));
    if (refusal != null && rejects) {
      refusal = transact(chunk.table(), mode -> write(chunk, policy, RowWriter.Mode.MERGE, true));
    }
    if (refusal != null) {
      long[] times = chunk.rows().times();
      String after = times.length == 0 ? "" : " from time " + times[0];
      throw stop(chunk.table() + ", device " + chunk.device() + after, refusal);
    }
    counters.copiedRows.add(chunk.rows().size());
    counters.erasedRows.add(surplus.erased());
    return surplus;
  }

  private ReplayException stop(String what, SQLException refusal) {
    String remedy = rejects ? "" : ". With --rejects, such rows go to _walfeed.rejects";
    return new ReplayException(
        "PostgreSQL cannot hold a change to " + what + ": " + Faults.describe(refusal) + remedy,
        refusal);
  }

  /** Commits and returns null, or rolls back and returns why the rows were refused. */
  private @Nullable SQLException transact(TableId table, Body body)
      throws SQLException, InterruptedException {
    try (Waits.Wait wait = counters.waits.begin("PostgreSQL")) {
      return transact(table, body, wait);
    }
  }

  private @Nullable SQLException transact(TableId table, Body body, Waits.Wait wait)
      throws SQLException, InterruptedException {
    CopyPause pause = copyPauses.computeIfAbsent(table, any -> new CopyPause());
    Backoff backoff = new Backoff();
    while (true) {
      boolean appends = pause.turnsLeft == 0;
      try {
        rejectedInTransaction = 0;
        deletedInTransaction = 0;
        surplus = SurplusCount.NONE;
        body.run(appends ? RowWriter.Mode.APPEND : RowWriter.Mode.MERGE);
        link.commit();
        counters.commits.increment();
        counters.rejectedRows.add(rejectedInTransaction);
        counters.deletedRows.add(deletedInTransaction);
        pause.turnsLeft = Math.max(0, pause.turnsLeft - 1);
        return null;
      } catch (SQLException e) {
        link.rollBackAfter(e);
        if (catalog.recover(link, table, e)) {
          // The table was altered, and is written again as it is now.
          continue;
        }
        if (appends && Faults.is(e, Faults.UNIQUE_VIOLATION, Faults.NOT_SUPPORTED)) {
          pause.length = Math.min(MAX_MERGE_TURNS, 4 * pause.length);
          pause.turnsLeft = pause.length;
        } else if (Faults.isContention(e)) {
          counters.retries.increment();
          wait.retrying("writing " + table + ": " + Faults.describe(e));
          Thread.sleep(backoff.nextMs());
        } else if (Faults.isRefusal(e)) {
          return e;
        } else {
          throw e;
        }
      }
    }
  }

  private void write(Batch batch, RowWriter.Mode mode, boolean sifting) throws SQLException {
    Part first = batch.parts().get(0);
    if (first.event() != null) {
      Catalog.Mapped mapped = catalog.open(link, batch.table());
      if (mapped != null) {
        deletedInTransaction =
            new Deleter(link, mapped.history(), latest(mapped))
                .apply(first.event(), first.origin().stream().region());
      }
    } else {
      List<Rows> writes = batch.parts().stream().map(part -> requireNonNull(part.rows())).toList();
      Insertion insertion =
          new Insertion(batch.table(), catalog.ensure(link, batch.table(), writes), mode, sifting);
      for (Part part : batch.parts()) {
        Rows rows = requireNonNull(part.rows());
        insertion.add(rows, rows.select(part.buckets()), part.origin());
      }
      insertion.finish();
    }
    for (Receipt receipt : batch.receipts()) {
      store.add(link, receipt);
    }
  }

  private void write(Chunk chunk, ErasePolicy policy, RowWriter.Mode mode, boolean sifting)
      throws SQLException {
    Rows rows = chunk.rows();
    if (rows.size() > 0 || catalog.find(chunk.table()) != null) {
      Catalog.Mapped mapped = catalog.ensure(link, chunk.table(), List.of(rows));
      RowWriter.Mode writing = mode;
      if (chunk.compares()) {
        surplus = new Surplus(link, mapped.history(), chunk, policy).resolve();
        // A null is for the policy to decide about.
        writing = RowWriter.Mode.MERGE;
      }
      Insertion insertion = new Insertion(chunk.table(), mapped, writing, sifting);
      insertion.add(rows, rows.select(Key.ALL_BUCKETS), null);
      insertion.finish();
      Latest latest = latest(mapped);
      if (latest != null && surplus.erased() > 0) {
        latest.refresh(
            on -> new Where(on).device(chunk.device()).between(chunk.startTime(), chunk.endTime()));
      }
    }
    store.copiedThrough(link, chunk.progress(), chunk.endTime());
  }

  private @Nullable Latest latest(Catalog.Mapped mapped) {
    return mapped.latest() == null ? null : new Latest(link, mapped.history(), mapped.latest());
  }

  /** The inserts of one transaction. */
  private final class Insertion {
    private final TableId id;
    private final Table table;
    private final RowWriter.Mode mode;
    private final boolean sifting;
    private final RowWriter writer;
    private final @Nullable Latest latest;

    Insertion(TableId id, Catalog.Mapped mapped, RowWriter.Mode mode, boolean sifting) {
      this.id = id;
      this.mode = mode;
      this.sifting = sifting;
      table = mapped.history();
      writer = new RowWriter(link, table, mode);
      latest = latest(mapped);
    }

    void add(Rows rows, int[] selected, @Nullable Origin origin) throws SQLException {
      if (sifting) {
        sift(rows, selected, origin);
      } else {
        writer.add(rows, selected, origin);
        track(rows, selected, origin);
      }
    }

    private void track(Rows rows, int[] selected, @Nullable Origin origin) {
      if (latest != null) {
        latest.track(rows, selected, origin);
      }
    }

    /** Halves the rows until each one that is refused stands alone. */
    private void sift(Rows rows, int[] selected, @Nullable Origin origin) throws SQLException {
      link.execute("SAVEPOINT sift");
      try {
        RowWriter attempt = new RowWriter(link, table, mode);
        attempt.add(rows, selected, origin);
        attempt.flush();
        link.execute("RELEASE sift");
        track(rows, selected, origin);
      } catch (SQLException e) {
        if (!Faults.isRefusal(e) || selected.length == 0) {
          throw e;
        }
        link.execute("ROLLBACK TO sift; RELEASE sift");
        if (selected.length == 1) {
          store.reject(
              link,
              id,
              origin,
              Faults.describe(e),
              Rejects.toJson(rows, selected[0], link.encoding()));
          rejectedInTransaction++;
        } else {
          int half = selected.length / 2;
          sift(rows, Arrays.copyOfRange(selected, 0, half), origin);
          sift(rows, Arrays.copyOfRange(selected, half, selected.length), origin);
        }
      }
    }

    void finish() throws SQLException {
      writer.flush();
      if (latest != null) {
        latest.flush();
      }
    }
  }
}
