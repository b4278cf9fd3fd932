package io.walfeed.client;

import java.time.Instant;

/**
 * One change in a stream: an {@link Insert}, a {@link Delete} or a {@link Notice}. It stays valid
 * after later polls, and any thread may read it.
 */
public abstract sealed class Change permits Insert, Delete, Notice {
  /** What every kind of change has. */
  record Header(
      Position position,
      Position next,
      long arrivalMs,
      String database,
      boolean tableModel,
      int bytes) {}

  private final Header header;
  private boolean late;

  Change(Header header) {
    this.header = header;
  }

  public final RegionStream stream() {
    return header.position.stream();
  }

  /** Where this change is. A seek to here delivers it again. */
  public final Position position() {
    return header.position;
  }

  /** The position to commit, or to resume from, once this change is processed. */
  public final Position nextPosition() {
    return header.next;
  }

  /** When the DataNode took the change in, by its own clock, to the millisecond. */
  public final Instant arrivalTime() {
    return Instant.ofEpochMilli(header.arrivalMs);
  }

  /** Such as {@code root.plant} in the tree model, or {@code plant} in the table model. */
  public final String database() {
    return header.database;
  }

  public final boolean isTableModel() {
    return header.tableModel;
  }

  /** Its size as received. */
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
