package io.walfeed.io;

import io.walfeed.common.StoredAs;
import io.walfeed.protocol.LogPosition;

/** A {@link LogPosition} as the JSON files store it. */
public record StoredPosition(
    @StoredAs("file") long file, @StoredAs("offset") long offset, @StoredAs("item") long item) {

  /** Throws for numbers that are no position, so that the file with them counts as damaged. */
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
