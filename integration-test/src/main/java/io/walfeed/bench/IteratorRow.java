package io.walfeed.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.sandbox.Checkout;
import java.io.IOException;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Runs the agent's own iterator benchmarks, which need IoTDB's server on their class path. */
final class IteratorRow {
  private final String output;

  private IteratorRow(String output) {
    this.output = output;
  }

  static void measure(BenchRun run, Report report) throws Exception {
    Process maven =
        new ProcessBuilder(
                "mvn",
                "-B",
                "-q",
                "test",
                "-pl",
                "iotdb-core/datanode",
                "-Dtest=ProgressWALIteratorTest#test*Performance",
                "-Diotdb.test.subscription.performance=true")
            .directory(Checkout.root().toFile())
            .redirectErrorStream(true)
            .start();
    String output = new String(maven.getInputStream().readAllBytes(), UTF_8);
    if (maven.waitFor() != 0) {
      throw new IOException("The iterator benchmarks failed:\n" + output);
    }
    new IteratorRow(output).addTo(report);
  }

  private void addTo(Report report) {
    Samples iterator = samples("iterator");
    report
        .figure("one pass", "ms", iterator)
        .against("read and decompress", samples("readAndDecompress"))
        .ratioAtMost(1.5);
    report.figure("one pass", "ms", iterator).against("WALByteBufReader", samples("hostReader"));
    Samples reuse = rates("reuse");
    report
        .figure("in batches", "passes/s", reuse)
        .against("ours, slowed by reopening for each batch", rates("reopen"))
        .ratioAtLeast(46.94);
    report
        .figure("in batches", "passes/s", reuse)
        .against("ours, slowed by listing files for each batch", rates("refreshEachBatch"))
        .ratioAtLeast(1.65);
    report.note("One pass: %s. In batches: %s.", text("aloneShape"), text("reuseShape"));
  }

  private Samples samples(String key) {
    return Samples.of(millis(key));
  }

  private Samples rates(String key) {
    return Samples.of(Arrays.stream(millis(key)).map(ms -> 1000 / ms).toArray());
  }

  private double[] millis(String key) {
    return Stream.of(find(key + "Samples", "[\\d.,]*\\d").split(","))
        .mapToDouble(Double::valueOf)
        .toArray();
  }

  private String text(String key) {
    return find(key, ".*");
  }

  private String find(String key, String value) {
    Matcher matcher = Pattern.compile("\\b" + key + "=(" + value + ")").matcher(output);
    if (!matcher.find()) {
      throw new IllegalStateException("The benchmarks printed no " + key + "=\n" + output);
    }
    return matcher.group(1);
  }
}
