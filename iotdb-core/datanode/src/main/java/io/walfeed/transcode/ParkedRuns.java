package io.walfeed.transcode;

import io.walfeed.io.BufferPool;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/** The open runs of devices other than the one whose row came last: at most one for each. */
final class ParkedRuns {
  private static final int MOST_RUNS = 1024;

  private final BlockRules rules;
  private final BufferPool pool;
  private final Map<ByteBuffer, RowRun> byName = new LinkedHashMap<>();
  private long bytes;

  ParkedRuns(BlockRules rules, BufferPool pool) {
    this.rules = rules;
    this.pool = pool;
  }

  int size() {
    return byName.size();
  }

  long bytes() {
    return bytes;
  }

  boolean isFull() {
    return byName.size() >= MOST_RUNS;
  }

  /** Parks the current run, and returns that of the header's device, which may be empty. */
  RowRun swap(RowRun current, Header next) {
    if (!current.isEmpty()) {
      byName.put(nameOf(current.header()), current);
      bytes += current.bytes();
    }
    RowRun found = byName.remove(nameOf(next));
    if (found == null) {
      return current.isEmpty() ? current : new RowRun(rules, pool);
    }
    bytes -= found.bytes();
    return found;
  }

  void drain(Consumer<RowRun> into) {
    byName.values().forEach(into);
    byName.clear();
    bytes = 0;
  }

  private static ByteBuffer nameOf(Header header) {
    return ByteBuffer.wrap(header.name, 0, header.nameBytes);
  }
}
