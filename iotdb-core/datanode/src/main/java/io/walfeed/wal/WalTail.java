package io.walfeed.wal;

import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.format.FileLayout;

/**
 * How far a log can be read at one moment: the end of its last file.
 *
 * @param offset the uncompressed length of that file's whole entries
 * @param physicalEnd where their segments end in the file, or {@link #SEALED}
 * @param events how many events were recorded at that offset
 */
public record WalTail(long file, long offset, long physicalEnd, int events) {
  /**
   * As {@code physicalEnd}: the last file is no longer written, so its footer says where it ends.
   */
  public static final long SEALED = -1;

  public static WalTail startOf(long file) {
    return new WalTail(file, 0, FileLayout.FIRST_SEGMENT, 0);
  }

  public LogPosition position() {
    return new LogPosition(file, offset, events);
  }

  public boolean hasEntriesAfter(long file, long offset) {
    return file < this.file || (file == this.file && offset < this.offset);
  }
}
