package io.walfeed.cli;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.replay.Replay;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.Test;

public class ReplayCommandTest {
  private static ReplayReport following(long rows) {
    return new ReplayReport(progress(rows, Duration.ZERO), new Replay.Erasures(0, 0, 0), null);
  }

  private static Replay.Progress progress(long rows, Duration lag) {
    return new Replay.Progress(Replay.State.FOLLOWING, rows, 0, 0, 0, 0, lag, Set.of());
  }

  @Test
  public void stuckWorkAndErasuresShowInTheLineAndInTheMetrics() {
    ReplayReport stuck =
        new ReplayReport(
            progress(5, Duration.ofSeconds(9)),
            new Replay.Erasures(1, 2, 3000),
            new Replay.Stall("PostgreSQL", Duration.ofSeconds(7)));
    StringWriter shown = new StringWriter();
    try (ReplayDisplay display = new ReplayDisplay(new PrintWriter(shown))) {
      display.tick(stuck, 0);
    }
    String line = shown.toString().strip();
    assertTrue(line, line.startsWith("waiting: 5 rows applied, 1 deleted, 2 erased, 3,000 left"));
    assertTrue(line, line.matches(".*, lag 9.*, waited 7.* for PostgreSQL"));
    List<String> metrics = ReplayMetrics.format(stuck).lines().toList();
    for (String metric :
        List.of(
            "deleted_rows_total 1",
            "erased_rows_total 2",
            "left_rows_total 3000",
            "lag_seconds 9.0",
            "waiting_seconds 7.0")) {
      assertTrue(metric, metrics.contains("walfeed_replay_" + metric));
    }
  }

  @Test
  public void metricsStayOnLoopbackUnlessAHostIsGiven() {
    assertTrue(ReplayMetrics.parseAddress("9100").getAddress().isLoopbackAddress());
    assertEquals(new InetSocketAddress("::1", 9100), ReplayMetrics.parseAddress("[::1]:9100"));
    for (String bad : List.of("0", "65536", "host", "host:")) {
      assertThrows(bad, IllegalArgumentException.class, () -> ReplayMetrics.parseAddress(bad));
    }
  }

  @Test
  public void progressIsShownEveryTwoSecondsWhileThereIsNews() {
    StringWriter shown = new StringWriter();
    try (ReplayDisplay display = new ReplayDisplay(new PrintWriter(shown))) {
      for (int second = 0; second < 9; second++) {
        display.tick(following(1500 * Math.min(second, 2)), TimeUnit.SECONDS.toNanos(second));
      }
    }
    assertEquals(
        List.of(
            "following: 0 rows applied, 0 rows/s",
            "following: 3,000 rows applied, 1,500 rows/s",
            "following: 3,000 rows applied, 0 rows/s"),
        shown.toString().lines().map(line -> line.substring(0, line.indexOf(", lag"))).toList());
  }
}
