package io.walfeed.wal;

import io.walfeed.log.RetainedFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** A folder of files named N.wal, whose tail a test sets. It counts how often that is asked for. */
public final class FolderSource implements WalSource {
  private final RetainedFiles files;
  private volatile WalTail tail = WalTail.startOf(0);
  int tailRequests;

  public FolderSource(Path folder) {
    files = new RetainedFiles(folder);
  }

  /** Writes a sealed file, which an empty live one follows. */
  Path seal(long version, List<byte[]> entries, int segmentBytes, boolean lz4) throws IOException {
    WalFixture.write(pathOf(version), entries, segmentBytes, lz4, true);
    return sealed(version);
  }

  /** Takes in a file that the test has written. */
  public Path sealed(long version) throws IOException {
    files.load();
    tail = WalTail.startOf(version + 1);
    return pathOf(version);
  }

  void grewTo(long version, WalFixture.Writer writer) throws IOException {
    tail = new WalTail(version, writer.logicalLength(), writer.physicalLength(), 0);
  }

  @Override
  public WalFileList listFiles() throws IOException {
    return files.list();
  }

  @Override
  public WalTail tail() {
    tailRequests++;
    return tail;
  }

  @Override
  public Path pathOf(long version) {
    return files.wal(version);
  }
}
