package io.walfeed.wal;

import static org.junit.Assert.assertFalse;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A folder of files named N.wal, whose tail a test sets. */
public final class FolderSource implements WalSource {
  private final Path folder;
  private final Map<Long, WalFile> sealedFiles = new ConcurrentHashMap<>();
  private volatile WalTail tail = WalTail.startOf(0);
  private volatile boolean tailIsForbidden;

  public FolderSource(Path folder) {
    this.folder = folder;
  }

  /** Writes a sealed file, which an empty live one follows. */
  Path seal(long version, List<byte[]> entries, int segmentBytes, boolean lz4) throws IOException {
    WalFixture.write(pathOf(version), entries, segmentBytes, lz4, true);
    return sealed(version);
  }

  /** Takes in a file that the test has written. */
  public Path sealed(long version) throws IOException {
    sealedFiles.clear();
    sealedFiles.putAll(scan());
    tail = WalTail.startOf(version + 1);
    return pathOf(version);
  }

  void grewTo(long version, WalFixture.Writer writer) throws IOException {
    tail = new WalTail(version, writer.logicalLength(), writer.physicalLength(), 0);
  }

  /** Whether asking for the tail fails the test. */
  void forbidTail(boolean forbidden) {
    tailIsForbidden = forbidden;
  }

  @Override
  public WalFileList listFiles() throws IOException {
    Map<Long, WalFile> found = scan();
    found.replaceAll(sealedFiles::getOrDefault);
    return new WalFileList(found.values());
  }

  private Map<Long, WalFile> scan() throws IOException {
    Map<Long, WalFile> found = new HashMap<>();
    try (DirectoryStream<Path> paths = Files.newDirectoryStream(folder, "[0-9]*.wal")) {
      for (Path path : paths) {
        long version = Long.parseLong(path.getFileName().toString().replace(".wal", ""));
        found.put(version, new WalFile(version, path));
      }
    }
    return found;
  }

  @Override
  public WalTail tail() {
    assertFalse("the iterator asked for a tail that it should know", tailIsForbidden);
    return tail;
  }

  @Override
  public Path pathOf(long version) {
    return folder.resolve(version + ".wal");
  }
}
