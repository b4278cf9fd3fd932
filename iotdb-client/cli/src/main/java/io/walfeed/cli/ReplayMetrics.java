package io.walfeed.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.walfeed.common.HostPort;
import io.walfeed.replay.Replay;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.function.Supplier;

/** Serves a replay's progress in Prometheus's text format. */
final class ReplayMetrics implements AutoCloseable {

  private static final String PREFIX = "walfeed_replay_";

  private final HttpServer server;

  ReplayMetrics(InetSocketAddress address, Supplier<ReplayReport> report) {
    try {
      server = HttpServer.create(address, 0);
    } catch (IOException e) {
      throw new CommandFailure(
          ExitCode.FAILED, "cannot serve metrics on " + address + ": " + e.getMessage(), e);
    }
    server.createContext("/metrics", exchange -> answer(exchange, format(report.get())));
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

  private static void answer(HttpExchange exchange, String text) throws IOException {
    try (exchange) {
      byte[] body = text.getBytes(UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4");
      exchange.sendResponseHeaders(200, body.length);
      exchange.getResponseBody().write(body);
    }
  }

  static String format(ReplayReport report) {
    Replay.Progress now = report.progress();
    Replay.Erasures erasures = report.erasures();
    Replay.Stall stall = report.stall();
    return metric("rows_total", "Rows applied from the feed.", now.rows())
        + metric("copied_rows_total", "Rows read from IoTDB by query.", now.copiedRows())
        + metric("rejected_rows_total", "Rows put into the rejects table.", now.rejectedRows())
        + metric(
            "deleted_rows_total", "Rows that the feed's deletes changed.", erasures.deletedRows())
        + metric("erased_rows_total", "Rows that backfills erased.", erasures.erasedRows())
        + metric(
            "left_rows_total", "Rows that IoTDB lacks and backfills left.", erasures.leftRows())
        + metric("commits_total", "Transactions that workers committed.", now.commits())
        + metric("retries_total", "Retries after an outage or a deadlock.", now.retries())
        + metric("lag_seconds", "How far the target is behind.", now.lag().toMillis() / 1e3)
        + metric(
            "waiting_seconds",
            "How long stuck work has waited for a server.",
            stall == null ? 0 : stall.duration().toMillis() / 1e3)
        + metric("missing_datanodes", "DataNodes that are not read.", now.missingNodes().size())
        + metric("copying", "1 during a backfill.", now.state() == Replay.State.COPYING ? 1 : 0)
        + metric(
            "retrying", "1 while work is retried.", now.state() == Replay.State.RETRYING ? 1 : 0);
  }

  private static String metric(String name, String help, Number value) {
    return String.format(
        "# HELP %1$s %2$s\n# TYPE %1$s %3$s\n%1$s %4$s\n",
        PREFIX + name, help, name.endsWith("_total") ? "counter" : "gauge", value);
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
