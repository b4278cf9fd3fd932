package io.walfeed.cli;

import io.walfeed.client.Source;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;

/**
 * Small queries about what exists in IoTDB, in either dialect. A session opens at its first use.
 */
final class SchemaQueries implements AutoCloseable {
  /** IoTDB refused a query, or could not be asked. */
  static final class NoAnswerException extends Exception {
    private static final long serialVersionUID = 1;

    private NoAnswerException(Exception cause) {
      super(cause);
    }
  }

  /** The names of the columns, and each row's values as text, with null as the empty text. */
  record Result(List<String> columns, List<List<String>> rows) {
    List<String> firstColumn() {
      return rows.stream().map(row -> row.get(0)).toList();
    }
  }

  private final Source source;
  private final long timeoutMs;
  private final Map<String, Session> sessions = new HashMap<>();

  SchemaQueries(Source source, long timeoutMs) {
    this.source = source;
    this.timeoutMs = timeoutMs;
  }

  String user() {
    return source.user();
  }

  Result tree(String sql) throws NoAnswerException {
    return query("tree", sql);
  }

  Result table(String sql) throws NoAnswerException {
    return query("table", sql);
  }

  private Result query(String dialect, String sql) throws NoAnswerException {
    try (SessionDataSet result = session(dialect).executeQueryStatement(sql, timeoutMs)) {
      List<String> columns = List.copyOf(result.getColumnNames());
      List<List<String>> rows = new ArrayList<>();
      for (SessionDataSet.DataIterator cursor = result.iterator(); cursor.next(); ) {
        List<String> row = new ArrayList<>();
        for (String column : columns) {
          row.add(cursor.isNull(column) ? "" : cursor.getString(column));
        }
        rows.add(row);
      }
      return new Result(columns, rows);
    } catch (IoTDBConnectionException | StatementExecutionException e) {
      throw new NoAnswerException(e);
    }
  }

  private Session session(String dialect) throws IoTDBConnectionException {
    Session session = sessions.get(dialect);
    if (session == null) {
      List<String> urls = new ArrayList<>();
      for (InetSocketAddress address : source.knownAddresses()) {
        urls.add(address.getHostString() + ":" + address.getPort());
      }
      Session.Builder builder =
          new Session.Builder()
              .nodeUrls(urls)
              .username(source.user())
              .password(source.password())
              .enableRedirection(false)
              .enableAutoFetch(false)
              .maxRetryCount(0);
      builder.sqlDialect = dialect;
      session = builder.build();
      session.open(false, (int) timeoutMs);
      sessions.put(dialect, session);
    }
    return session;
  }

  @Override
  public void close() {
    for (Session session : sessions.values()) {
      try {
        session.close();
      } catch (IoTDBConnectionException e) {
        // The DataNode ends the session by itself once the connection is gone.
      }
    }
  }
}
