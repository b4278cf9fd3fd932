package io.walfeed.io;

import io.walfeed.common.BigEndian;
import io.walfeed.common.VersionedJson;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/**
 * JSON records with a checksum, which is how the agent stores all but its binary indexes. A value
 * must be of a type that {@link VersionedJson#forStorage} accepts.
 *
 * <pre>
 * record = "WFED", int length, int crc32c(message), message
 * message = byte version, JSON
 * </pre>
 */
public final class CheckedFile {
  public static final String TEMPORARY_SUFFIX = ".tmp";

  private static final VersionedJson JSON = VersionedJson.forStorage(1);
  private static final int MAGIC = 0x57464544;
  private static final int HEADER_BYTES = 12;
  private static final int MAX_FILE_BYTES = 64 << 20;

  private CheckedFile() {}

  /** Replaces the file with one record. After a crash it holds the old one or the new one. */
  public static void replace(Path file, Object value) throws IOException {
    Path temporary = file.resolveSibling(file.getFileName() + TEMPORARY_SUFFIX);
    write(temporary, value);
    DurableFiles.moveIntoPlace(temporary, file);
  }

  /**
   * Writes one record and syncs it. It uses a stream, because IoTDB interrupts its threads as it
   * stops, which would close a channel.
   */
  public static void write(Path file, Object value) throws IOException {
    try (FileOutputStream out = new FileOutputStream(file.toFile())) {
      out.write(frame(value));
      out.getFD().sync();
    }
  }

  /** Reads a file of one record. The exception's message has the cause, but not the path. */
  public static <T> T read(Path file, Class<T> type) throws IOException {
    if (Files.size(file) > MAX_FILE_BYTES) {
      throw new IOException("it is too large");
    }
    ByteBuffer content = ByteBuffer.wrap(Files.readAllBytes(file));
    T value = unframe(content, type);
    if (content.hasRemaining()) {
      throw new IOException("it has bytes after its record");
    }
    return value;
  }

  /** The bytes of one record. */
  public static byte[] frame(Object value) {
    ByteBuffer message = JSON.encode(value);
    return ByteBuffer.allocate(HEADER_BYTES + message.remaining())
        .putInt(MAGIC)
        .putInt(message.remaining())
        .putInt(checksum(message))
        .put(message)
        .array();
  }

  /** The bytes of the next record, or as many as there are. {@link #unframe} checks them. */
  public static ByteBuffer nextFrame(InputStream in) throws IOException {
    byte[] header = in.readNBytes(HEADER_BYTES);
    int length = header.length < HEADER_BYTES ? 0 : BigEndian.getInt(header, Integer.BYTES);
    byte[] message = in.readNBytes(length < 0 || length > MAX_FILE_BYTES ? 0 : length);
    return ByteBuffer.allocate(header.length + message.length).put(header).put(message).flip();
  }

  public static <T> T unframe(ByteBuffer in, Class<T> type) throws IOException {
    if (in.remaining() < HEADER_BYTES || in.getInt() != MAGIC) {
      throw new IOException("its header is unreadable");
    }
    int length = in.getInt();
    int expected = in.getInt();
    if (length < 0 || length > in.remaining()) {
      throw new IOException("it is truncated");
    }
    ByteBuffer message = in.slice(in.position(), length);
    in.position(in.position() + length);
    if (checksum(message) != expected) {
      throw new IOException("its checksum is wrong");
    }
    try {
      return JSON.decode(message, type);
    } catch (IllegalArgumentException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  public static int checksum(ByteBuffer message) {
    CRC32C crc = new CRC32C();
    crc.update(message.duplicate());
    return (int) crc.getValue();
  }
}
