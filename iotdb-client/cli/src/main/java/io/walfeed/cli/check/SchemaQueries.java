package io.walfeed.cli.check;

import io.walfeed.client.QueryException;
import io.walfeed.client.Source;
import io.walfeed.client.SqlConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.iotdb.rpc.TSStatusCode;

/**
 * Small queries about what exists in IoTDB, in either dialect. A session opens at its first use.
 */
public final class SchemaQueries implements AutoCloseable {
  /** IoTDB refused a query, or could not be asked. */
  public static final class NoAnswerException extends Exception {
    private static final long serialVersionUID = 1;

    private NoAnswerException(Exception cause) {
      super(cause.getMessage(), cause);
    }

    /** Whether the dialect has no such statement, as opposed to any other failure. */
    boolean isUnknownStatement() {
      return SqlSessions.hasStatus(getCause(), TSStatusCode.SQL_PARSE_ERROR);
    }
  }

  /**
   * The names of the columns, without the tree model's time, and each row's values as text, with
   * null as the empty text.
   */
  public record Result(List<String> columns, List<List<String>> rows) {
    public List<String> firstColumn() {
      return rows.stream().map(row -> row.get(0)).toList();
    }
  }

  private final Source source;
  private final SqlSessions sessions;

  public SchemaQueries(Source source, long timeoutMs) {
    this.source = source;
    sessions = new SqlSessions(source, timeoutMs);
  }

  String user() {
    return source.user();
  }

  public Result tree(String sql) throws NoAnswerException {
    return query(false, sql);
  }

  Result table(String sql) throws NoAnswerException {
    return query(true, sql);
  }

  private Result query(boolean tableModel, String sql) throws NoAnswerException {
    try {
      List<SqlConnection.Row> rows = new ArrayList<>();
      List<String> columns =
          sessions.call(tableModel, connection -> connection.scan(sql, rows::add));
      return new Result(columns, rows.stream().map(row -> textOf(row, columns)).toList());
    } catch (QueryException e) {
      throw new NoAnswerException(e);
    }
  }

  private static List<String> textOf(SqlConnection.Row row, List<String> columns) {
    return columns.stream()
        .map(column -> Objects.requireNonNullElse(row.find(column), ""))
        .toList();
  }

  @Override
  public void close() {
    sessions.close();
  }
}
