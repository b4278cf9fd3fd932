package io.walfeed.cli.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;

/** Reads a small file as people save it. Every failure is an error that names the file. */
public final class TextFile {
  private static final int MAX_BYTES = 1 << 20;
  private static final String BYTE_ORDER_MARK = "\uFEFF";

  private TextFile() {}

  /** Throws {@link IllegalArgumentException} if it cannot be read, or is not text. */
  static List<String> lines(Path file) {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_BYTES + 1);
    } catch (NoSuchFileException e) {
      throw new IllegalArgumentException(file + " does not exist", e);
    } catch (IOException e) {
      String cause = e instanceof AccessDeniedException ? "permission denied" : e.getMessage();
      throw new IllegalArgumentException("cannot read " + file + ": " + cause, e);
    }
    if (bytes.length > MAX_BYTES) {
      throw new IllegalArgumentException(file + " is larger than 1 MB");
    }
    // Windows PowerShell writes UTF-16, whose mark has two bytes that never occur in UTF-8.
    boolean utf16 = bytes.length > 1 && (bytes[0] & bytes[1] & 0xFE) == 0xFE;
    String text = new String(bytes, utf16 ? StandardCharsets.UTF_16 : UTF_8);
    List<String> lines = text.substring(text.startsWith(BYTE_ORDER_MARK) ? 1 : 0).lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      if (lines.get(i).chars().anyMatch(c -> c == 0 || c == 0xFFFD)) {
        throw new IllegalArgumentException(place(file, i + 1) + ": save the file as UTF-8");
      }
    }
    return lines;
  }

  static String place(Path file, int line) {
    return file + " line " + line;
  }

  /** The file's one line. Spaces count, since a password may have them. */
  public static String password(Path file) {
    List<String> lines = lines(file).stream().filter(line -> !line.isEmpty()).toList();
    if (lines.size() != 1) {
      throw new IllegalArgumentException(
          file + " must hold a password on one line, and has " + lines.size() + " lines");
    }
    return lines.get(0);
  }
}
