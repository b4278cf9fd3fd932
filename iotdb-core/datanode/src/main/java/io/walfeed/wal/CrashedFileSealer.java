package io.walfeed.wal;

import io.walfeed.io.BufferPool;
import io.walfeed.io.CheckedFile;
import io.walfeed.io.DurableFiles;
import io.walfeed.wal.SegmentFile.Boundary;
import io.walfeed.wal.format.FileLayout;
import io.walfeed.wal.format.SegmentHeader;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;

/**
 * Seals the agent's link to the file that was live when the DataNode ended.
 *
 * <p>IoTDB repairs that file in place, and cuts off everything after a table delete, which it
 * cannot decode. So the link is replaced by a copy of its whole entries before IoTDB starts. The
 * copy's footer is exact, so that later damage is not mistaken for a write that the crash cut
 * short.
 */
public final class CrashedFileSealer {
  private CrashedFileSealer() {}

  public static void sealIfOpen(WalFile file, SegmentCache cache) throws IOException {
    // A WalFile of its own, because the segments found in the original do not hold for the copy.
    WalFile original = new WalFile(file.version(), file.path());
    try (SegmentFile segments = cache.open(original)) {
      if (segments.sealedEnd() >= 0) {
        return;
      }
    }
    Path copy = file.path().resolveSibling("seal" + CheckedFile.TEMPORARY_SUFFIX);
    FileTime lastWrite = Files.getLastModifiedTime(file.path());
    try {
      Files.copy(file.path(), copy, StandardCopyOption.REPLACE_EXISTING);
      try (FileChannel channel = FileChannel.open(copy, StandardOpenOption.WRITE)) {
        writeFully(channel, FileLayout.start());
        byte[] sizes = cutPartialEntry(original, cache, channel);
        writeFully(channel.position(channel.size()), FileLayout.agentFooter(sizes));
        channel.force(false);
      }
      Files.setLastModifiedTime(copy, lastWrite);
      DurableFiles.moveIntoPlace(copy, file.path());
    } finally {
      Files.deleteIfExists(copy);
    }
  }

  /** Returns the sizes of the whole entries. Damage stays in the copy, for readers to report. */
  private static byte[] cutPartialEntry(WalFile original, SegmentCache cache, FileChannel copy)
      throws IOException {
    ByteArrayOutputStream sizes = new ByteArrayOutputStream();
    try (SegmentFile segments = cache.open(original);
        EntryReader reader = new EntryReader(original, cache);
        DataOutputStream numbers = new DataOutputStream(sizes)) {
      WalTail tail = segments.endOfWholeSegments();
      copy.truncate(tail.physicalEnd());
      long whole = 0;
      for (WalEntry entry = new WalEntry(); reader.read(whole, tail, entry); ) {
        numbers.writeInt(entry.length());
        whole += entry.length();
      }
      Boundary cut = segments.locate(whole, tail.physicalEnd());
      copy.truncate(cut.physical()).position(cut.physical());
      if (cut.offset() < whole) {
        SegmentDecoder decoder = new SegmentDecoder(segments, cache.counters());
        byte[] content = decoder.decode(cut, tail.physicalEnd(), new BufferPool(0)).bytes();
        writeFully(copy, SegmentHeader.plainSegment(content, (int) (whole - cut.offset())));
      }
      SegmentChecksums.truncate(original.checksumsPath(), cut.offset());
    } catch (WalException damaged) {
      return new byte[0];
    }
    return sizes.toByteArray();
  }

  private static void writeFully(FileChannel channel, ByteBuffer bytes) throws IOException {
    while (bytes.hasRemaining()) {
      channel.write(bytes);
    }
  }
}
