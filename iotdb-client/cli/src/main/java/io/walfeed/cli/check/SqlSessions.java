package io.walfeed.cli.check;

import io.walfeed.client.QueryException;
import io.walfeed.client.Source;
import io.walfeed.client.SqlConnection;
import io.walfeed.client.SqlConnector;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.jspecify.annotations.Nullable;

/** A connection for each dialect, which opens at its first use and repeats no request. */
final class SqlSessions implements AutoCloseable {
  private final Source source;
  private final Map<Boolean, SqlConnection> connections = new HashMap<>();

  SqlSessions(Source source, long timeoutMs) {
    this.source = source.withTimeout(Duration.ofMillis(timeoutMs));
  }

  static boolean hasStatus(@Nullable Throwable failure, TSStatusCode status) {
    return failure instanceof QueryException
        && failure.getCause() instanceof StatementExecutionException refusal
        && refusal.getStatusCode() == status.getStatusCode();
  }

  /** Throws {@link QueryException} if connecting or the work fails. */
  <T> T call(boolean tableModel, Function<SqlConnection, T> work) {
    SqlConnection connection =
        connections.computeIfAbsent(
            tableModel,
            absent -> new SqlConnector(source).open(source.knownAddresses(), tableModel));
    try {
      return work.apply(connection);
    } catch (QueryException e) {
      connections.remove(tableModel);
      connection.close();
      throw e;
    }
  }

  void run(boolean tableModel, Consumer<SqlConnection> work) {
    call(
        tableModel,
        connection -> {
          work.accept(connection);
          return connection;
        });
  }

  /** The next use opens new ones. */
  @Override
  public void close() {
    connections.values().forEach(SqlConnection::close);
    connections.clear();
  }
}
