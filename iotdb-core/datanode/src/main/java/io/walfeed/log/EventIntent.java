package io.walfeed.log;

import io.walfeed.common.StoredAs;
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
 * A delete or a load that IoTDB has begun. Its outcome is journaled once it is known. Until then a
 * file {@code ID.intent} holds the notices that the next start journals if the DataNode crashes.
 */
public final class EventIntent {
  private static final Logger LOG = LoggerFactory.getLogger(EventIntent.class);
  private static final String SUFFIX = ".intent";

  private record StoredIntent(@StoredAs("notices") List<StoredEvent> notices) {
    StoredIntent {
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
      CheckedFile.write(file, new StoredIntent(notices.stream().map(StoredEvent::of).toList()));
    } catch (IOException e) {
      LOG.error(
          "Walfeed: cannot write {}, so a crash now would hide a delete or a load: {}",
          file,
          e.toString());
    }
  }

  /** Journals what happened, which may be nothing that this node has to report. */
  public void resolve(List<Event> outcome) {
    resolve(outcome, WriteOrigin.UNINDEXED);
  }

  /** The same, for a change of that origin. */
  public void resolve(List<Event> outcome, WriteOrigin origin) {
    try {
      if (tap.record(outcome, origin)) {
        Files.deleteIfExists(file);
      }
    } catch (IOException e) {
      LOG.warn("Walfeed: cannot delete {}, so the next start will send a needless notice", file, e);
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

  /** The notices in a file, or {@code otherwise} if it is damaged. */
  static List<Event> noticesOf(Path file, Event otherwise) {
    try {
      if (Files.size(file) == 0) {
        // IoTDB begins only once the file is written, so nothing has changed.
        return List.of();
      }
      StoredIntent intent = CheckedFile.read(file, StoredIntent.class);
      return intent.notices.stream().map(StoredEvent::toEvent).toList();
    } catch (IOException e) {
      return List.of(otherwise);
    }
  }
}
