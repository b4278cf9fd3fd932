package io.walfeed.connect;

import io.walfeed.sandbox.Checkout;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Properties;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** The connector's archive, as the build has made it. */
public final class PluginArchive {
  private PluginArchive() {}

  public static Path file() throws IOException {
    Path target = Checkout.root().resolve("iotdb-client/kafka/target");
    Properties built = new Properties();
    try (InputStream in = Files.newInputStream(target.resolve("maven-archiver/pom.properties"))) {
      built.load(in);
    }
    return target.resolve("walfeed-kafka-" + built.getProperty("version") + ".zip");
  }

  static void unzipInto(Path folder) throws IOException {
    try (ZipFile zip = new ZipFile(file().toFile())) {
      for (ZipEntry entry : Collections.list(zip.entries())) {
        Path file = folder.resolve(entry.getName());
        Files.createDirectories(entry.isDirectory() ? file : file.getParent());
        if (!entry.isDirectory()) {
          Files.copy(zip.getInputStream(entry), file);
        }
      }
    }
  }
}
