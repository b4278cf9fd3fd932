package io.walfeed.log;

import io.walfeed.io.CheckedFile;
import io.walfeed.protocol.Event;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A delete or a load that the host has begun. Its outcome is journaled once it is known. Until then
 * a file holds the notices to give instead, should the DataNode end in between.
 */
public final class EventIntent {
  private static final Logger LOG = LoggerFactory.getLogger(EventIntent.class);
  private static final String SUFFIX = ".intent";

  /** The file's one record. */
  record Stored(List<Event> notices) {
    Stored {
      notices = List.copyOf(notices);
    }
  }

  private final RegionTap tap;
  private final Path file;

  EventIntent(RegionTap tap, List<Event> notices) {
    this.tap = tap;
    String name = Long.toHexString(ThreadLocalRandom.current().nextLong()) + SUFFIX;
    file = tap.log().range().directory().resolve(name);
    try {
      CheckedFile.write(file, new Stored(notices));
    } catch (IOException e) {
      LOG.error(
          "Walfeed: a crash now would hide a change to {}: {}", tap.log().name(), e.toString());
    }
  }

  /** Journals what happened, which may be nothing that this node has to report. */
  public void resolve(List<Event> outcome) {
    try {
      if (tap.record(outcome)) {
        Files.deleteIfExists(file);
      }
    } catch (IOException e) {
      LOG.warn("Walfeed: {} will cause a needless notice at the next start", file, e);
    }
  }

  /** The files that an earlier run left in a region's folder. */
  static List<Path> leftIn(Path directory) throws IOException {
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(directory, "*" + SUFFIX)) {
      files.forEach(found::add);
    }
    return found;
  }

  /** A file's notices, or that one if they cannot be read. */
  static List<Event> noticesOf(Path file, Event otherwise) {
    try {
      // The host begins only once the file is written, so an empty one stands for no change.
      return Files.size(file) == 0 ? List.of() : CheckedFile.read(file, Stored.class).notices();
    } catch (IOException e) {
      return List.of(otherwise);
    }
  }
}
