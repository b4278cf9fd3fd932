package io.walfeed.replay.postgres;

import static java.util.stream.Collectors.joining;

import io.walfeed.replay.support.ReplayThreads;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.PGStatement;
import org.postgresql.copy.CopyIn;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One connection to PostgreSQL with its prepared statements, for one thread at a time. Every
 * statement waits for its answer, and the {@link BackendMonitor} bounds that wait. Among the
 * parameters of a statement, a list stands for its elements.
 */
public final class PgSession implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PgSession.class);
  private static final int CACHED_STATEMENTS = 256;
  private static final int FETCH_ROWS = 2048;

  /** As a threshold for preparing, it makes the driver describe the statement first. */
  private static final int ALWAYS_BINARY = -1;

  /** Reads the current row of a result. */
  public interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** Takes the rows of a result one by one. */
  public interface RowSink {
    void accept(ResultSet row) throws SQLException;
  }

  private interface JdbcCall {
    void run() throws SQLException;
  }

  public final int backendPid;
  final boolean pooled;
  final BackendMonitor monitor;
  public final PgEncoding encoding;
  private final Connection connection;

  private final Map<String, PreparedStatement> statements = new LinkedHashMap<>(16, 0.75f, true);
  private final ConditionCache conditions = new ConditionCache();
  private @Nullable String deferredSql;
  private List<Object> deferredParameters = List.of();

  private long calls;
  private long heartbeatMs = ReplayThreads.monotonicMs();

  /** How many transactions have timed out on a lock since the last commit. */
  int lockTimeouts;

  /** The number of the call that awaits an answer, or 0. The monitor's thread reads it. */
  volatile long pendingCall;

  private volatile @Nullable String abortCause;

  private PgSession(Connection connection, BackendMonitor monitor) throws SQLException {
    this.connection = connection;
    this.monitor = monitor;
    backendPid = SessionSettings.apply(connection);
    PGConnection driver = connection.unwrap(PGConnection.class);
    pooled = backendPid != driver.getBackendPID();
    String name = driver.getParameterStatus("server_encoding");
    String show = "SHOW server_encoding";
    encoding =
        PgEncoding.of(name != null ? name : SessionSettings.queryUnprepared(connection, show));
    connection.setAutoCommit(false);
    connection.setNetworkTimeout(Runnable::run, 0);
  }

  static PgSession open(Connection connection, BackendMonitor monitor) throws SQLException {
    try {
      PgSession session = new PgSession(connection, monitor);
      monitor.watch(session);
      return session;
    } catch (SQLException e) {
      connection.abort(Runnable::run);
      throw e;
    }
  }

  /** Whether a new transaction gets the backend that the first one had. */
  boolean keepsItsBackend() throws SQLException {
    // Without auto-commit, the driver would prepare BEGIN and COMMIT on a shared backend.
    connection.setAutoCommit(true);
    int[] pid = {0};
    call("", () -> pid[0] = SessionSettings.backendPid(connection));
    connection.setAutoCommit(false);
    return pid[0] == backendPid;
  }

  /**
   * Makes a round trip every few seconds; call it between transactions. The monitor then detects a
   * frozen server even while every worker is idle, or seems to be in a long statement.
   */
  public void heartbeat() throws SQLException {
    if (ReplayThreads.monotonicMs() - heartbeatMs > monitor.timeouts.checkInterval().toMillis()) {
      heartbeatMs = ReplayThreads.monotonicMs();
      queryLong("SELECT 1");
      commit();
    }
  }

  private void call(String sql, JdbcCall call, @Nullable Object... parameters) throws SQLException {
    pendingCall = ++calls;
    try {
      call.run();
    } catch (SQLException e) {
      if (abortCause != null) {
        throw new SQLException(abortCause, SqlStates.CONNECTION_LOST, e);
      }
      if (SqlStates.is(e, SqlStates.NO_PRIVILEGE)) {
        // A table may be named by a parameter.
        Stream<String> names =
            flatten(parameters).stream().map(p -> p instanceof String s ? s : "");
        throw MissingGrants.explain(e, connection, sql + " " + names.collect(joining(" ")));
      }
      throw e;
    } finally {
      pendingCall = 0;
      // A cached statement must not keep large parameters alive.
      PreparedStatement statement = statements.get(sql);
      if (statement != null && !connection.isClosed()) {
        statement.clearParameters();
      }
    }
  }

  /** Runs a statement without caching it. */
  public void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      call(sql, () -> statement.execute(sql));
    }
  }

  public int update(String sql, @Nullable Object... parameters) throws SQLException {
    int[] rows = {0};
    call(sql, () -> rows[0] = prepare(sql, parameters).executeUpdate(), parameters);
    return rows[0];
  }

  public <T> List<T> query(String sql, RowReader<T> reader, @Nullable Object... parameters)
      throws SQLException {
    List<T> results = new ArrayList<>();
    scan(sql, row -> results.add(reader.read(row)), parameters);
    return results;
  }

  /** Null if the result has no row. */
  public <T> @Nullable T queryFirst(String sql, RowReader<T> reader, @Nullable Object... parameters)
      throws SQLException {
    return query(sql, reader, parameters).stream().findFirst().orElse(null);
  }

  /** The first column of each row. */
  public List<String> queryStrings(String sql, @Nullable Object... parameters) throws SQLException {
    return query(sql, row -> row.getString(1), parameters);
  }

  /** The first column of the only row. */
  public long queryLong(String sql, @Nullable Object... parameters) throws SQLException {
    return query(sql, row -> row.getLong(1), parameters).get(0);
  }

  public void scan(String sql, RowSink sink, @Nullable Object... parameters) throws SQLException {
    call(sql, () -> readRows(prepare(sql, parameters), sink), parameters);
  }

  /** For a large result. The driver would have a statement's first one sent as text. */
  public void scanInBinary(String sql, RowSink sink, @Nullable Object... parameters)
      throws SQLException {
    PGStatement statement = prepare(sql).unwrap(PGStatement.class);
    if (statement.getPrepareThreshold() == 1) {
      statement.setPrepareThreshold(ALWAYS_BINARY);
    }
    scan(sql, sink, parameters);
  }

  private void readRows(PreparedStatement statement, RowSink sink) throws SQLException {
    try (ResultSet rows = statement.executeQuery()) {
      while (rows.next()) {
        // The time that the sink takes is not spent waiting for the server.
        pendingCall = 0;
        sink.accept(rows);
        pendingCall = ++calls;
      }
    }
  }

  /** Sends the data of a COPY. */
  public interface CopyData {
    void writeTo(CopyIn copy) throws SQLException;
  }

  public void copyIn(String sql, CopyData data) throws SQLException {
    call(
        sql,
        () -> {
          CopyIn copy = connection.unwrap(PGConnection.class).getCopyAPI().copyIn(sql);
          data.writeTo(copy);
          copy.endCopy();
        });
  }

  private PreparedStatement prepare(String sql, @Nullable Object... parameters)
      throws SQLException {
    PreparedStatement statement = statements.get(sql);
    if (statement == null) {
      if (statements.size() == CACHED_STATEMENTS) {
        Iterator<PreparedStatement> eldest = statements.values().iterator();
        eldest.next().close();
        eldest.remove();
      }
      statement = connection.prepareStatement(sql);
      statement.setFetchSize(FETCH_ROWS);
      statements.put(sql, statement);
    }
    int index = 0;
    for (Object parameter : flatten(parameters)) {
      statement.setObject(++index, parameter);
    }
    return statement;
  }

  private static List<@Nullable Object> flatten(@Nullable Object... parameters) {
    List<@Nullable Object> flat = new ArrayList<>();
    for (Object parameter : parameters) {
      flat.addAll(parameter instanceof List<?> list ? list : Collections.singletonList(parameter));
    }
    return flat;
  }

  /** Runs an INSERT into a table that the commit condition covers. See {@link ConditionCache}. */
  public void upsert(String table, String insert, List<Object> parameters) throws SQLException {
    String sql = ConditionCache.withParseTime(insert);
    conditions.upserted(table, sql, queryStrings(sql, parameters).get(0));
  }

  /** The transaction will commit only if the condition is met at its end. */
  public void setCommitCondition(CommitCondition condition) {
    conditions.begin(condition);
  }

  /** Sends a statement in the COMMIT's round trip. No other statement may depend on it. */
  public void updateAtCommit(String sql, Object... parameters) throws SQLException {
    if (deferredSql != null) {
      update(deferredSql, deferredParameters.toArray());
    }
    deferredSql = sql;
    deferredParameters = List.of(parameters);
  }

  public void commit() throws SQLException {
    CommitCondition condition = conditions.toTest();
    String sql =
        (deferredSql == null ? "" : deferredSql + "; ")
            + (condition == null ? "" : condition.assertion() + "; ");
    List<Object> parameters = new ArrayList<>(deferredSql == null ? List.of() : deferredParameters);
    parameters.addAll(condition == null ? List.of() : condition.parameters);
    deferredSql = null;
    call(
        sql,
        () -> {
          if (!sql.isEmpty()) {
            PreparedStatement all = prepare(sql + "COMMIT", parameters.toArray());
            all.setFetchSize(0);
            all.execute();
          }
          // This sends nothing if the transaction has ended.
          connection.commit();
        });
    conditions.onCommit();
    lockTimeouts = 0;
  }

  public void rollBack() throws SQLException {
    conditions.onRollback();
    deferredSql = null;
    call("", connection::rollback);
  }

  /** Rolls back after the failure, or throws the failure if it has closed the connection. */
  public void rollBackAfter(SQLException failure) throws SQLException {
    if (connection.isClosed()) {
      throw failure;
    }
    rollBack();
    lockTimeouts += SqlStates.is(failure, SqlStates.LOCK_TIMEOUT) ? 1 : 0;
  }

  /** Closes the session, so that its pending call fails as in an outage, with this cause. */
  void abort(String cause) {
    abortCause = cause;
    close();
  }

  /** Drops the connection, and fails a running statement. Any thread may call this. */
  @Override
  public void close() {
    disconnect(() -> connection.abort(Runnable::run));
  }

  /** Logs out of an idle session, so that the server logs no lost connection. */
  public void closeGracefully() {
    disconnect(connection::close);
  }

  private void disconnect(JdbcCall close) {
    monitor.forget(this);
    try {
      close.run();
    } catch (SQLException e) {
      LOG.debug("Closing a connection failed", e);
    }
  }
}
