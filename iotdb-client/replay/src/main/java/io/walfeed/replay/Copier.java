package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Carries out a {@link Copy}, device by device, while no change is being applied. What it reads is
 * then at least as new as all that was applied, and the changes still to come are blind writes that
 * lead to the same end whatever they find.
 */
final class Copier implements Coordinator.Copying {
  /** Each takes a query's memory in the DataNode, and a chunk's here. */
  private static final int MAX_READERS = 4;

  private static final long JOIN_MS = 100;

  private final Coordinator.Shared shared;
  private final SourceGroup source;
  private final IotdbSessions sessions;
  private final Selection selection;
  private final TtlHistory ttls;
  private final Catalog catalog;
  private final Link link;
  private final List<Applier> appliers;

  Copier(
      Coordinator.Shared shared,
      SourceGroup source,
      IotdbSessions sessions,
      Selection selection,
      TtlHistory ttls,
      Catalog catalog,
      Link link,
      List<Applier> appliers) {
    this.shared = shared;
    this.source = source;
    this.sessions = sessions;
    this.selection = selection;
    this.ttls = ttls;
    this.catalog = catalog;
    this.link = link;
    this.appliers = appliers;
  }

  /**
   * Returns when the copy is done, or soon after the replay is stopped.
   *
   * @param progress the last time that each device reached in an earlier attempt
   */
  @Override
  public SurplusCount run(Copy copy, Map<UUID, Long> progress)
      throws SQLException, InterruptedException {
    DataNodes nodes = source.nodes();
    Queue<Device> devices = new ConcurrentLinkedQueue<>(devices(copy, nodes));
    Pass pass = new Pass(copy, progress);
    List<Thread> threads = new ArrayList<>();
    int readers = Math.min(devices.size(), Math.min(MAX_READERS, appliers.size()));
    for (Applier applier : appliers.subList(0, readers)) {
      Thread thread =
          new Thread(() -> pass.work(devices, nodes, applier), "replay-copier-" + threads.size());
      thread.setDaemon(true);
      thread.start();
      threads.add(thread);
    }
    for (Thread thread : threads) {
      while (thread.isAlive()) {
        thread.join(JOIN_MS);
        if (!pass.goesOn()) {
          pass.readers.forEach(IotdbReader::close);
        }
      }
    }
    Throwable first = pass.failure.get();
    boolean cutOff = first instanceof StartOver && shared.stopped().getAsBoolean();
    if (first != null && !cutOff) {
      rethrow(first);
    }
    sessions.succeeded();
    return requireNonNull(pass.surplus.get());
  }

  /** Throws on this thread what another one caught. */
  static void rethrow(Throwable failure) throws SQLException, InterruptedException {
    if (failure instanceof SQLException e) {
      throw e;
    }
    if (failure instanceof InterruptedException e) {
      throw e;
    }
    if (failure instanceof Error e) {
      throw e;
    }
    throw (RuntimeException) failure;
  }

  private List<Device> devices(Copy copy, DataNodes nodes) throws SQLException {
    Copy.Id id = copy.id();
    List<PathPattern> paths = copy.paths().stream().map(PathPattern::new).toList();
    Set<String> named = new HashSet<>();
    paths.forEach(path -> Optional.ofNullable(path.exactDevice()).ifPresent(named::add));
    List<PathPattern> wild = paths.stream().filter(path -> path.exactDevice() == null).toList();
    Predicate<String> concerned =
        device -> named.contains(device) || wild.stream().anyMatch(p -> p.matchesDevice(device));
    try (IotdbReader reader = new IotdbReader(sessions, nodes, selection)) {
      reader.requireFullView();
      List<Device> devices =
          Device.list(
              reader,
              compares(copy) ? catalog.ids() : Set.of(),
              table -> {
                try (Waits.Wait wait = shared.counters().waits.begin("PostgreSQL")) {
                  List<Key> keys = requireNonNull(catalog.find(table)).history().devices(link);
                  link.commit();
                  return keys;
                }
              },
              database -> id.database().isEmpty() || id.database().equals(database),
              table -> id.table().isEmpty() || id.table().equals(table));
      return devices.stream()
          .filter(d -> paths.isEmpty() || !d.table().isTree() || concerned.test(d.key().path()))
          .toList();
    }
  }

  private boolean compares(Copy copy) {
    Copy.Kind kind = copy.id().kind();
    return kind.compares || (kind == Copy.Kind.EXISTING && shared.options().allowErase);
  }

  /** Asked after the query that lacked a point, so that it covers what changed during the query. */
  private ErasePolicy.Doubts doubts(IotdbReader reader, Device device) {
    reader.requireFullView();
    long nowMs = System.currentTimeMillis() + Scheduler.CLOCK_MARGIN_MS;
    ttls.add(reader.ttls(device.table().database()::equals), nowMs);
    long horizonMs = ttls.horizonMs(device.table(), device.key(), nowMs);
    shared.health().notRead(source.missingNodes());
    return new ErasePolicy.Doubts(
        selection.timeUnit.convert(horizonMs, TimeUnit.MILLISECONDS),
        !shared.health().hasEveryReplica(),
        reader.hiddenTtls());
  }

  /** What the threads of one pass share. */
  private final class Pass {
    final Queue<IotdbReader> readers = new ConcurrentLinkedQueue<>();
    final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
    final AtomicReference<SurplusCount> surplus = new AtomicReference<>(SurplusCount.NONE);

    private final Copy copy;
    private final Map<UUID, Long> progress;

    Pass(Copy copy, Map<UUID, Long> progress) {
      this.copy = copy;
      this.progress = progress;
    }

    boolean goesOn() {
      return failure.get() == null && !shared.stopped().getAsBoolean();
    }

    void work(Queue<Device> devices, DataNodes nodes, Applier applier) {
      try (IotdbReader reader = new IotdbReader(sessions, nodes, selection)) {
        readers.add(reader);
        Device device;
        while (goesOn() && (device = devices.poll()) != null) {
          copy(device, reader, applier);
        }
        // A grant that was revoked meanwhile would have made the rest of the copy look empty.
        reader.requireFullView();
      } catch (SQLException | InterruptedException | RuntimeException | Error e) {
        failure.compareAndSet(null, e);
      }
    }

    private void copy(Device device, IotdbReader reader, Applier applier)
        throws SQLException, InterruptedException {
      UUID hash = Store.deviceHash(copy, device.table(), device.key());
      long startTime = Math.max(copy.startTime(), selection.startTime);
      long endTime = Math.min(copy.endTime(), selection.endTime);
      Long reached = progress.get(hash);
      if (startTime > endTime || (reached != null && reached >= endTime)) {
        return;
      }
      AtomicLong next = new AtomicLong(reached == null ? startTime : reached + 1);
      device.read(
          reader,
          next.get(),
          endTime,
          (rows, last) -> {
            long through = last ? endTime : rows.times()[rows.size() - 1];
            Applier.Chunk chunk =
                new Applier.Chunk(
                    device.table(), device.key(), next.get(), through, rows, compares(copy), hash);
            if (chunk.compares()) {
              boolean allowErase = shared.options().allowErase;
              ErasePolicy policy =
                  ErasePolicy.of(copy, device, selection, allowErase, () -> doubts(reader, device));
              surplus.accumulateAndGet(applier.apply(chunk, policy), SurplusCount::plus);
            } else {
              applier.apply(chunk);
            }
            next.set(through + 1);
            return goesOn();
          });
    }
  }
}
