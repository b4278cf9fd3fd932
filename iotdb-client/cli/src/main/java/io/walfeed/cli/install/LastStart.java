package io.walfeed.cli.install;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/**
 * What the DataNode logged of its JVM when it last started. A service's environment is not that of
 * the shell that installs, so only the log can tell.
 *
 * @param javaVersion null if the log does not say
 */
record LastStart(String charset, @Nullable Integer javaVersion) {
  private static final String CHARSET_MARK = "DataNode default charset is: ";
  private static final Pattern JAVA = Pattern.compile("JDK version is (\\d{1,3})\\.$");

  /** A DataNode that has run for months has more log than is worth reading. */
  private static final long MOST_CHARACTERS = 1L << 30;

  /** Empty if no log that can be read has a start. */
  static Optional<LastStart> in(Path logs) {
    long left = MOST_CHARACTERS;
    try {
      for (Path file : newestFirst(logs)) {
        LastStart last = null;
        try (InputStream bytes = Files.newInputStream(file);
            BufferedReader lines = reader(file, bytes)) {
          for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            left -= line.length();
            last = after(last, line);
          }
        }
        if (last != null || left < 0) {
          return Optional.ofNullable(last);
        }
      }
    } catch (IOException e) {
      // An older file could name a charset that has been changed since.
    }
    return Optional.empty();
  }

  private static @Nullable LastStart after(@Nullable LastStart last, String line) {
    int mark = line.indexOf(CHARSET_MARK);
    if (mark >= 0) {
      return new LastStart(line.substring(mark + CHARSET_MARK.length()).strip(), null);
    }
    if (last != null && line.contains("JDK version")) {
      Matcher java = JAVA.matcher(line.strip());
      return java.find() ? new LastStart(last.charset, Integer.valueOf(java.group(1))) : last;
    }
    return last;
  }

  private static List<Path> newestFirst(Path logs) throws IOException {
    List<Path> files = new ArrayList<>();
    try (DirectoryStream<Path> found = Files.newDirectoryStream(logs, "log?datanode?all*")) {
      found.forEach(files::add);
    }
    // The current file, log_datanode_all.log, sorts after the dated ones, log-datanode-all-DATE.
    files.sort(Comparator.comparing(Path::toString).reversed());
    return files;
  }

  private static BufferedReader reader(Path file, InputStream bytes) throws IOException {
    InputStream plain = file.toString().endsWith(".gz") ? new GZIPInputStream(bytes) : bytes;
    return new BufferedReader(new InputStreamReader(plain, ISO_8859_1));
  }
}
