package io.walfeed.io;

import io.walfeed.common.StoredAs;
import io.walfeed.protocol.LogPosition;

/** A {@link LogPosition} as every stored format has it. */
public record StoredPosition(
    @StoredAs("file") long file, @StoredAs("offset") long offset, @StoredAs("item") long item) {

  /** Refuses what is not a position, so that the file that holds it counts as damaged. */
  public StoredPosition {
    new LogPosition(file, offset, item);
  }

  public static StoredPosition of(LogPosition position) {
    return new StoredPosition(position.file(), position.offset(), position.item());
  }

  public LogPosition toPosition() {
    return new LogPosition(file, offset, item);
  }
}
