package io.walfeed.replay.source;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.SourceRows;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.thrift.TException;

/** Collects a device's next rows from query results, up to a limit in points and in bytes. */
final class ChunkBuilder {
  private static final int CHUNK_POINTS = 32_768;
  private static final long CHUNK_BYTES = 4 << 20;

  /** Most devices of a large fleet have few rows in the range that is read. */
  private static final int FIRST_CAPACITY = 16;

  private final List<ResultCursor> cursors;
  private final List<ColumnValues> values = new ArrayList<>();
  private final int mostRows;
  private long[] times;
  private int rows;
  private long bytes;

  ChunkBuilder(List<ResultCursor> cursors, SourceDevice.Columns columns) {
    this.cursors = cursors;
    mostRows = Math.max(1, CHUNK_POINTS / Math.max(1, columns.values().size()));
    times = new long[Math.min(mostRows, FIRST_CAPACITY)];
    cursors.forEach(cursor -> values.addAll(cursor.startChunk(times.length)));
  }

  boolean hasRoom() {
    return rows < mostRows && bytes < CHUNK_BYTES;
  }

  /** Takes the row with the earliest time, joined over all the results that have it. */
  void addRow() throws TException, StatementExecutionException {
    if (rows == times.length) {
      times = Arrays.copyOf(times, Math.min(mostRows, 4 * rows));
      values.forEach(column -> column.grow(times.length));
    }
    long time = Long.MAX_VALUE;
    for (ResultCursor cursor : cursors) {
      time = cursor.hasRow() ? Math.min(time, cursor.time()) : time;
    }
    for (ResultCursor cursor : cursors) {
      bytes += cursor.hasRow() && cursor.time() == time ? cursor.moveRow(rows) : 0;
    }
    times[rows++] = time;
  }

  SourceRows finish(List<ColumnId> tags, DeviceKey device) {
    return SourceRows.ofDevice(tags, device, Arrays.copyOf(times, rows), values);
  }
}
