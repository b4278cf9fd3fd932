package io.walfeed.wal;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.iotdb.db.storageengine.dataregion.wal.io.WALMetaData;
import org.apache.iotdb.db.storageengine.dataregion.wal.recover.WALRepairWriter;

/** What disks, people and the host's recovery do to a file, in place. */
public final class Damage {
  private Damage() {}

  public static void truncate(Path file, long size) throws IOException {
    try (RandomAccessFile content = new RandomAccessFile(file.toFile(), "rw")) {
      content.setLength(size);
    }
  }

  public static void overwrite(Path file, long at, int... bytes) throws IOException {
    try (RandomAccessFile content = new RandomAccessFile(file.toFile(), "rw")) {
      content.seek(at);
      for (int value : bytes) {
        content.write(value);
      }
    }
  }

  /** The host's own repair, which believes that the file holds entries of those sizes. */
  public static void repairAsHost(Path file, long keptBytes, int... sizes) throws IOException {
    WALMetaData believed = new WALMetaData();
    Arrays.stream(sizes).forEach(size -> believed.add(size, 1, 1));
    believed.setTruncateOffSet(keptBytes);
    new WALRepairWriter(file.toFile()).repair(believed);
  }
}
