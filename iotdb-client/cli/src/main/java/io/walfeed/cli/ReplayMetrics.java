package io.walfeed.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.walfeed.common.HostPort;
import io.walfeed.replay.Replay;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.function.Supplier;

/** Serves a replay's progress in Prometheus's text format, and its state to a supervisor. */
final class ReplayMetrics implements AutoCloseable {
  private static final int OK = 200;
  private static final int NOT_FOUND = 404;
  private static final int UNAVAILABLE = 503;
  private static final int THREADS = 4;

  private record Metric(String name, String help, Function<ReplayReport, Number> value) {}

  private static final List<Metric> METRICS =
      List.of(
          new Metric("rows_total", "Rows applied from the feed.", r -> r.progress().rows()),
          new Metric(
              "copied_rows_total",
              "Rows read from IoTDB by query.",
              r -> r.progress().copiedRows()),
          new Metric(
              "rejected_rows_total",
              "Rows put into the rejects table.",
              r -> r.progress().rejectedRows()),
          new Metric(
              "deleted_rows_total",
              "Rows that the feed's deletes changed.",
              r -> r.erasures().deletedRows()),
          new Metric(
              "erased_rows_total", "Rows that backfills erased.", r -> r.erasures().erasedRows()),
          new Metric(
              "left_rows_total",
              "Rows that IoTDB lacks and backfills left.",
              r -> r.erasures().leftRows()),
          new Metric(
              "commits_total", "Transactions that workers committed.", r -> r.progress().commits()),
          new Metric(
              "retries_total",
              "Retries after an outage or a deadlock.",
              r -> r.progress().retries()),
          new Metric(
              "lag_seconds", "How far the target is behind.", r -> seconds(r.progress().lag())),
          new Metric(
              "backlog_bytes",
              "WAL that the replay is behind by.",
              r -> r.workload().backlogBytes()),
          new Metric(
              "waiting_seconds",
              "How long stuck work has waited for a server.",
              r -> seconds(r.stall() == null ? Duration.ZERO : r.stall().duration())),
          new Metric(
              "missing_datanodes",
              "DataNodes that are not read.",
              r -> r.progress().missingNodes().size()),
          new Metric("copying", "1 during a backfill.", r -> is(r, Replay.State.COPYING)),
          new Metric("retrying", "1 while work is retried.", r -> is(r, Replay.State.RETRYING)),
          new Metric(
              "standby", "1 while another process runs the replay.", r -> r.standby() ? 1 : 0),
          new Metric("ready", "1 while this process follows or copies.", r -> r.isReady() ? 1 : 0));

  private final HttpServer server;

  /** With one thread, a client that stalls in its request would fail the health checks. */
  private final ExecutorService threads = Executors.newFixedThreadPool(THREADS);

  ReplayMetrics(InetSocketAddress address, String replay, Supplier<ReplayReport> report) {
    try {
      server = HttpServer.create(address, 0);
    } catch (IOException e) {
      throw new CommandFailure(
          ExitCode.FAILED, "cannot serve metrics on " + address + ": " + e.getMessage(), e);
    }
    server.createContext("/", exchange -> answer(exchange, replay, report.get()));
    server.setExecutor(threads);
    server.start();
  }

  static InetSocketAddress parseAddress(String text) {
    try {
      InetSocketAddress given =
          HostPort.parse(text, InetAddress.getLoopbackAddress().getHostAddress());
      return new InetSocketAddress(given.getHostString(), given.getPort());
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "--metrics takes PORT or HOST:PORT, not '" + text + "'", e);
    }
  }

  int port() {
    return server.getAddress().getPort();
  }

  /** An outage leaves the process healthy, since restarting it would not help. */
  private static void answer(HttpExchange exchange, String replay, ReplayReport report)
      throws IOException {
    boolean ended = report.progress().state() == Replay.State.ENDED;
    switch (exchange.getRequestURI().getPath().replaceFirst("/$", "")) {
      case "/metrics" -> send(exchange, OK, format(replay, report));
      case "/health" -> send(exchange, ended ? UNAVAILABLE : OK, report.state() + "\n");
      case "/ready" -> send(exchange, report.isReady() ? OK : UNAVAILABLE, report.state() + "\n");
      default -> send(exchange, NOT_FOUND, "try /metrics, /health or /ready\n");
    }
  }

  private static void send(HttpExchange exchange, int code, String text) throws IOException {
    try (exchange) {
      byte[] body = exchange.getRequestMethod().equals("HEAD") ? new byte[0] : text.getBytes(UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
      exchange.sendResponseHeaders(code, body.length == 0 ? -1 : body.length);
      exchange.getResponseBody().write(body);
    }
  }

  static String format(String replay, ReplayReport report) {
    String label = replay.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
    StringBuilder text = new StringBuilder();
    for (Metric metric : METRICS) {
      String name = "walfeed_replay_" + metric.name;
      text.append("# HELP " + name + " " + metric.help + "\n");
      text.append("# TYPE " + name + (name.endsWith("_total") ? " counter\n" : " gauge\n"));
      text.append(name + "{replay=\"" + label + "\"} " + metric.value.apply(report) + "\n");
    }
    return text.toString();
  }

  private static double seconds(Duration duration) {
    return duration.toMillis() / 1e3;
  }

  private static int is(ReplayReport report, Replay.State state) {
    return report.progress().state() == state ? 1 : 0;
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }
}
