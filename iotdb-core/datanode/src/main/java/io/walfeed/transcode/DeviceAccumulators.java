package io.walfeed.transcode;

import io.walfeed.io.BufferPool;
import io.walfeed.wal.format.InsertHeader;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * When the rows of several devices are interleaved: the unwritten rows of each device other than
 * the current one, so that a later row can still join its device's tablet.
 */
final class DeviceAccumulators {
  private static final int MAX_DEVICES = 1024;

  private final BufferPool pool;
  private final Map<ByteBuffer, RowAccumulator> byName = new LinkedHashMap<>();
  private long bytes;

  DeviceAccumulators(BufferPool pool) {
    this.pool = pool;
  }

  int size() {
    return byName.size();
  }

  long bytes() {
    return bytes;
  }

  boolean isFull() {
    return byName.size() >= MAX_DEVICES;
  }

  /** Stores the current accumulator, and returns that of the next device, which may be empty. */
  RowAccumulator swap(RowAccumulator current, InsertHeader next) {
    if (!current.isEmpty()) {
      byName.put(current.header.name(), current);
      bytes += current.bytes();
    }
    RowAccumulator found = byName.remove(next.name());
    if (found == null) {
      return current.isEmpty() ? current : new RowAccumulator(current.format, pool);
    }
    bytes -= found.bytes();
    return found;
  }

  void drain(Consumer<RowAccumulator> into) {
    byName.values().forEach(into);
    byName.clear();
    bytes = 0;
  }
}
