package io.walfeed.client;

import io.walfeed.protocol.LogPosition;
import java.time.Instant;

/**
 * One change in a stream: an {@link Insert}, a {@link Delete} or a {@link Notice}. It stays valid
 * after later polls, and any thread may read it.
 */
public abstract sealed class Change permits Insert, Delete, Notice {
  /** What every kind of change has. */
  record Header(Origin origin, LogPosition position, LogPosition next, long arrivalMs, int bytes) {}

  /** What the changes of a batch have in common. */
  record Origin(RegionStream stream, long epoch, String database, boolean tableModel) {}

  private final Header header;
  private boolean late;

  Change(Header header) {
    this.header = header;
  }

  public final RegionStream stream() {
    return header.origin.stream;
  }

  /** Where this change is. A seek to here delivers it again. */
  public final Position position() {
    return new Position(header.origin.stream, header.position, header.origin.epoch);
  }

  /** The position to commit, or to resume from, once this change is processed. */
  public final Position nextPosition() {
    return new Position(header.origin.stream, header.next, header.origin.epoch);
  }

  /** When the DataNode took the change in, by its own clock, to the millisecond. */
  public final Instant arrivalTime() {
    return Instant.ofEpochMilli(header.arrivalMs);
  }

  /** Such as {@code root.plant} in the tree model, or {@code plant} in the table model. */
  public final String database() {
    return header.origin.database;
  }

  public final boolean isTableModel() {
    return header.origin.tableModel;
  }

  /** Its size as received, after any decompression. */
  public final int sizeInBytes() {
    return header.bytes;
  }

  /**
   * Whether this consumer has already returned a change that arrived later, from another stream of
   * the same region. Applying a late change blindly may undo the newer one.
   */
  public final boolean isLate() {
    return late;
  }

  final LogPosition end() {
    return header.next;
  }

  final long arrivalMs() {
    return header.arrivalMs;
  }

  /** Called before the change is handed out. */
  final void markLate() {
    late = true;
  }

  /** Roughly the heap that it holds, which for a tiny change is mostly objects. */
  long weight() {
    return header.bytes + 256L;
  }
}
