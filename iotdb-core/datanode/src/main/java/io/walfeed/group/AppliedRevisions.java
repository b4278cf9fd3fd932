package io.walfeed.group;

import io.walfeed.common.StoredAs;
import io.walfeed.io.CheckedFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A file for each altered topic, with the last revision that is marked in this DataNode's logs. The
 * marks alone cannot tell, since a log that began later has none.
 */
public final class AppliedRevisions {
  private static final Logger LOG = LoggerFactory.getLogger(AppliedRevisions.class);

  record StoredNumber(@StoredAs("revision") int revision) {}

  private final Path directory;

  public AppliedRevisions(Path directory) {
    this.directory = directory;
  }

  private Path pathOf(String topicDigest) {
    return directory.resolve(topicDigest + ".revision");
  }

  /** A damaged file counts as up to date, which it is unless the DataNode also died in a change. */
  int read(String topicDigest) {
    Path file = pathOf(topicDigest);
    try {
      return Files.exists(file) ? CheckedFile.read(file, StoredNumber.class).revision() : 0;
    } catch (IOException e) {
      LOG.error("Walfeed: {} is damaged, so the topic's latest attributes apply", file, e);
      return Integer.MAX_VALUE;
    }
  }

  void write(String topicDigest, int revision) throws IOException {
    Files.createDirectories(directory);
    CheckedFile.replace(pathOf(topicDigest), new StoredNumber(revision));
  }

  void delete(String topicDigest) throws IOException {
    Files.deleteIfExists(pathOf(topicDigest));
  }
}
