package io.walfeed.transcode;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.WalEntry;

/**
 * Turns WAL entries into the bytes of one batch after another. A queue keeps its writer, so what it
 * learns about names lasts. One thread uses it at a time.
 */
public interface BatchWriter {
  /** What {@link #append} returns when no row of the range is left. */
  int DONE = -1;

  /**
   * Appends the selected rows among {@code [fromRow, toRow)} of the entry, as far as they fit.
   * Anything but an insert that this node originated adds nothing. An empty batch always takes at
   * least one row. Nothing refers to the entry's array afterwards.
   *
   * @param toRow may exceed the entry's rows
   * @return {@link #DONE}, or the first row that did not fit, which may be {@code fromRow}
   * @throws io.walfeed.wal.format.MalformedEntryException after which the batch must be discarded
   */
  int append(WalEntry entry, int fromRow, int toRow, long arrivalMs);

  /** Appends an event, if the format can carry one. It always fits. */
  void append(Event event, LogPosition position, long arrivalMs);

  /** Whether the batch has reached a limit, so that appending more is pointless. */
  boolean isFull();

  /** The size of what it remembers of the names that it has seen. */
  long cachedNameBytes();

  /** Hands over what was appended, which may be nothing, and starts the next batch. */
  Payload finish();

  /** Drops what was appended, and lets go of every buffer. */
  void discard();
}
