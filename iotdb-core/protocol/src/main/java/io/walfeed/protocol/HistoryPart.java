package io.walfeed.protocol;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;

/**
 * A group's progress in one part of a topic's history. Every DataNode keeps a copy, and copies are
 * reconciled by {@link #merge}, so none has to be up for the others to go on.
 *
 * @param epoch rises whenever a member takes the part, or it is moved back
 * @param position all before it is committed
 * @param rowsEnd no row lies between this and the position
 */
public record HistoryPart(int part, long epoch, LogPosition position, LogPosition rowsEnd) {
  public static final int COUNT = 16;

  /** The position of a part that has been read to its end. */
  public static final LogPosition END = new LogPosition(Long.MAX_VALUE, Long.MAX_VALUE, 2);

  public HistoryPart {
    if (part < 0 || part >= COUNT) {
      throw new IllegalArgumentException("history has no part " + part);
    }
    requireNonNull(position, "position is missing");
    requireNonNull(rowsEnd, "rowsEnd is missing");
  }

  /** Every part, unread. */
  public static HistoryPart[] unread() {
    HistoryPart[] parts = new HistoryPart[COUNT];
    Arrays.setAll(parts, part -> new HistoryPart(part, 0, LogPosition.ZERO, LogPosition.ZERO));
    return parts;
  }

  public boolean isFinished() {
    return position.equals(END);
  }

  /** The later of two copies. */
  public HistoryPart merge(HistoryPart other) {
    if (epoch != other.epoch) {
      return epoch > other.epoch ? this : other;
    }
    return position.isBefore(other.position) ? other : this;
  }

  public HistoryPart inNextEpoch() {
    return new HistoryPart(part, epoch + 1, position, rowsEnd);
  }
}
