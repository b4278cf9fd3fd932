package io.walfeed.client;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import java.util.ArrayList;
import java.util.List;

/** Builds one DataNode's answer to a poll. A stream's nth change lies at offset n. */
final class Answers {
  static final long WEIGHT = change(new RegionStream(0, 0, 0), 0, 0, 0).weight();

  private final int node;
  private final List<Replies.Batch> batches = new ArrayList<>();
  private final List<List<Change>> changes = new ArrayList<>();
  private final List<Replies.Cursor> cursors = new ArrayList<>();
  private long epoch;

  private Answers(int node) {
    this.node = node;
  }

  static Answers from(int node) {
    return new Answers(node);
  }

  static LogPosition at(long offset) {
    return LogPosition.at(0, offset);
  }

  private static Change change(RegionStream stream, long epoch, long offset, long arrivalMs) {
    Change.Origin origin = new Change.Origin(stream, epoch, "root.db", false);
    Change.Header header = new Change.Header(origin, at(offset), at(offset + 1), arrivalMs, 744);
    return new Insert(header, 0, 0, new byte[Integer.BYTES], 0, new Column.Layout[0], List.of());
  }

  Answers epoch(long value) {
    epoch = value;
    return this;
  }

  /** Changes with these arrival times, and a cursor that is not caught up. */
  Answers changes(RegionStream stream, long first, long... arrivalsMs) {
    List<Change> list = new ArrayList<>();
    for (long arrivalMs : arrivalsMs) {
      list.add(change(stream, epoch, first + list.size(), arrivalMs));
    }
    long end = first + list.size();
    batches.add(new Replies.Batch("t", stream.id(), "root.db", false, epoch, at(first), at(end)));
    changes.add(list);
    return behind(stream, end);
  }

  Answers behind(RegionStream stream, long offset) {
    return cursor(stream, offset, 0, null);
  }

  Answers caughtUp(RegionStream stream, long offset, long watermarkMs) {
    return cursor(stream, offset, watermarkMs, null);
  }

  Answers failed(RegionStream stream, long offset) {
    return cursor(stream, offset, 0, "file 3 is lost");
  }

  private Answers cursor(RegionStream stream, long offset, long watermarkMs, String failure) {
    cursors.removeIf(cursor -> cursor.stream().equals(stream.id()));
    cursors.add(
        new Replies.Cursor(
            "t", stream.id(), "root.db", epoch, at(offset), watermarkMs > 0, watermarkMs, failure));
    return this;
  }

  FetchBuffer.Fetched askedAt(long seeks) {
    return new FetchBuffer.Fetched(node, seeks, new Replies.Poll(batches, cursors), changes);
  }

  void into(FetchBuffer buffer, long nowMs) {
    buffer.joined(node, List.of());
    buffer.accept(askedAt(buffer.seekCount()), nowMs);
  }

  static List<Long> arrivals(List<Change> changes) {
    return changes.stream().map(Change::arrivalMs).toList();
  }
}
