package io.walfeed.it.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.junit.Assert.assertTrue;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.sandbox.Ports;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;

/** A real Prometheus on loopback, which scrapes some ports several times a second. */
final class PrometheusServer implements AutoCloseable {
  private final Process process;
  private final int port;
  private final Path log;

  PrometheusServer(Path folder, Path rules, int... scraped) throws IOException {
    String targets =
        IntStream.of(scraped).mapToObj(p -> "'127.0.0.1:" + p + "'").collect(joining(", "));
    String settings =
        """
        global: {scrape_interval: 500ms, evaluation_interval: 500ms}
        rule_files: ['%s']
        scrape_configs: [{job_name: walfeed, static_configs: [{targets: [%s]}]}]
        """;
    Path config =
        Files.writeString(folder.resolve("prometheus.yml"), settings.formatted(rules, targets));
    port = Ports.claim(folder);
    log = folder.resolve("prometheus.log");
    process =
        new ProcessBuilder(
                "prometheus",
                "--config.file=" + config,
                "--storage.tsdb.path=" + folder.resolve("data"),
                "--web.listen-address=127.0.0.1:" + port)
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
  }

  /** The series that an expression yields now. It fails if Prometheus refuses the expression. */
  JsonArray query(String expression) throws IOException {
    assertTrue(Files.readString(log), process.isAlive());
    URI uri =
        URI.create(
            "http://127.0.0.1:"
                + port
                + "/api/v1/query?query="
                + URLEncoder.encode(expression, UTF_8));
    try (InputStream body = uri.toURL().openStream()) {
      JsonObject answer =
          JsonParser.parseString(new String(body.readAllBytes(), UTF_8)).getAsJsonObject();
      return answer.getAsJsonObject("data").getAsJsonArray("result");
    }
  }

  @Override
  public void close() throws InterruptedException {
    process.destroyForcibly().waitFor();
  }
}
