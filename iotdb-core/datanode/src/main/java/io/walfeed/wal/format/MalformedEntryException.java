package io.walfeed.wal.format;

/** Bytes that cannot be a WAL entry. The caller adds the file's name and the offset. */
public final class MalformedEntryException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public MalformedEntryException(String message) {
    super(message);
  }
}
