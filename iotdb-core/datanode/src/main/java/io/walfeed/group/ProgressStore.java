package io.walfeed.group;

import io.walfeed.io.CheckedFile;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The folder of progress files: one {@link CheckedFile} for each group and topic. */
public final class ProgressStore {
  private static final String SUFFIX = ".progress";

  private final Path directory;

  public ProgressStore(Path directory) {
    this.directory = directory;
  }

  Path pathOf(GroupKey key) {
    return directory.resolve(key.digest() + SUFFIX);
  }

  List<Path> files() throws IOException {
    List<Path> found = new ArrayList<>();
    if (Files.exists(directory)) {
      try (DirectoryStream<Path> files = Files.newDirectoryStream(directory, "*" + SUFFIX)) {
        files.forEach(found::add);
      }
    }
    return found;
  }

  GroupProgress read(Path file) throws IOException {
    GroupProgress progress = CheckedFile.read(file, StoredProgress.class).toProgress();
    if (!file.equals(pathOf(progress.registration().key()))) {
      throw new IOException("it holds the progress of " + progress.registration().key());
    }
    return progress;
  }

  void write(GroupProgress progress) throws IOException {
    Files.createDirectories(directory);
    CheckedFile.replace(pathOf(progress.registration().key()), StoredProgress.of(progress));
  }

  void delete(GroupKey key) throws IOException {
    Files.deleteIfExists(pathOf(key));
  }
}
