package io.walfeed.it.release;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.it.support.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A command as a user would run it, with its two output streams in one file. */
final class Program implements AutoCloseable {
  private final Process process;
  private final Path output = Files.createTempFile("walfeed-program-", ".txt");

  Program(Path folder, Map<String, String> environment, List<String> command) throws IOException {
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().putAll(environment);
    process = builder.redirectErrorStream(true).redirectOutput(output.toFile()).start();
    process.getOutputStream().close();
  }

  /** Runs a command that must succeed, and returns its output. */
  static String run(Path folder, String... command) throws Exception {
    return new Program(folder, Map.of(), List.of(command)).finish(0, Await.TIMEOUT);
  }

  String finish(int exitCode, Duration timeout) throws Exception {
    try (this) {
      boolean ended = process.waitFor(timeout.toSeconds(), TimeUnit.SECONDS);
      assertTrue("Still running: " + output(), ended);
      assertEquals(output(), exitCode, process.exitValue());
      return output();
    }
  }

  void awaitOutput(String text) throws Exception {
    Await.until(text, () -> !process.isAlive() || output().contains(text));
    assertTrue(output(), output().contains(text));
  }

  private String output() throws IOException {
    return new String(Files.readAllBytes(output), UTF_8);
  }

  @Override
  public void close() throws Exception {
    process.descendants().forEach(ProcessHandle::destroy);
    process.destroy();
    if (!process.waitFor(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
      process.destroyForcibly();
    }
    Files.deleteIfExists(output);
  }
}
