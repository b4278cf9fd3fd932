package io.walfeed.cli.install;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Replaces files atomically, keeping their owners and permissions. */
final class StagedFiles {
  private StagedFiles() {}

  /**
   * Writes every file under a temporary name before it renames any, so that a full disk or a denial
   * changes nothing.
   */
  static List<Path> write(Map<Path, byte[]> contents) throws IOException {
    List<Path> changed = new ArrayList<>();
    Map<Path, Path> staged = new LinkedHashMap<>();
    try {
      for (Map.Entry<Path, byte[]> content : contents.entrySet()) {
        Path file = content.getKey();
        boolean exists = Files.exists(file);
        if (exists && Arrays.equals(Files.readAllBytes(file), content.getValue())) {
          continue;
        }
        Path target = exists ? file.toRealPath() : file;
        Path temporary =
            Files.createTempFile(requireNonNull(target.getParent()), ".walfeed", ".tmp");
        staged.put(temporary, target);
        Files.write(temporary, content.getValue());
        try (FileChannel channel = FileChannel.open(temporary, StandardOpenOption.WRITE)) {
          channel.force(true);
        }
        if (exists) {
          copyOwnership(target, temporary);
        } else {
          setPermissions(temporary, "rw-r--r--");
        }
        changed.add(file);
      }
      for (Map.Entry<Path, Path> move : staged.entrySet()) {
        Files.move(move.getKey(), move.getValue(), ATOMIC_MOVE);
      }
      return changed;
    } finally {
      for (Path temporary : staged.keySet()) {
        Files.deleteIfExists(temporary);
      }
    }
  }

  private static void copyOwnership(Path from, Path to) throws IOException {
    PosixFileAttributeView view = Files.getFileAttributeView(to, PosixFileAttributeView.class);
    if (view != null) {
      PosixFileAttributes wanted = Files.readAttributes(from, PosixFileAttributes.class);
      PosixFileAttributes now = view.readAttributes();
      if (!now.group().equals(wanted.group())) {
        view.setGroup(wanted.group());
      }
      if (!now.owner().equals(wanted.owner())) {
        view.setOwner(wanted.owner());
      }
      view.setPermissions(wanted.permissions());
    }
  }

  /** Ignores the umask, since the DataNode may run as another user. */
  static void setPermissions(Path path, String permissions) throws IOException {
    PosixFileAttributeView view = Files.getFileAttributeView(path, PosixFileAttributeView.class);
    if (view != null) {
      view.setPermissions(PosixFilePermissions.fromString(permissions));
    }
  }
}
