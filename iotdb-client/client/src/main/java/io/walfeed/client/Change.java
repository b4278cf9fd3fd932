package io.walfeed.client;

import io.walfeed.protocol.LogPosition;
import java.time.Instant;

/**
 * One change in a stream: an {@link Insert}, a {@link Delete} or a {@link Notice}. It stays valid
 * after later polls, and any thread may read it.
 */
public abstract sealed class Change permits Insert, Delete, Notice {
  /** What every kind of change has. Both positions are in one file. */
  record Header(Origin origin, LogPosition position, LogPosition next, long arrivalMs, int bytes) {}

  /** What the changes of a batch have in common. */
  record Origin(
      RegionStream stream,
      long epoch,
      String database,
      boolean tableModel,
      boolean queried,
      boolean possibleRepeats) {
    Origin(RegionStream stream, long epoch, String database, boolean tableModel) {
      this(stream, epoch, database, tableModel, false, false);
    }
  }

  // The header's parts. In objects of their own, each costs the polling thread a cache miss.
  private final Origin origin;
  private final long file;
  private final long offset;
  private final long item;
  private final long nextOffset;
  private final long nextItem;
  private final long arrivalMs;
  private final int bytes;

  private boolean late;

  /** When the buffer took it in, by the client's clock. */
  long receivedMs;

  Change(Header header) {
    origin = header.origin;
    file = header.position.file();
    offset = header.position.offset();
    item = header.position.item();
    nextOffset = header.next.offset();
    nextItem = header.next.item();
    arrivalMs = header.arrivalMs;
    bytes = header.bytes;
  }

  public final RegionStream stream() {
    return origin.stream;
  }

  /** Where this change is. A seek to here delivers it again. */
  public final Position position() {
    return new Position(origin.stream, start(), origin.epoch);
  }

  /** The position to commit, or to resume from, once this change is processed. */
  public final Position nextPosition() {
    return new Position(origin.stream, end(), origin.epoch);
  }

  /**
   * When the DataNode took the change in, by its own clock, to the millisecond. For {@linkplain
   * Insert#isHistory history}, when its query began.
   */
  public final Instant arrivalTime() {
    return Instant.ofEpochMilli(arrivalMs);
  }

  /** Such as {@code root.plant} in the tree model, or {@code plant} in the table model. */
  public final String database() {
    return origin.database;
  }

  public final boolean isTableModel() {
    return origin.tableModel;
  }

  /** Its size as received, after any decompression. */
  public final int sizeInBytes() {
    return bytes;
  }

  /**
   * Whether this consumer has already returned a change that arrived later, from another stream of
   * the same region. Applying a late change blindly may undo the newer one.
   */
  public final boolean isLate() {
    return late;
  }

  /**
   * Whether the group may also get this change from another stream, at another position. That is so
   * for all that a replica delivers in place of a DataNode, and for what that DataNode delivers of
   * the same writes when it returns. Applying such a change blindly may undo a newer one.
   */
  public final boolean isPossibleRepeat() {
    return origin.possibleRepeats;
  }

  final LogPosition start() {
    return new LogPosition(file, offset, item);
  }

  final LogPosition end() {
    return new LogPosition(file, nextOffset, nextItem);
  }

  final boolean isQueried() {
    return origin.queried;
  }

  /** The header for a copy that lies elsewhere. */
  final Header headerAt(RegionStream stream, long epoch, LogPosition start, LogPosition end) {
    Origin moved =
        new Origin(
            stream,
            epoch,
            origin.database,
            origin.tableModel,
            origin.queried,
            origin.possibleRepeats);
    return new Header(moved, start, end, arrivalMs, bytes);
  }

  final long arrivalMs() {
    return arrivalMs;
  }

  /** Called before the change is handed out. */
  final void markLate() {
    late = true;
  }

  /** Roughly the heap that it holds, which for a tiny change is mostly objects. */
  long weight() {
    return bytes + 256L;
  }
}
