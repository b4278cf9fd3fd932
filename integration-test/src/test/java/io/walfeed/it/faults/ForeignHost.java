package io.walfeed.it.faults;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.walfeed.it.support.Host;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** A working IoTDB that the agent does not know, as a later release might be. */
final class ForeignHost {
  private ForeignHost() {}

  /** Renames a method and its callers in {@code dir}, and returns the flags that run the result. */
  static List<String> without(String method, Path dir) throws IOException {
    // A name of the same length leaves a class file's layout as it is.
    String renamed = "X" + method.substring(1);
    String classPath = Host.IOTDB.classPath();
    String server =
        Stream.of(classPath.split(File.pathSeparator))
            .filter(jar -> jar.contains("iotdb-server-"))
            .findFirst()
            .orElseThrow();
    try (ZipFile jar = new ZipFile(server)) {
      for (ZipEntry entry : Collections.list(jar.entries())) {
        String bytes = new String(jar.getInputStream(entry).readAllBytes(), ISO_8859_1);
        if (entry.getName().endsWith(".class") && bytes.contains(method)) {
          Path file = dir.resolve(entry.getName());
          Files.createDirectories(file.getParent());
          Files.writeString(file, bytes.replace(method, renamed), ISO_8859_1);
        }
      }
    }
    Path arguments = dir.resolve("classpath.args");
    Files.writeString(arguments, "-cp \"" + dir + File.pathSeparator + classPath + "\"");
    return List.of("@" + arguments, "-XX:TieredStopAtLevel=1");
  }
}
