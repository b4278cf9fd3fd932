package io.walfeed.io;

import java.io.IOException;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** Makes changes to a directory survive a power cut. */
public final class DurableFiles {
  private DurableFiles() {}

  /** Atomically replaces the file by a temporary one that has been synced. */
  public static void moveIntoPlace(Path temporary, Path file) throws IOException {
    Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
    syncDirectory(file.toAbsolutePath().resolveSibling(""));
  }

  public static void syncDirectory(Path directory) throws IOException {
    // Unlike a FileChannel, this one is not closed when the thread is interrupted.
    try (AsynchronousFileChannel channel = AsynchronousFileChannel.open(directory)) {
      channel.force(true);
    } catch (AccessDeniedException e) {
      // Windows does not open directories; it makes the rename durable by itself.
    }
  }
}
