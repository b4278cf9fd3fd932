package io.walfeed.io;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** A binary file with a header of 8 bytes, and then records of one size in ascending order. */
public final class FixedRecordFile {
  private FixedRecordFile() {}

  /** Writes the header first if the file is new. Nothing is synced. */
  public static void append(Path path, long header, int recordBytes, ByteBuffer records)
      throws IOException {
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      long size = file.length();
      if (size < Long.BYTES) {
        file.write(ByteBuffer.allocate(Long.BYTES).putLong(header).array());
      } else {
        // Overwrite a partial record, which a full disk may have left.
        file.seek(size - (size - Long.BYTES) % recordBytes);
      }
      file.write(records.array(), records.position(), records.remaining());
    }
  }

  public static boolean hasRecords(Path path) {
    return path.toFile().length() > Long.BYTES;
  }

  /**
   * By binary search, the number of records whose long at index {@code field} is below the value.
   */
  public static long countBelow(FileChannel channel, int recordBytes, int field, long value)
      throws IOException {
    ByteBuffer number = ByteBuffer.allocate(Long.BYTES);
    long low = 0;
    long high = Math.max(0, channel.size() - Long.BYTES) / recordBytes;
    while (low < high) {
      long middle = (low + high) >>> 1;
      channel.read(number.clear(), Long.BYTES + middle * recordBytes + field);
      if (number.getLong(0) < value) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
}
