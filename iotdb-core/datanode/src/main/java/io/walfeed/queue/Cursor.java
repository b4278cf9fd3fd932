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
 * The next entry of a log, from the pending window if it is there and otherwise from the WAL.
 *
 * <p>Moving through pending entries leaves the iterator behind and only marks it. It is realigned
 * when the WAL is next needed, so steady traffic never touches a file. One thread uses it at a
 * time.
 */
final class Cursor {
  private final RegionLog log;
  private final WalEntry pendingEntry = new WalEntry();
  private @Nullable ProgressWALIterator iterator;
  private PendingWindow.@Nullable Chunk chunk;
  private boolean realignDue = true;

  /** Within a round the iterator crosses files by itself, which saves a look-up for each entry. */
  private boolean iterating;

  private long file;
  private long offset;

  Cursor(RegionLog log) {
    this.log = log;
  }

  /** Whether any row of the next entry can lie before that position. */
  boolean isBefore(LogPosition position) {
    if (file != position.file()) {
      return file < position.file();
    }
    return offset != position.offset() ? offset < position.offset() : position.row() > 0;
  }

  /** Goes elsewhere: after a seek, for a redelivery, or to read a discarded batch again. */
  void reset(LogPosition position) {
    file = position.file();
    offset = position.offset();
    realignDue = true;
  }

  /** The next entry, or null at the tail. It may cross into a later file. */
  @Nullable WalEntry peek(WalTail tail) throws IOException {
    while (tail.hasEntriesAfter(file, offset)) {
      if (chunk == null || !chunk.covers(file, offset)) {
        chunk = log.pending().find(file, offset);
      }
      if (chunk != null) {
        realignDue = true;
        return readPending(chunk);
      }
      if ((iterating && !realignDue) || !log.isEndOfSealedFile(file, offset)) {
        return readWal();
      }
      realignDue = true;
      file++;
      offset = 0;
    }
    return null;
  }

  /** Passes the entry that {@link #peek} returned. */
  void advance(WalEntry entry) throws IOException {
    offset += entry.length();
    if (!realignDue) {
      Objects.requireNonNull(iterator).next();
    }
  }

  private WalEntry readPending(PendingWindow.Chunk pending) throws WalException {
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
    } else if (realignDue) {
      iterator.seek(file, offset);
    }
    realignDue = false;
    iterating = true;
    WalEntry entry = iterator.hasNext() ? iterator.peek() : null;
    file = iterator.file();
    offset = iterator.offset();
    return entry;
  }

  /** Between rounds, keeps a block of the WAL only if it will be needed and there is room. */
  void pause() {
    iterating = false;
    chunk = null;
    pendingEntry.wrap(new byte[0], 0, 0, 0, 0);
    if (iterator != null && (realignDue || !log.cache().mayKeep(iterator.heldBytes()))) {
      iterator.release();
    }
  }

  /** Lets go of the open file and all memory. */
  void release() {
    realignDue = true;
    pause();
  }
}
