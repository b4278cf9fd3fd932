package io.walfeed.cli.check;

import io.walfeed.client.Source;
import java.util.ArrayList;
import java.util.List;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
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

  /** The names of the columns, and each row's values as text, with null as the empty text. */
  public record Result(List<String> columns, List<List<String>> rows) {
    public List<String> firstColumn() {
      return rows.stream().map(row -> row.get(0)).toList();
    }
  }

  private final Source source;
  private final long timeoutMs;
  private final SqlSessions sessions;

  public SchemaQueries(Source source, long timeoutMs) {
    this.source = source;
    this.timeoutMs = timeoutMs;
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
    try (SessionDataSet result = sessions.of(tableModel).executeQueryStatement(sql, timeoutMs)) {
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

  @Override
  public void close() {
    sessions.close();
  }
}
