package io.walfeed.wal;

import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;

/**
 * Seals our link to the file that was live when the DataNode died.
 *
 * <p>The host repairs that file in place, and cuts off everything after a table delete, which it
 * cannot decode. So the link is replaced by a copy of its whole segments before the host starts.
 * The copy's footer lists no entries, which tells readers that its last entry may be torn.
 */
final class CrashSeal {
  private CrashSeal() {}

  static void sealIfOpen(WalFile file, SegmentCache cache) throws IOException {
    long end;
    try (SegmentFile segments = cache.open(file)) {
      if (segments.sealedEnd() >= 0) {
        return;
      }
      end = segments.lastWholeSegmentEnd();
    }
    Path copy = file.path().resolveSibling("seal" + CheckedFile.TEMPORARY_SUFFIX);
    FileTime lastWrite = Files.getLastModifiedTime(file.path());
    try {
      Files.copy(file.path(), copy, StandardCopyOption.REPLACE_EXISTING);
      try (FileChannel channel = FileChannel.open(copy, WRITE)) {
        CheckedFile.writeFully(channel, ByteBuffer.wrap(SegmentFile.MAGIC));
        channel.truncate(end).position(end);
        CheckedFile.writeFully(channel, emptyFooter());
        channel.force(false);
      }
      Files.setLastModifiedTime(copy, lastWrite);
      CheckedFile.moveIntoPlace(copy, file.path());
    } finally {
      Files.deleteIfExists(copy);
    }
  }

  private static ByteBuffer emptyFooter() {
    return ByteBuffer.allocate(64)
        .put(SegmentFile.END_MARKER)
        .putLong(-1)
        .putInt(0)
        .putInt(SegmentFile.EMPTY_FOOTER_BYTES)
        .put(SegmentFile.MAGIC)
        .flip();
  }
}
