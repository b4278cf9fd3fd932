package io.walfeed.kafka;

import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import java.util.Collections;
import java.util.Map;
import org.apache.kafka.connect.errors.ConnectException;
import org.jspecify.annotations.Nullable;

/**
 * Where a stream goes on after a record. Connect stores the offset of the last record that it sent,
 * which is inside an insert if a transformation dropped the rest.
 *
 * @param row the last row sent of the insert at that position, or null if none was. In the feed it
 *     is the row's index. In history it is the row's time, since a later query may find other rows.
 */
record Offset(Position position, @Nullable Long row) {
  private static final long VERSION = 1;
  private static final String STREAM_KEY = "stream";
  private static final String VERSION_KEY = "version";
  private static final String POSITION_KEY = "position";
  private static final String ROW_KEY = "row";

  /** It has one entry, since Connect compares partitions as bytes, in which order would count. */
  static Map<String, String> partition(String topic, RegionStream stream) {
    String name =
        stream.isHistory()
            ? topic + "/history/" + stream.region()
            : topic + "/" + stream.region() + "/" + stream.node() + "/" + stream.incarnation();
    return Collections.singletonMap(STREAM_KEY, name);
  }

  static Map<String, Object> stored(Position position) {
    return Map.of(VERSION_KEY, VERSION, POSITION_KEY, position.toString());
  }

  /** For a row that is not the last of its insert, whose position is given as text. */
  static Map<String, Object> stored(String position, Insert insert, int row) {
    if (insert.isHistory() && !insert.stream().isHistory()) {
      // All of a notice's answer has one position, so it can only be repeated whole.
      return Map.of(VERSION_KEY, VERSION, POSITION_KEY, position);
    }
    return Map.of(VERSION_KEY, VERSION, POSITION_KEY, position, ROW_KEY, mark(insert, row));
  }

  private static long mark(Insert insert, int row) {
    return insert.isHistory() ? insert.time(row) : row;
  }

  /** Throws ConnectException if it is damaged, of a later release, or of another partition. */
  static Offset parse(String topic, Map<String, ?> partition, Map<String, ?> stored) {
    try {
      if (!(stored.get(VERSION_KEY) instanceof Number version) || version.longValue() != VERSION) {
        throw new IllegalArgumentException("this release reads only version " + VERSION);
      }
      Position position = Position.parse(String.valueOf(stored.get(POSITION_KEY)));
      Map<String, String> own = partition(topic, position.stream());
      if (!own.equals(partition)) {
        throw new IllegalArgumentException("its position belongs to " + own);
      }
      Object row = stored.get(ROW_KEY);
      if (row != null && !(row instanceof Long || row instanceof Integer)) {
        throw new IllegalArgumentException("its row is not a whole number");
      }
      return new Offset(position, row == null ? null : ((Number) row).longValue());
    } catch (IllegalArgumentException e) {
      throw new ConnectException(
          "Cannot use the offset %s of %s: %s".formatted(stored, partition, e.getMessage()), e);
    }
  }

  /** Whether all of the change lies before this offset. */
  boolean covers(Change change) {
    return change.position().isBefore(position) && !position.isBefore(change.nextPosition());
  }

  /** The first row of the insert that is still to be sent. The last always is, to lead past it. */
  int firstRowOf(Insert insert) {
    int first = 0;
    if (row != null && insert.position().equals(position)) {
      while (first < insert.rowCount() - 1 && mark(insert, first) <= row) {
        first++;
      }
    }
    return first;
  }
}
