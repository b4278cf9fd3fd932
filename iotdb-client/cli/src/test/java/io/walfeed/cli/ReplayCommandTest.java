package io.walfeed.cli;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.replay.Replay;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.Test;

public class ReplayCommandTest {
  private static final Clock CLOCK =
      Clock.fixed(Instant.parse("2026-03-01T08:00:00Z"), ZoneOffset.UTC);
  private static final String AT = "2026-03-01T08:00:00.000Z ";
  private static final Replay.Workload NOTHING = new Replay.Workload(0, 0, 0);
  private static final Replay.Erasures NONE = new Replay.Erasures(0, 0, 0);

  private final StringWriter shown = new StringWriter();

  private static Replay.Progress progress(
      Replay.State state, long rows, long rejected, long lagSeconds) {
    return new Replay.Progress(
        state, rows, 0, rejected, 0, 0, Duration.ofSeconds(lagSeconds), Set.of());
  }

  private static ReplayReport report(Replay.State state, long rows, Replay.Workload work) {
    return new ReplayReport(progress(state, rows, 0, 0), NONE, null, work, false);
  }

  private StatusLine status(int columns) {
    return new StatusLine(new PrintWriter(shown), columns, CLOCK);
  }

  private static long second(int n) {
    return TimeUnit.SECONDS.toNanos(n + 1);
  }

  @Test
  public void stuckWorkAndErasuresShowInTheLineAndInTheMetrics() {
    ReplayReport stuck =
        new ReplayReport(
            progress(Replay.State.FOLLOWING, 5, 0, 9),
            new Replay.Erasures(1, 2, 3000),
            new Replay.Stall("PostgreSQL", Duration.ofSeconds(7)),
            NOTHING,
            false);
    new ReplayDisplay(status(0), "r").tick(stuck, second(0));
    String line = shown.toString().strip();
    assertTrue(
        line, line.startsWith(AT + "waiting: 5 rows applied, 1 deleted, 2 erased, 3,000 left"));
    assertTrue(line, line.matches(".*, lag 9.*, waited 7.* for PostgreSQL"));
    List<String> metrics = ReplayMetrics.format("a\"b", stuck).lines().toList();
    for (String metric :
        List.of(
            "deleted_rows_total 1",
            "erased_rows_total 2",
            "left_rows_total 3000",
            "lag_seconds 9.0",
            "waiting_seconds 7.0",
            "ready 0")) {
      assertTrue(
          metric,
          metrics.contains("walfeed_replay_" + metric.replace(" ", "{replay=\"a\\\"b\"} ")));
    }
  }

  @Test
  public void theManualNamesEveryMetric() throws IOException {
    String page = Files.readString(Path.of("../../docs/replay-service.md"));
    ReplayMetrics.format("r", report(Replay.State.FOLLOWING, 0, NOTHING))
        .lines()
        .filter(line -> !line.startsWith("#"))
        .forEach(
            line -> assertTrue(line, page.contains(line.replaceAll("walfeed_replay_|\\{.*", "`"))));
  }

  @Test
  public void metricsStayOnLoopbackUnlessAHostIsGiven() {
    assertTrue(ReplayMetrics.parseAddress("9100").getAddress().isLoopbackAddress());
    assertEquals(new InetSocketAddress("::1", 9100), ReplayMetrics.parseAddress("[::1]:9100"));
    for (String bad : List.of("0", "65536", "host", "host:")) {
      assertThrows(bad, IllegalArgumentException.class, () -> ReplayMetrics.parseAddress(bad));
    }
  }

  private static int get(ReplayMetrics served, String path) throws IOException {
    URI uri = URI.create("http://127.0.0.1:" + served.port() + path);
    return ((HttpURLConnection) uri.toURL().openConnection()).getResponseCode();
  }

  @Test
  public void aReplayIsHealthyThroughAnOutageAndReadyOnlyWhileItWorks() throws IOException {
    AtomicReference<ReplayReport> now = new AtomicReference<>();
    List<String> answers = new ArrayList<>();
    try (ReplayMetrics served =
        new ReplayMetrics(new InetSocketAddress("127.0.0.1", 0), "r", now::get)) {
      for (Replay.State state : Replay.State.values()) {
        now.set(report(state, 0, NOTHING));
        answers.add(state + " " + get(served, "/health") + " " + get(served, "/ready"));
      }
      assertEquals(404, get(served, "/readyz"));
    }
    assertEquals(
        List.of(
            "STARTING 200 503",
            "COPYING 200 200",
            "FOLLOWING 200 200",
            "RETRYING 200 503",
            "ENDED 503 503"),
        answers);
  }

  @Test
  public void aLogIsSilentWhileNothingChanges() {
    ReplayDisplay display = new ReplayDisplay(status(0), "r");
    for (int n = 0; n < 100; n++) {
      long rows = 1500 * Math.min(n, 15);
      Replay.Progress progress = progress(Replay.State.FOLLOWING, rows, 0, n % 3);
      display.tick(new ReplayReport(progress, NONE, null, NOTHING, false), second(n));
    }
    assertEquals(
        List.of(
            AT + "following: 0 rows applied, 0 rows/s",
            AT + "following: 15,000 rows applied, 1,500 rows/s",
            AT + "following: 22,500 rows applied, 0 rows/s"),
        shown.toString().lines().map(line -> line.substring(0, line.indexOf(", lag"))).toList());
  }

  @Test
  public void aTerminalGetsABarWithATotalAndAnEstimateBelowTheMessages() {
    try (StatusLine status = status(64)) {
      ReplayDisplay display = new ReplayDisplay(status, "r");
      display.tick(report(Replay.State.COPYING, 0, new Replay.Workload(0, 200, 0)), second(0));
      display.tick(report(Replay.State.COPYING, 0, new Replay.Workload(50, 200, 0)), second(10));
      status.log("news");
      display.tick(report(Replay.State.FOLLOWING, 0, new Replay.Workload(0, 0, 4096)), second(20));
      display.tick(report(Replay.State.FOLLOWING, 0, new Replay.Workload(0, 0, 1024)), second(26));
    }
    String quarter = "copying: [####------------] 25% of 200 devices, 30.0 s left; 0 ";
    assertEquals(
        List.of(
            "",
            "copying: [----------------] 0% of 200 devices; 0 rows applied, ",
            quarter,
            "news" + System.lineSeparator() + quarter,
            "following: [----------------] 0% of 4.0 KiB of WAL; 0 rows appl",
            "following: [############----] 75% of 4.0 KiB of WAL, 2.0 s left",
            ""),
        List.of(shown.toString().split("\r\u001b\\[K", -1)));
  }

  @Test
  public void aNarrowTerminalShowsWhatIsWaitedFor() {
    Replay.Stall stall = new Replay.Stall("PostgreSQL", Duration.ofSeconds(7));
    ReplayReport stuck =
        new ReplayReport(progress(Replay.State.FOLLOWING, 5, 0, 9), NONE, stall, NOTHING, false);
    new ReplayDisplay(status(40), "r").tick(stuck, second(0));
    assertTrue(shown.toString(), shown.toString().endsWith("waiting: 7.0 s for PostgreSQL"));
  }

  @Test
  public void rejectsAreAnnouncedOnceAndAgainAtTheEnd() {
    ReplayDisplay display = new ReplayDisplay(status(0), "r");
    ReplayReport report =
        new ReplayReport(progress(Replay.State.FOLLOWING, 9, 2, 0), NONE, null, NOTHING, false);
    display.tick(report, second(0));
    display.tick(report, second(60));
    display.warnOfRejects(report);
    List<String> warnings =
        shown.toString().lines().filter(line -> line.contains("WARNING")).toList();
    assertEquals(2, warnings.size());
    assertTrue(
        warnings.get(1),
        warnings.get(1).matches(".*2 rows were rejected.*rejects list --name r.*"));
  }
}
