package io.walfeed.it.support;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Looks at the files of a running node, which come and go meanwhile. */
public final class Disk {
  private Disk() {}

  /** The regular files at any depth; none if the folder does not exist. */
  public static List<Path> files(Path dir) {
    List<Path> files = new ArrayList<>();
    File[] children = dir.toFile().listFiles();
    for (File child : children == null ? new File[0] : children) {
      if (child.isFile()) {
        files.add(child.toPath());
      } else {
        files.addAll(files(child.toPath()));
      }
    }
    return files;
  }

  public static byte[] readOrEmpty(Path file) throws IOException {
    try {
      return Files.readAllBytes(file);
    } catch (NoSuchFileException e) {
      return new byte[0];
    }
  }
}
