package io.walfeed.flink;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.source.SourceSplit;
import org.jspecify.annotations.Nullable;

/**
 * A region with all its streams, so that one client merges them; or one part of history.
 *
 * @param cursors at least one, in the order of their streams
 */
record WalfeedSplit(List<Cursor> cursors) implements SourceSplit {
  /**
   * What is left to read of a stream. One that has ended stays in its split, so that a restore has
   * the DataNode check that nothing was missed there.
   *
   * @param position null for where the group began
   * @param stop null unless the source is bounded
   */
  record Cursor(RegionStream stream, @Nullable Position position, @Nullable Position stop) {
    static Cursor fromGroupStart(RegionStream stream) {
      return new Cursor(stream, null, null);
    }

    Cursor at(Position next) {
      return new Cursor(stream, stop != null && stop.isBefore(next) ? stop : next, stop);
    }

    boolean isFinished() {
      return position != null
          && (position.endsHistory() || (stop != null && !position.isBefore(stop)));
    }
  }

  WalfeedSplit {
    cursors = cursors.stream().sorted(Comparator.comparing(Cursor::stream)).toList();
  }

  /** Groups the cursors into splits, in the order of their regions. */
  static List<WalfeedSplit> of(Collection<Cursor> cursors) {
    Map<String, List<Cursor>> byId = new LinkedHashMap<>();
    cursors.stream()
        .sorted(Comparator.comparing(Cursor::stream))
        .forEach(one -> byId.computeIfAbsent(idOf(one.stream), id -> new ArrayList<>()).add(one));
    return byId.values().stream().map(WalfeedSplit::new).toList();
  }

  static String idOf(RegionStream stream) {
    return (stream.isHistory() ? "history-" : "region-") + stream.region();
  }

  @Override
  public String splitId() {
    return idOf(cursors.get(0).stream);
  }

  boolean isHistory() {
    return cursors.get(0).stream.isHistory();
  }

  /** The region, or the number of the part of history. */
  int number() {
    return cursors.get(0).stream.region();
  }
}
