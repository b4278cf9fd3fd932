package io.walfeed.wal;

import io.walfeed.io.RecordFile;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Names the files that the agent keeps beside a retained WAL file. */
public final class SideFiles {
  private SideFiles() {}

  public static Path checksumsOf(Path wal) {
    return beside(wal, ".crc");
  }

  public static Path arrivalsOf(Path wal) {
    return beside(wal, ".arrivals");
  }

  /** Whether the agent has noted a checksum or an arrival for that WAL file. */
  static boolean hasNotedWrites(Path wal) {
    return Stream.of(checksumsOf(wal), arrivalsOf(wal)).anyMatch(RecordFile::hasRecords);
  }

  private static Path beside(Path wal, String suffix) {
    return wal.resolveSibling(
        String.valueOf(wal.getFileName()).replaceFirst("\\.wal$", "") + suffix);
  }
}
