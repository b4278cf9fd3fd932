package io.walfeed.client;

import io.walfeed.protocol.LogPosition;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;

/** History without IoTDB: devices that each have one row at each of a few times. */
final class ScriptedHistory implements HistoryRows {
  static final int TIMES = 3;

  /** Each read throws the next of these after its first row, while there are any. */
  final Queue<RuntimeException> failures = new ConcurrentLinkedQueue<>();

  private final List<String> devices;

  ScriptedHistory(int count) {
    devices =
        IntStream.range(0, count)
            .mapToObj(i -> "root.db.d" + i)
            .sorted(Comparator.comparing(ScriptedHistory::hash))
            .toList();
  }

  private static long hash(String device) {
    return HistoryPositions.hash("root.db", device, Map.of());
  }

  /** Each row, as {@link #rowsOf} gives it. */
  List<String> all() {
    return devices.stream()
        .flatMap(device -> IntStream.range(0, TIMES).mapToObj(time -> device + "@" + time))
        .sorted()
        .toList();
  }

  static List<String> rowsOf(List<Change> changes) {
    return changes.stream()
        .filter(change -> change instanceof Insert insert && insert.isHistory())
        .map(change -> ((Insert) change).target() + "@" + ((Insert) change).time(0))
        .sorted()
        .toList();
  }

  @Override
  public void read(int part, LogPosition from, Sink sink) throws InterruptedException {
    for (String device : devices) {
      for (int time = 0; time < TIMES; time++) {
        Insert row = row(device, time);
        if (row.stream().region() == part && !row.start().isBefore(from)) {
          sink.accept(row);
          RuntimeException failure = failures.poll();
          if (failure != null) {
            throw failure;
          }
        }
      }
    }
  }

  private static Insert row(String device, long time) {
    long hash = hash(device);
    byte[] name = ColumnBuilder.cellOf(device);
    byte[] data = ByteBuffer.allocate(name.length + Long.BYTES).put(name).putLong(time).array();
    Change.Origin origin =
        new Change.Origin(HistoryPositions.streamOf(hash), -1, "root.db", false, true, false);
    Change.Header header =
        new Change.Header(
            origin, HistoryPositions.at(hash, time), HistoryPositions.after(hash, time), 0, 8);
    return new Insert(header, 0, 1, data, name.length, new Column.Layout[0], List.of());
  }

  @Override
  public long devicesBefore(int part, LogPosition position) {
    return devices.stream()
        .map(ScriptedHistory::hash)
        .filter(
            hash ->
                HistoryPositions.partOf(hash) == part
                    && HistoryPositions.afterDevice(hash).isBefore(position))
        .count();
  }

  @Override
  public void close() {}
}
