package io.walfeed.wal;

import java.io.IOException;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;

/**
 * Walks a log's entries from a position, through sealed files and on into the live one. It is meant
 * to be reused: after it has run out of entries, the next {@link #hasNext} continues in the same
 * segment of the same open file.
 *
 * <p>It lists the directory only when it needs a version that its list lacks, and asks for the tail
 * only when it has reached the one that it knows. One thread uses it at a time.
 */
public final class ProgressWALIterator implements AutoCloseable {
  private final WalSource source;
  private final SegmentCache cache;
  private final WalEntry entry = new WalEntry();
  private WalFileList files = WalFileList.EMPTY;
  private WalTail tail = WalTail.startOf(0);
  private @Nullable EntryReader reader;
  private long file;
  private long offset;
  private boolean entryIsRead;

  public ProgressWALIterator(WalSource source, SegmentCache cache, long file, long offset) {
    this.source = source;
    this.cache = cache;
    this.file = file;
    this.offset = offset;
  }

  public boolean hasNext() throws IOException {
    boolean tailIsFresh = false;
    while (!entryIsRead) {
      if (!tail.hasEntriesAfter(file, offset)) {
        if (tailIsFresh) {
          return false;
        }
        tail = source.tail();
        tailIsFresh = true;
      } else if (reader().read(offset, tail, entry)) {
        entryIsRead = true;
      } else {
        reader().requireEndAt(offset);
        if (file < tail.file()) {
          seek(file + 1, 0);
        } else {
          offset = tail.offset();
        }
      }
    }
    return true;
  }

  /** The next entry, without moving past it. It is valid until the iterator reads another. */
  public WalEntry peek() throws IOException {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return entry;
  }

  public WalEntry next() throws IOException {
    WalEntry next = peek();
    offset += next.length();
    entryIsRead = false;
    return next;
  }

  /** The version of the file in which the next entry is looked for. */
  public long file() {
    return file;
  }

  public long offset() {
    return offset;
  }

  /** Moves to the start of an entry. No I/O is done until the next read. */
  public void seek(long newFile, long newOffset) {
    if (newFile != file) {
      release();
    }
    entryIsRead &= newOffset == offset;
    file = newFile;
    offset = newOffset;
  }

  void refreshFiles() throws IOException {
    cache.counters().listings().increment();
    files = source.listFiles();
  }

  public long heldBytes() {
    return reader == null ? 0 : reader.heldBytes();
  }

  /** Closes the file and frees all memory. The position and the file list stay. */
  public void release() {
    entryIsRead = false;
    if (reader != null) {
      reader.close();
      reader = null;
    }
  }

  @Override
  public void close() {
    release();
  }

  private EntryReader reader() throws IOException {
    if (reader == null) {
      WalFile found = files.find(file);
      if (found == null) {
        refreshFiles();
        found = files.find(file);
      }
      if (found == null) {
        long last = files.versionAfter(file, tail.file() + 1) - 1;
        throw new WalException(
            "WAL file "
                + source.pathOf(file)
                + " is missing"
                + (last > file ? ", and so are the files up to version " + last : ""));
      }
      reader = new EntryReader(found, cache);
    }
    return reader;
  }
}
