package io.walfeed.wal;

import java.io.IOException;
import java.nio.file.Path;

/** WAL that cannot be read. The message names the file or the range. */
public final class WalException extends IOException {
  private static final long serialVersionUID = 1L;

  public WalException(String message) {
    super(message);
  }

  public static WalException damaged(Path file, String what) {
    return new WalException("WAL file " + file + " is damaged: " + what);
  }
}
