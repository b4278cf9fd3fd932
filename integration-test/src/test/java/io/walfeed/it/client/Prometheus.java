package io.walfeed.it.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertTrue;

import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/** One scrape of a DataNode's Prometheus endpoint. */
record Prometheus(List<String> samples) {
  private static final Pattern SAMPLE =
      Pattern.compile("\\w+\\{(\\w+=\"([^\"\\\\]|\\\\[\"\\\\n])*\",)*} -?\\d+");

  static Prometheus scrape(int port) throws IOException {
    URI endpoint = URI.create("http://" + Sandbox.HOST + ":" + port + "/metrics");
    try (InputStream body = endpoint.toURL().openStream()) {
      List<String> ours =
          new String(body.readAllBytes(), UTF_8)
              .lines()
              .filter(line -> line.startsWith("walfeed_"))
              .toList();
      ours.forEach(line -> assertTrue("malformed: " + line, SAMPLE.matcher(line).matches()));
      return new Prometheus(ours);
    }
  }

  /** The values of the series of that name whose labels hold every part. */
  List<Long> values(String name, String... labelParts) {
    return samples.stream()
        .filter(line -> line.startsWith(name + "{"))
        .filter(line -> Arrays.stream(labelParts).allMatch(line::contains))
        .map(line -> Long.valueOf(line.substring(line.lastIndexOf(' ') + 1)))
        .toList();
  }

  long sum(String name, String... labelParts) {
    List<Long> values = values(name, labelParts);
    assertTrue("no " + name + " in " + samples, !values.isEmpty());
    return values.stream().mapToLong(Long::longValue).sum();
  }
}
