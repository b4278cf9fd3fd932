package io.walfeed.replay.backfill;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.TopicSelection;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TimeRange;
import io.walfeed.replay.model.TtlHistory;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.source.DeviceGroup;
import io.walfeed.replay.source.IotdbConnector;
import io.walfeed.replay.source.IotdbReader;
import io.walfeed.replay.source.SourceDevice;
import io.walfeed.replay.source.SourceGroup;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.state.StoredFormat;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.ReplayContext;
import io.walfeed.replay.support.ReplayThreads;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.support.StallTracker;
import io.walfeed.replay.write.EraseCounts;
import io.walfeed.replay.write.ErasePolicy;
import io.walfeed.replay.write.TransactionWriter;
import io.walfeed.replay.write.TransactionWriter.Chunk;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Carries out one pass of a {@link Backfill}, a group of devices at a time, while no change is
 * being applied. What it reads is then at least as new as all that was applied. The changes still
 * to come overwrite whatever they find, so the target ends up the same.
 */
public record Backfiller(
    ReplayContext context,
    SourceGroup source,
    IotdbConnector connector,
    TopicSelection selection,
    TtlHistory ttls,
    TargetCatalog catalog,
    StateStore owner,
    List<TransactionWriter> writers)
    implements BackfillRunner.PassExecutor {
  /** Each reader takes a query's memory in the DataNode, and a chunk's memory here. */
  public static final int MAX_READERS = 4;

  private static final long STOP_CHECK_MS = 100;

  /** Chunks are committed together until they have this much, or their group ends. */
  private static final long TRANSACTION_BYTES = 1 << 20;

  @Override
  public EraseCounts run(Backfill backfill, Map<UUID, Long> progress)
      throws SQLException, InterruptedException {
    context.counters().devicesToCopy = 0;
    DataNodes nodes = source.nodes();
    RunningPass pass = new RunningPass(backfill, progress);
    Queue<DeviceGroup> groups = new ConcurrentLinkedQueue<>(plan(pass, nodes));
    context.counters().copiedDevices.reset();
    context.counters().devicesToCopy =
        groups.stream().mapToLong(group -> group.devices().size()).sum();
    List<Thread> threads = new ArrayList<>();
    int readers = Math.min(groups.size(), Math.min(MAX_READERS, writers.size()));
    for (TransactionWriter writer : writers.subList(0, readers)) {
      String name = "backfill-" + threads.size();
      threads.add(ReplayThreads.startDaemon(name, () -> pass.work(groups, nodes, writer)));
    }
    for (Thread thread : threads) {
      while (thread.isAlive()) {
        thread.join(STOP_CHECK_MS);
        if (!pass.goesOn()) {
          pass.readers.forEach(IotdbReader::close);
        }
      }
    }
    Throwable failure = pass.failure.get();
    // A stop closes the readers' connections, which makes their queries fail.
    if (failure != null && !(failure instanceof RetryableException && context.isStopped())) {
      ReplayThreads.rethrow(failure, SQLException.class);
    }
    connector.forgetFailures();
    return requireNonNull(pass.extraRows.get());
  }

  private List<DeviceGroup> plan(RunningPass pass, DataNodes nodes) throws SQLException {
    Backfill backfill = pass.backfill;
    BiPredicate<TableId, DeviceKey> inScope = backfill.devices();
    TableId scope = new TableId(backfill.id().database(), backfill.id().table());
    Set<TableId> targetTables = findsExtraRows(backfill) ? catalog.ids() : Set.of();
    try (IotdbReader reader = connector.openReader(nodes, selection)) {
      reader.requireReadAccess();
      List<DeviceGroup> groups =
          DeviceGroup.plan(
              reader,
              reader.devices(scope, targetTables, this::targetDevices),
              device -> inScope.test(device.table(), device.key()) && !pass.isDone(device),
              device -> pass.reached(device) == null && pass.rejects == null);
      // If a grant was revoked meanwhile, the lists lack devices or series.
      reader.requireReadAccess();
      return groups;
    }
  }

  private List<DeviceKey> targetDevices(TableId table) throws SQLException {
    try (StallTracker.Call call = context.counters().stalls.begin("PostgreSQL")) {
      List<DeviceKey> keys = catalog.devices(owner.session(), table);
      owner.commit();
      return keys;
    }
  }

  private boolean findsExtraRows(Backfill backfill) {
    Backfill.Kind kind = backfill.id().kind();
    if (catalog.options.keepDeleted()) {
      return false;
    }
    return kind.findsExtraRows || (kind == Backfill.Kind.EXISTING && context.config().allowErase);
  }

  private BackfillErasePolicy.Doubts readDoubts(IotdbReader reader, SourceDevice device) {
    reader.requireReadAccess();
    long nowMs = System.currentTimeMillis() + ChangeOrigin.CLOCK_MARGIN_MS;
    ttls.add(reader.ttls(device.table().database()::equals), nowMs);
    long expiredThroughMs = ttls.expiredThroughMs(device.table(), device.key(), nowMs);
    context.health().setUnreadNodes(source.missingNodes());
    return new BackfillErasePolicy.Doubts(
        selection.topic().timePrecision().convert(expiredThroughMs, TimeUnit.MILLISECONDS),
        !context.health().hasEveryReplica(),
        reader.checkTtlsVisible());
  }

  /** What the threads of one pass share. */
  private final class RunningPass {
    final Queue<IotdbReader> readers = new ConcurrentLinkedQueue<>();
    final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
    final AtomicReference<EraseCounts> extraRows = new AtomicReference<>(EraseCounts.NONE);
    private final Backfill backfill;
    private final Map<UUID, Long> progress;
    private final TimeRange times;

    /** Null unless the backfill is for them. */
    private final @Nullable RetriedRejects rejects;

    RunningPass(Backfill backfill, Map<UUID, Long> progress) throws SQLException {
      this.backfill = backfill;
      this.progress = progress;
      times =
          new TimeRange(backfill.startTime(), backfill.endTime())
              .within(selection.topic().startTime(), selection.topic().endTime());
      rejects = backfill.id().kind() == Backfill.Kind.REJECTS ? new RetriedRejects(owner) : null;
    }

    private TimeRange timesOf(SourceDevice device) {
      return rejects == null ? times : rejects.timesOf(device).within(times.first(), times.last());
    }

    /** The time through which an earlier try has copied the device. */
    @Nullable Long reached(SourceDevice device) {
      return progress.isEmpty() ? null : progress.get(hashOf(device));
    }

    boolean isDone(SourceDevice device) {
      Long reached = reached(device);
      TimeRange wanted = timesOf(device);
      return wanted.isEmpty() || (reached != null && reached >= wanted.last());
    }

    private UUID hashOf(SourceDevice device) {
      return StoredFormat.deviceHash(backfill, device.table(), device.key());
    }

    boolean goesOn() {
      return failure.get() == null && !context.isStopped();
    }

    void work(Queue<DeviceGroup> groups, DataNodes nodes, TransactionWriter writer) {
      try (IotdbReader reader = connector.openReader(nodes, selection)) {
        readers.add(reader);
        DeviceGroup group;
        while (goesOn() && (group = groups.poll()) != null) {
          copy(group, reader, writer);
        }
        // If a grant was revoked meanwhile, the remaining devices have only looked empty.
        reader.requireReadAccess();
      } catch (SQLException | InterruptedException | RuntimeException | Error e) {
        failure.compareAndSet(null, e);
      }
    }

    private void copy(DeviceGroup group, IotdbReader reader, TransactionWriter writer)
        throws SQLException, InterruptedException {
      // A device that is partly copied is alone in its group.
      Long reached = reached(group.devices().get(0));
      TimeRange wanted = timesOf(group.devices().get(0));
      long endTime = wanted.last();
      long first = reached == null ? wanted.first() : reached + 1;
      AtomicLong next = new AtomicLong(first);
      AtomicLong bytes = new AtomicLong();
      List<Chunk> chunks = new ArrayList<>();
      IotdbReader.Sink<SQLException> sink =
          (device, rows, last) -> {
            long through = last ? endTime : rows.times()[rows.size() - 1];
            long from = next.getAndSet(last ? first : through + 1);
            ErasePolicy policy = findsExtraRows(backfill) ? erasePolicy(device, reader) : null;
            RetriedRejects.Retry kept =
                rejects == null
                    ? new RetriedRejects.Retry(rows, List.of())
                    : rejects.select(device, rows);
            chunks.add(
                new Chunk(
                    device.table(),
                    device.key(),
                    from,
                    through,
                    kept.rows(),
                    policy,
                    hashOf(device),
                    kept.ids()));
            context.counters().copiedDevices.add(last ? 1 : 0);
            if (bytes.addAndGet(rows.heapBytes()) >= TRANSACTION_BYTES || !last) {
              commit(chunks, writer);
              bytes.set(0);
            }
            return goesOn();
          };
      reader.read(group, first, endTime, sink);
      commit(chunks, writer);
    }

    private void commit(List<Chunk> chunks, TransactionWriter writer)
        throws SQLException, InterruptedException {
      if (!chunks.isEmpty()) {
        extraRows.accumulateAndGet(writer.apply(chunks), EraseCounts::plus);
        chunks.clear();
      }
    }

    private ErasePolicy erasePolicy(SourceDevice device, IotdbReader reader) {
      boolean allowErase = context.config().allowErase;
      return new BackfillErasePolicy(
          backfill, device, selection, allowErase, () -> readDoubts(reader, device));
    }
  }
}
