package io.walfeed.cli.install;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Checks the Java and the charset that a start script would give the DataNode. It runs neither the
 * script nor that Java: they belong to IoTDB's owner, and the installer may be root.
 */
final class JvmCheck {
  private static final int OLDEST_JAVA = 17;
  private static final Pattern ENCODING = Pattern.compile("-Dfile\\.encoding=([\\w.:-]+)");
  private static final Pattern JAVA_HOME =
      Pattern.compile(
          "(?:export\\s+|(?i:@?set)\\s+\"?)?JAVA_HOME=[\"']?([^\"']*?)[\"']?(?:\\s+#.*)?");
  private static final Pattern JAVA_VERSION = Pattern.compile("JAVA_VERSION=\"(?:1\\.)?(\\d{1,3})");

  private final Path home;
  private final Path script;
  private final List<String> lines;
  private final Map<String, String> environment;
  private final List<String> warnings = new ArrayList<>();
  private final @Nullable LastStart lastStart;

  /**
   * Takes the environment script that the start script would read.
   *
   * @param lines the script's own, without comments and without our block
   */
  JvmCheck(Path home, Path script, List<String> lines, Map<String, String> environment) {
    this.home = home;
    this.script = script;
    this.lines = lines;
    this.environment = environment;
    lastStart = LastStart.in(home.resolve("logs")).orElse(null);
  }

  List<String> warnings() {
    return warnings;
  }

  /**
   * Refuses an old Java only if the script sets it. Otherwise it warns, since a service may have
   * another environment than this shell.
   */
  void checkJava() throws InstallException {
    String remedy = "The agent needs Java " + OLDEST_JAVA + " or later, and otherwise stays off";
    String pinned = null;
    for (String line : lines) {
      Matcher assignment = JAVA_HOME.matcher(line);
      pinned = assignment.matches() ? assignment.group(1) : pinned;
    }
    Optional<Integer> ofScript = Optional.ofNullable(pinned).flatMap(JvmCheck::versionOfHome);
    if (ofScript.isPresent()) {
      if (ofScript.get() < OLDEST_JAVA) {
        throw new InstallException(
            "%s sets JAVA_HOME to Java %s. %s. Change that line and try again."
                .formatted(script, ofScript.get(), remedy));
      }
      return;
    }
    String javaHome = environment.getOrDefault("JAVA_HOME", "");
    Optional<Integer> ofShell = javaHome.isEmpty() ? versionOnPath() : versionOfHome(javaHome);
    Integer ofLastStart = lastStart == null ? null : lastStart.javaVersion();
    String fix = ": set JAVA_HOME in " + script;
    if (ofLastStart != null && ofLastStart < OLDEST_JAVA) {
      warnings.add("The DataNode last ran on Java " + ofLastStart + ". " + remedy + fix);
    } else if (ofShell.isPresent() && ofShell.get() < OLDEST_JAVA) {
      warnings.add(
          "From this shell the DataNode would start on Java "
              + ofShell.get()
              + ". "
              + remedy
              + fix);
    }
  }

  private Optional<Integer> versionOnPath() {
    for (String folder : environment.getOrDefault("PATH", "").split(File.pathSeparator, -1)) {
      for (String name : List.of("java", "java.exe")) {
        try {
          return versionOfHome(
              Path.of(folder, name).toRealPath().resolve("../..").normalize() + "");
        } catch (IOException | InvalidPathException e) {
          // It is not in this folder.
        }
      }
    }
    return Optional.empty();
  }

  /** Java 8's {@code jre} folder has the file one level up. */
  private static Optional<Integer> versionOfHome(String javaHome) {
    for (String release : List.of("release", "../release")) {
      try {
        Matcher version = JAVA_VERSION.matcher(Files.readString(Path.of(javaHome, release)));
        return version.find() ? Optional.of(Integer.valueOf(version.group(1))) : Optional.empty();
      } catch (IOException | InvalidPathException e) {
        // The path may hold a variable, which only the shell can expand.
      }
    }
    return Optional.empty();
  }

  /**
   * IoTDB stores names in the JVM's default charset, and reads them back in it. So a DataNode that
   * is switched to UTF-8 misreads the names that it stored in another one, unless they are ASCII.
   *
   * @param switchesToUtf8 the block that is about to be written is the first to set the charset
   */
  void checkCharset(boolean switchesToUtf8, boolean switchAllowed) throws InstallException {
    String chosen =
        Stream.concat(Stream.of(environment.getOrDefault("IOTDB_JMX_OPTS", "")), lines.stream())
            .flatMap(line -> ENCODING.matcher(line).results())
            .map(option -> option.group(1))
            .reduce((earlier, later) -> later)
            .orElse(null);
    if (chosen != null && !isUtf8(chosen)) {
      warnings.add(
          ("-Dfile.encoding=%s is set, in %s or in IOTDB_JMX_OPTS. The agent serves nothing until"
                  + " that is UTF-8, which is safe only if every name in IoTDB is ASCII")
              .formatted(chosen, script));
    }
    if (chosen != null || !switchesToUtf8 || switchAllowed) {
      return;
    }
    if (lastStart == null) {
      if (Files.isDirectory(home.resolve("data").resolve("datanode"))) {
        warnings.add(
            "The DataNode will run in UTF-8, and its log does not say which charset it has used."
                + " If that was another one, such as GBK, and any name in IoTDB is not ASCII,"
                + " uninstall before you restart it: IoTDB would misread those names");
      }
    } else if (!isUtf8(lastStart.charset())
        && !lastStart.charset().equals(StandardCharsets.US_ASCII.name())) {
      throw new InstallException(
          ("The DataNode last ran in the charset %s, and the agent needs UTF-8. IoTDB would then"
                  + " misread every stored name that is not ASCII. If all names of databases,"
                  + " devices, series, tables and columns, and all tags, are ASCII, add"
                  + " --switch-charset. Nothing was changed.")
              .formatted(lastStart.charset()));
    }
  }

  private static boolean isUtf8(String charset) {
    return charset.replace("-", "").equalsIgnoreCase("UTF8");
  }
}
