package io.walfeed.log;

import static java.nio.file.StandardOpenOption.WRITE;

import io.walfeed.io.BufferPool;
import io.walfeed.io.CheckedFile;
import io.walfeed.wal.DecodedSegment;
import io.walfeed.wal.EntryReader;
import io.walfeed.wal.SegmentCache;
import io.walfeed.wal.SegmentChecksums;
import io.walfeed.wal.SegmentFile;
import io.walfeed.wal.SegmentFile.Place;
import io.walfeed.wal.SideFiles;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.WalException;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalTail;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;

/**
 * Seals our link to the file that was live when the DataNode ended.
 *
 * <p>The host repairs that file in place, and cuts off everything after a table delete, which it
 * cannot decode. So the link is replaced by a copy of its whole entries before the host starts. The
 * copy's footer is exact, so that later damage cannot pass for a torn tail.
 */
final class CrashSeal {
  private CrashSeal() {}

  static void sealIfOpen(WalFile file, SegmentCache cache) throws IOException {
    // What is learned about the open file does not hold for the copy.
    WalFile open = new WalFile(file.version(), file.path());
    try (SegmentFile segments = cache.open(open)) {
      if (segments.sealedEnd() >= 0) {
        return;
      }
    }
    Path copy = file.path().resolveSibling("seal" + CheckedFile.TEMPORARY_SUFFIX);
    FileTime lastWrite = Files.getLastModifiedTime(file.path());
    try {
      Files.copy(file.path(), copy, StandardCopyOption.REPLACE_EXISTING);
      try (FileChannel channel = FileChannel.open(copy, WRITE)) {
        CheckedFile.writeFully(channel, ByteBuffer.wrap(SegmentFile.MAGIC));
        byte[] sizes = cutTornTail(open, cache, channel);
        CheckedFile.writeFully(channel.position(channel.size()), footer(sizes));
        channel.force(false);
      }
      Files.setLastModifiedTime(copy, lastWrite);
      CheckedFile.moveIntoPlace(copy, file.path());
    } finally {
      Files.deleteIfExists(copy);
    }
  }

  /** Returns the sizes of the whole entries. Damage stays in the copy, for readers to report. */
  private static byte[] cutTornTail(WalFile open, SegmentCache cache, FileChannel copy)
      throws IOException {
    ByteArrayOutputStream sizes = new ByteArrayOutputStream();
    try (SegmentFile segments = cache.open(open);
        EntryReader reader = new EntryReader(open, cache);
        DataOutputStream numbers = new DataOutputStream(sizes)) {
      Place end = segments.endOfWholeSegments();
      copy.truncate(end.physical());
      WalTail tail = new WalTail(open.version(), end.offset(), end.physical(), 0);
      WalEntry entry = new WalEntry();
      long whole = 0;
      while (reader.read(whole, tail, entry)) {
        numbers.writeInt(entry.length());
        whole += entry.length();
      }
      Place torn = segments.locate(whole, end.physical());
      copy.truncate(torn.physical()).position(torn.physical());
      if (torn.offset() < whole) {
        DecodedSegment block = segments.load(torn, end.physical(), new BufferPool(0));
        CheckedFile.writeFully(
            copy, SegmentFile.plainSegment(block.bytes(), (int) (whole - torn.offset())));
      }
      SegmentChecksums.truncate(SideFiles.checksumsOf(open.path()), torn.offset());
    } catch (WalException damaged) {
      return new byte[0];
    }
    return sizes.toByteArray();
  }

  private static ByteBuffer footer(byte[] sizes) {
    return ByteBuffer.allocate(sizes.length + 64)
        .put(SegmentFile.END_MARKER)
        .putLong(SegmentFile.SEALED_BY_US)
        .putInt(sizes.length / Integer.BYTES)
        .put(sizes)
        .putInt(SegmentFile.EMPTY_FOOTER_BYTES + sizes.length)
        .put(SegmentFile.MAGIC)
        .flip();
  }
}
