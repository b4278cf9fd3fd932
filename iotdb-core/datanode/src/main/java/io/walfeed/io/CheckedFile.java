package io.walfeed.io;

import io.walfeed.common.BigEndian;
import io.walfeed.protocol.Codec;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.zip.CRC32C;

/**
 * The framing of everything that the agent stores as text.
 *
 * <pre>
 * record = "WFED", int length, int crc32c(message), message
 * message = byte version, JSON
 * </pre>
 */
public final class CheckedFile {
  public static final String TEMPORARY_SUFFIX = ".tmp";

  private static final int MAGIC = 0x57464544;
  private static final int HEADER_BYTES = 12;
  private static final int MAX_FILE_BYTES = 64 << 20;

  private CheckedFile() {}

  /** Replaces the file with one record. After a crash it holds the old one or the new one. */
  public static void replace(Path file, Object value) throws IOException {
    Path temporary = file.resolveSibling(file.getFileName() + TEMPORARY_SUFFIX);
    write(temporary, value);
    moveIntoPlace(temporary, file);
  }

  /**
   * Writes one record and syncs it. Unlike a channel, a stream survives the interrupt that the host
   * sends its threads as it stops.
   */
  public static void write(Path file, Object value) throws IOException {
    try (FileOutputStream out = new FileOutputStream(file.toFile())) {
      out.write(frame(value).array());
      out.getFD().sync();
    }
  }

  /** Reads a file of one record. The exception's message says what is wrong, without the name. */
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

  public static ByteBuffer frame(Object value) {
    ByteBuffer message = Codec.encode(value);
    return ByteBuffer.allocate(HEADER_BYTES + message.remaining())
        .putInt(MAGIC)
        .putInt(message.remaining())
        .putInt(checksum(message))
        .put(message)
        .flip();
  }

  /** The bytes of the next record, or as many as there are, for {@link #unframe} to judge. */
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
      return Codec.decode(message, type);
    } catch (IllegalArgumentException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  public static void writeFully(FileChannel channel, ByteBuffer bytes) throws IOException {
    while (bytes.hasRemaining()) {
      channel.write(bytes);
    }
  }

  public static void moveIntoPlace(Path temporary, Path file) throws IOException {
    Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
    syncDirectory(file.toAbsolutePath().resolveSibling(""));
  }

  /** Makes the names in a directory durable. This kind of channel, too, ignores interrupts. */
  public static void syncDirectory(Path directory) throws IOException {
    try (AsynchronousFileChannel channel = AsynchronousFileChannel.open(directory)) {
      channel.force(true);
    } catch (AccessDeniedException e) {
      // Windows does not open directories; it makes the rename durable by itself.
    }
  }

  public static int checksum(ByteBuffer message) {
    CRC32C crc = new CRC32C();
    crc.update(message.duplicate());
    return (int) crc.getValue();
  }
}
