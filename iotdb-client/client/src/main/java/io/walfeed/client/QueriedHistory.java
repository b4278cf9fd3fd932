package io.walfeed.client;

import io.walfeed.client.HistoryReader.Device;
import io.walfeed.client.HistoryReader.Group;
import io.walfeed.protocol.LogPosition;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Reads history from IoTDB in the order of its positions. A query for several devices returns them
 * in another order, so their rows wait in a buffer. If they do not fit, later queries take fewer
 * devices, down to one, which needs no buffer.
 */
final class QueriedHistory implements HistoryRows {
  static final int PAGE_DEVICES = 100_000;

  private final Function<SqlConnector, HistoryReader> opener;
  private final SqlConnector connector;
  private final HistoryScope scope;
  private final long bufferBytes;
  private final int pageDevices;
  private volatile @Nullable HistoryReader reader;
  private volatile @Nullable DeviceCounts counts;

  private volatile @Nullable DevicePage page;

  // Of the one thread that reads at a time.
  private final Map<Device, List<Insert>> buffered = new HashMap<>();
  private long bufferedBytes;
  private int groupLimit = Integer.MAX_VALUE;
  private boolean passedEmptyDevice;

  QueriedHistory(
      Function<SqlConnector, HistoryReader> opener,
      SqlConnector connector,
      HistoryScope scope,
      long bufferBytes,
      int pageDevices) {
    this.opener = opener;
    this.connector = connector;
    this.scope = scope;
    this.bufferBytes = bufferBytes;
    this.pageDevices = pageDevices;
  }

  @Override
  public synchronized void read(int part, LogPosition from, Sink sink) throws InterruptedException {
    boolean done = false;
    try {
      HistoryReader open = reader == null ? opener.apply(connector) : reader;
      reader = open;
      for (DevicePage.Key key = new DevicePage.Key(part, from.file()); key != null; ) {
        DevicePage devices = pageAt(open, key);
        for (Device device : devices.from(key)) {
          if (from.isBefore(HistoryPositions.afterDevice(device.stableHash()))) {
            long start = HistoryPositions.firstTimeFrom(from, device.stableHash());
            read(open, devices, device, start, sink);
          }
        }
        key = devices.nextIn(part);
      }
      checkPassedDevices(open);
      connector.forgetFailures();
      done = true;
    } finally {
      buffered.clear();
      bufferedBytes = 0;
      if (!done) {
        // The schema may have changed, and the connection may be in the middle of a query.
        close();
      }
    }
  }

  private DevicePage pageAt(HistoryReader open, DevicePage.Key key) {
    DevicePage found = page;
    if (found == null || !found.covers(key)) {
      page = null;
      found = new DevicePage(open, scope, key, pageDevices);
      page = found;
      counts = found.counts;
    }
    return found;
  }

  private void read(HistoryReader open, DevicePage devices, Device device, long start, Sink sink)
      throws InterruptedException {
    if (start == Long.MIN_VALUE && !buffered.containsKey(device)) {
      fillBuffer(open, devices.groupFrom(device, groupLimit));
    }
    List<Insert> chunks = buffered.remove(device);
    if (chunks == null) {
      long first = Math.max(start, scope.startTime());
      open.read(
          Group.of(device),
          first,
          scope.endTime(),
          (same, rows, last) -> {
            handOver(open, rows, sink);
            return true;
          });
      return;
    }
    for (Insert rows : chunks) {
      bufferedBytes -= rows.weight();
      handOver(open, rows, sink);
    }
  }

  /** Takes the whole group or nothing, since only its end shows that each device was complete. */
  private void fillBuffer(HistoryReader open, Group group) throws InterruptedException {
    if (group.devices().size() < 2) {
      return;
    }
    Map<Device, List<Insert>> read = new HashMap<>();
    AtomicLong bytes = new AtomicLong(bufferedBytes);
    HistoryReader.Sink<RuntimeException> collect =
        (device, rows, last) -> {
          read.computeIfAbsent(device, any -> new ArrayList<>()).add(rows);
          return bytes.addAndGet(rows.weight()) <= bufferBytes;
        };
    if (open.read(group, scope.startTime(), scope.endTime(), collect)) {
      buffered.putAll(read);
      bufferedBytes = bytes.get();
    } else {
      groupLimit = Math.max(1, read.size() / 2);
    }
  }

  private void handOver(HistoryReader open, Insert rows, Sink sink) throws InterruptedException {
    if (rows.rowCount() == 0) {
      passedEmptyDevice |= rows.columns().isEmpty();
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
    } else {
      checkPassedDevices(open);
      sink.accept(rows);
    }
  }

  /**
   * A device that IoTDB has hidden meanwhile seems to have no series. It must not count as read.
   */
  private void checkPassedDevices(HistoryReader open) {
    if (passedEmptyDevice) {
      open.requireReadAccess();
      passedEmptyDevice = false;
    }
  }

  @Override
  public long devicesBefore(int part, LogPosition position) {
    DeviceCounts known = counts;
    return known == null ? -1 : known.before(part, position);
  }

  @Override
  public void close() {
    HistoryReader open = reader;
    reader = null;
    page = null;
    if (open != null) {
      open.connection.close();
    }
  }
}
