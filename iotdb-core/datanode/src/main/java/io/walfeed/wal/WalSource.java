package io.walfeed.wal;

import java.io.IOException;
import java.nio.file.Path;

/** A sequence of WAL files with consecutive versions, of which the last may be growing. */
public interface WalSource {
  /** Reads the directory. */
  WalFileList listFiles() throws IOException;

  WalTail tail();

  /** The path of the file with that version, whether or not it exists. */
  Path pathOf(long version);
}
