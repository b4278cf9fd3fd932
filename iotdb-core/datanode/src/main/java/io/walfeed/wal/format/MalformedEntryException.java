package io.walfeed.wal.format;

/** Bytes that cannot be a WAL entry. The reader that knows the file adds its name. */
public final class MalformedEntryException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public MalformedEntryException(String message) {
    super(message);
  }
}
