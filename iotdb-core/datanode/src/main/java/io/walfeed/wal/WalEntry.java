package io.walfeed.wal;

/**
 * A view of one whole WAL entry inside a larger array. Its reader reuses both the view and the
 * array, so it is valid only until that reader moves on.
 */
public final class WalEntry {
  private byte[] bytes = new byte[0];
  private int start;
  private int length;
  private long file;
  private long offset;

  public WalEntry wrap(byte[] bytes, int start, int length, long file, long offset) {
    this.bytes = bytes;
    this.start = start;
    this.length = length;
    this.file = file;
    this.offset = offset;
    return this;
  }

  public byte[] bytes() {
    return bytes;
  }

  /** The index of the entry's type byte in {@link #bytes}. */
  public int start() {
    return start;
  }

  public int length() {
    return length;
  }

  /** The version of its WAL file. */
  public long file() {
    return file;
  }

  /** Where it starts in that file, in uncompressed bytes. */
  public long offset() {
    return offset;
  }
}
