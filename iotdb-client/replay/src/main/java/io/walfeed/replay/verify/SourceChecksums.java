package io.walfeed.replay.verify;

import static java.util.Objects.requireNonNull;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.TimeRange;
import io.walfeed.replay.source.DeviceGroup;
import io.walfeed.replay.source.IotdbReader;
import io.walfeed.replay.source.SourceDevice;
import io.walfeed.replay.support.ReplayThreads;
import io.walfeed.replay.support.RetryableException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Reads groups of devices from IoTDB in the background, and hands over their checksums in order.
 */
final class SourceChecksums implements AutoCloseable {
  private static final int THREADS = 2;
  private static final int GROUPS_AHEAD = 2 * THREADS;

  /** What IoTDB has of a device, and the type that it gives each series. */
  record OfDevice(
      SourceDevice device,
      TimeRange times,
      RangeChecksums checksums,
      Map<String, DataType> types) {}

  /** One query. */
  record Read(DeviceGroup group, TimeRange times) {}

  private final Supplier<IotdbReader> connector;
  private final Function<SourceDevice, RangeChecksums> newChecksums;
  private final Iterator<Read> groups;
  private final Deque<Future<List<OfDevice>>> ahead = new ArrayDeque<>();
  private final Queue<IotdbReader> idle = new ConcurrentLinkedQueue<>();
  private final Queue<IotdbReader> opened = new ConcurrentLinkedQueue<>();
  private final ExecutorService threads =
      Executors.newFixedThreadPool(THREADS, work -> ReplayThreads.newDaemon("verify", work));
  private volatile boolean closed;

  SourceChecksums(
      Supplier<IotdbReader> connector,
      List<Read> groups,
      Function<SourceDevice, RangeChecksums> newChecksums) {
    this.connector = connector;
    this.groups = groups.iterator();
    this.newChecksums = newChecksums;
  }

  /** The devices of the next group, which are of one table. Empty at the end. */
  List<OfDevice> next() throws InterruptedException {
    while (ahead.size() < GROUPS_AHEAD && groups.hasNext()) {
      Read next = groups.next();
      ahead.add(threads.submit(() -> readWithRetry(next.group, next.times)));
    }
    try {
      return ahead.isEmpty() ? List.of() : ahead.remove().get();
    } catch (ExecutionException e) {
      ReplayThreads.rethrow(requireNonNull(e.getCause()), InterruptedException.class);
      throw new IllegalStateException(e);
    }
  }

  /** A row may be too large for one answer. Later tries read each device, and then each column. */
  private List<OfDevice> readWithRetry(DeviceGroup group, TimeRange times)
      throws InterruptedException {
    try {
      return read(group, times);
    } catch (RetryableException e) {
      if (group.devices().size() == 1) {
        return read(group, times);
      }
      List<OfDevice> devices = new ArrayList<>();
      for (SourceDevice device : group.devices()) {
        devices.addAll(readWithRetry(DeviceGroup.alone(device), times));
      }
      return devices;
    }
  }

  private List<OfDevice> read(DeviceGroup group, TimeRange times) throws InterruptedException {
    IotdbReader reader = takeReader();

    Map<DeviceKey, OfDevice> devices = new LinkedHashMap<>();
    for (SourceDevice device : group.devices()) {

      devices.put(
          device.key(), new OfDevice(device, times, newChecksums.apply(device), new HashMap<>()));
    }
    IotdbReader.Sink<RuntimeException> sink =
        (device, rows, last) -> {
          OfDevice into = requireNonNull(devices.get(device.key()));
          into.checksums.add(rows);
          rows.columns().forEach(column -> into.types.put(column.id.name(), column.type));
          return true;
        };
    try {
      reader.read(group, times.first(), times.last(), sink);
    } catch (RuntimeException e) {
      reader.close();
      throw e;
    }
    idle.add(reader);
    return List.copyOf(devices.values());
  }

  private IotdbReader takeReader() throws InterruptedException {
    IotdbReader reader = idle.poll();
    if (reader == null) {
      reader = connector.get();
      opened.add(reader);
    }
    if (closed) {
      reader.close();
      throw new InterruptedException();
    }
    return reader;
  }

  @Override
  public void close() {
    closed = true;
    threads.shutdownNow();
    opened.forEach(IotdbReader::close);
  }
}
