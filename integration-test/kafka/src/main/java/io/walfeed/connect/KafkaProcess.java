package io.walfeed.connect;

import io.walfeed.sandbox.Checkout;
import java.io.File;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** The JVM of a broker or a worker. Its settings and its log are NAME.properties and NAME.log. */
final class KafkaProcess {
  private final Process process;
  private final Path log;

  KafkaProcess(Path dir, String name, List<String> flags, String main, Map<String, String> settings)
      throws IOException {
    Path file = dir.resolve(name + ".properties");
    Properties properties = new Properties();
    properties.putAll(settings);
    try (Writer out = Files.newBufferedWriter(file)) {
      properties.store(out, null);
    }
    log = dir.resolve(name + ".log");
    List<String> command = new ArrayList<>(List.of(Checkout.java().toString()));
    command.addAll(flags);
    command.add("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");
    command.add("-Dorg.slf4j.simpleLogger.showDateTime=true");
    command.addAll(List.of("-cp", classPath(), main, file.toString()));
    process =
        new ProcessBuilder(command)
            .directory(dir.toFile())
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()))
            .start();
  }

  /** Kafka's jars, and this module's classes for the benchmark's baseline. */
  private static String classPath() throws IOException {
    Path target = Checkout.root().resolve("integration-test/kafka/target");
    return Files.readString(target.resolve("kafka-classpath.txt")).strip()
        + File.pathSeparator
        + target.resolve("classes");
  }

  long pid() {
    return process.pid();
  }

  void requireAlive() throws IOException {
    if (!process.isAlive()) {
      throw new IOException(
          log.getFileName() + " ends with its process:\n" + Files.readString(log));
    }
  }

  void kill() {
    process.destroyForcibly().onExit().join();
  }
}
