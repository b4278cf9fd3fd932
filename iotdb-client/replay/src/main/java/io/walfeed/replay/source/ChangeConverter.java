package io.walfeed.replay.source;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Delete;
import io.walfeed.client.Insert;
import io.walfeed.client.Notice;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.FeedItem.RangeEvent;
import io.walfeed.replay.model.FeedItem.RangeEvent.Kind;
import io.walfeed.replay.model.PointSet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Copies the client's changes into {@link FeedItem}s, so that the client's batch can be freed. */
final class ChangeConverter {
  /**
   * Only writes up to this size share arrays. One that waits keeps the others' values from being
   * collected, after the window has stopped counting them.
   */
  private static final int SHARING_BYTES = 512;

  private static final int MOST_SHARED_ROWS = 256;

  private final DeviceKeyCache keys = new DeviceKeyCache();

  /** The arrays that are being filled, by a hash of their table and columns. */
  private final Map<Integer, RowArrays> open = new HashMap<>();

  private @Nullable RowArrays last;

  /** The items' arrays are complete when this returns, so other threads may read them. */
  List<FeedItem> convert(List<Change> changes) {
    List<FeedItem> items = new ArrayList<>();
    changes.forEach(change -> items.add(convert(change)));
    open.clear();
    last = null;
    return items;
  }

  private FeedItem convert(Change change) {
    long arrivalMs = change.arrivalTime().toEpochMilli();
    ChangeOrigin origin =
        new ChangeOrigin(
            change.position(),
            change.nextPosition(),
            arrivalMs,
            change.stream(),
            change.isPossibleRepeat());
    boolean tableModel = change.isTableModel();
    if (change instanceof Insert insert) {
      RowArrays arrays = arraysFor(insert);
      return new FeedItem.Write(origin, arrays.table, arrays.append(insert, keys));
    }
    if (change instanceof Delete d) {
      Kind kind = d.dropsDatabase() ? Kind.DROP_DATABASE : Kind.DELETE;
      PointSet points =
          new PointSet(d.paths(), d.tags(), d.columns(), d.startTime(), d.endTime(), List.of());
      return new RangeEvent(origin, kind, d.database(), tableModel, d.table(), points);
    }
    Notice n = (Notice) change;
    Kind kind = n.kind() == Notice.Kind.LOAD ? Kind.LOAD : Kind.UNOBSERVED;
    PointSet points =
        new PointSet(n.paths(), List.of(), List.of(), n.startTime(), n.endTime(), List.of());
    return new RangeEvent(origin, kind, n.database(), tableModel, n.table(), points);
  }

  private RowArrays arraysFor(Insert insert) {
    if (insert.sizeInBytes() > SHARING_BYTES) {
      return new RowArrays(insert, insert.rowCount());
    }
    RowArrays arrays = last;
    if (arrays == null || !arrays.hasRoomFor(insert) || !arrays.hasColumnsOf(insert)) {
      arrays = open.compute(hashOfColumns(insert), (hash, known) -> withRoomFor(insert, known));
      last = arrays;
    }
    return arrays;
  }

  /** Each set of arrays is twice as long as the one before, so rare columns waste little. */
  private static RowArrays withRoomFor(Insert insert, @Nullable RowArrays known) {
    if (known == null || !known.hasColumnsOf(insert)) {
      return new RowArrays(insert, insert.rowCount());
    }
    int doubled = Math.min(MOST_SHARED_ROWS, 2 * known.capacity());
    return known.hasRoomFor(insert)
        ? known
        : new RowArrays(insert, Math.max(insert.rowCount(), doubled));
  }

  private static int hashOfColumns(Insert insert) {
    int hash =
        31 * insert.database().hashCode()
            + (insert.isTableModel() ? insert.target().hashCode() : 0);
    for (Column column : insert.columns()) {
      hash = 31 * hash + column.name().hashCode() + column.type().ordinal();
    }
    return hash;
  }
}
