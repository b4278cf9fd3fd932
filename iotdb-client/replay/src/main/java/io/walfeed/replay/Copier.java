package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.Source;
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
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/**
 * Carries out a {@link Copy}, device by device, while no change is being applied. What it reads is
 * then at least as new as all that was applied, and the changes still to come are blind writes that
 * lead to the same end whatever they find.
 */
final class Copier {
  /** Each takes a query's memory in the DataNode, and a chunk's here. */
  private static final int MAX_READERS = 4;

  private final Source source;
  private final Selection selection;
  private final Catalog catalog;
  private final List<Applier> appliers;
  private final BooleanSupplier stopped;

  Copier(
      Source source,
      Selection selection,
      Catalog catalog,
      List<Applier> appliers,
      BooleanSupplier stopped) {
    this.source = source;
    this.selection = selection;
    this.catalog = catalog;
    this.appliers = appliers;
    this.stopped = stopped;
  }

  /**
   * Returns when the copy is done, or soon after the replay is stopped.
   *
   * @param progress the last time that each device reached in an earlier attempt
   */
  void run(Copy copy, Link link, Map<UUID, Long> progress)
      throws SQLException, InterruptedException {
    link.commit();
    Queue<Device> devices = new ConcurrentLinkedQueue<>(devices(copy, link));
    AtomicReference<Throwable> failure = new AtomicReference<>();
    BooleanSupplier goOn = () -> failure.get() == null && !stopped.getAsBoolean();
    List<Thread> threads = new ArrayList<>();
    int readers = Math.min(devices.size(), Math.min(MAX_READERS, appliers.size()));
    for (Applier applier : appliers.subList(0, readers)) {
      Runnable work =
          () -> {
            try (IotdbReader reader = new IotdbReader(source, selection)) {
              Device device;
              while (goOn.getAsBoolean() && (device = devices.poll()) != null) {
                copy(copy, device, progress, reader, applier, goOn);
              }
            } catch (SQLException | InterruptedException | RuntimeException | Error e) {
              failure.compareAndSet(null, e);
            }
          };
      Thread thread = new Thread(work, "replay-copier-" + threads.size());
      thread.setDaemon(true);
      thread.start();
      threads.add(thread);
    }
    for (Thread thread : threads) {
      thread.join();
    }
    Throwable first = failure.get();
    if (first != null) {
      rethrow(first);
    }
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

  private List<Device> devices(Copy copy, Link link) throws SQLException {
    Copy.Id id = copy.id();
    List<PathPattern> paths = copy.paths().stream().map(PathPattern::new).toList();
    Set<String> named = new HashSet<>();
    paths.forEach(path -> Optional.ofNullable(path.exactDevice()).ifPresent(named::add));
    List<PathPattern> wild = paths.stream().filter(path -> path.exactDevice() == null).toList();
    Predicate<String> concerned =
        device -> named.contains(device) || wild.stream().anyMatch(p -> p.matchesDevice(device));
    try (IotdbReader reader = new IotdbReader(source, selection)) {
      List<Device> devices =
          Device.list(
              reader,
              id.kind().erases ? catalog.ids() : Set.of(),
              table -> {
                List<Key> keys = requireNonNull(catalog.find(table)).history().devices(link);
                link.commit();
                return keys;
              },
              table ->
                  (id.database().isEmpty() || id.database().equals(table.database()))
                      && (id.table().isEmpty() || id.table().equals(table.table())));
      return devices.stream()
          .filter(d -> paths.isEmpty() || !d.table().isTree() || concerned.test(d.key().path()))
          .toList();
    }
  }

  private void copy(
      Copy copy,
      Device device,
      Map<UUID, Long> progress,
      IotdbReader reader,
      Applier applier,
      BooleanSupplier goOn)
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
          boolean erases = copy.id().kind().erases;
          applier.apply(
              new Applier.Chunk(
                  device.table(), device.key(), next.get(), through, rows, erases, hash));
          next.set(through + 1);
          return goOn.getAsBoolean();
        });
  }
}
