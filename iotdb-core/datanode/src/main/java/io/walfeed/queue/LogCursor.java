package io.walfeed.queue;

import io.walfeed.log.PendingWindow;
import io.walfeed.log.RegionLog;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.ProgressWALIterator;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.WalException;
import io.walfeed.wal.WalTail;
import io.walfeed.wal.format.EntryGrammar;
import io.walfeed.wal.format.MalformedEntryException;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Reads a log's entries in order: from the pending window if they are there, and otherwise from the
 * WAL files.
 *
 * <p>Reading from the pending window does not move the file iterator. That seeks when a file is
 * next needed, so a group that keeps up never touches a file. One thread uses the cursor at a time.
 */
final class LogCursor {
  private final RegionLog log;
  private final WalEntry pendingEntry = new WalEntry();
  private @Nullable ProgressWALIterator iterator;
  private PendingWindow.@Nullable PendingBytes chunk;
  private boolean iteratorIsStale = true;

  /** Within a batch the iterator changes files itself, which saves a look-up for each entry. */
  private boolean iterating;

  private long file;
  private long offset;

  LogCursor(RegionLog log) {
    this.log = log;
  }

  /** Whether any row of the next entry can lie before that position. */
  boolean isBefore(LogPosition position) {
    if (file != position.file()) {
      return file < position.file();
    }
    return offset != position.offset() ? offset < position.offset() : position.row() > 0;
  }

  long file() {
    return file;
  }

  long offset() {
    return offset;
  }

  /** Moves the cursor: after a seek, for a redelivery, or to read a discarded batch again. */
  void reset(LogPosition position) {
    file = position.file();
    offset = position.offset();
    iteratorIsStale = true;
  }

  /** The next entry, or null at the tail. It may cross into a later file. */
  @Nullable WalEntry peek(WalTail tail) throws IOException {
    while (tail.hasEntriesAfter(file, offset)) {
      if (chunk == null || !chunk.covers(file, offset)) {
        chunk = log.pending().find(file, offset);
      }
      if (chunk != null) {
        iteratorIsStale = true;
        return readPending(chunk);
      }
      if ((iterating && !iteratorIsStale) || !log.isEndOfSealedFile(file, offset)) {
        return readWal();
      }
      iteratorIsStale = true;
      file++;
      offset = 0;
    }
    return null;
  }

  /** Moves past the entry that {@link #peek} returned. */
  void advance(WalEntry entry) throws IOException {
    offset += entry.length();
    if (!iteratorIsStale) {
      Objects.requireNonNull(iterator).next();
    }
  }

  private WalEntry readPending(PendingWindow.PendingBytes pending) throws WalException {
    byte[] bytes = pending.bytes();
    int start = (int) (offset - pending.offset());
    try {
      int length = EntryGrammar.length(bytes, start, bytes.length);
      if (length < 0) {
        throw new MalformedEntryException("it runs past what was written");
      }
      return pendingEntry.wrap(bytes, start, length, file, offset);
    } catch (MalformedEntryException e) {
      throw damaged(e);
    }
  }

  WalException damaged(MalformedEntryException cause) {
    return WalException.damaged(
        log.pathOf(file), "the entry at offset " + offset + ": " + cause.getMessage());
  }

  private @Nullable WalEntry readWal() throws IOException {
    if (iterator == null) {
      iterator = new ProgressWALIterator(log, log.cache(), file, offset);
    } else if (iteratorIsStale) {
      iterator.seek(file, offset);
    }
    iteratorIsStale = false;
    iterating = true;
    WalEntry entry = iterator.hasNext() ? iterator.peek() : null;
    file = iterator.file();
    offset = iterator.offset();
    return entry;
  }

  /** Call between batches. Keeps the current segment only if it is needed and there is room. */
  void pause() {
    iterating = false;
    chunk = null;
    pendingEntry.wrap(new byte[0], 0, 0, 0, 0);
    if (iterator != null && (iteratorIsStale || !log.cache().mayKeep(iterator.heldBytes()))) {
      iterator.release();
    }
  }

  /** Releases the open file and all memory. */
  void release() {
    iteratorIsStale = true;
    pause();
  }
}
