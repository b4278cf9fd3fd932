package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One connection, used by one thread at a time, with its prepared statements. Every statement ends
 * with a sync and waits for the answer, so no more than one is ever in flight. The {@link Watchdog}
 * bounds that wait.
 */
final class Link implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Link.class);
  private static final int CACHED_STATEMENTS = 256;
  private static final int FETCH_ROWS = 2048;

  /** Reads the current row of a result. */
  interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** Takes the rows of a result one by one. */
  interface RowSink {
    void accept(ResultSet row) throws SQLException;
  }

  private interface Call<T> {
    T run() throws SQLException;
  }

  private final Connection connection;
  private final Watchdog watchdog;
  private final int backendPid;
  private final boolean pooled;
  private final Encoding encoding;
  private final Map<String, PreparedStatement> statements = new LinkedHashMap<>(16, 0.75f, true);
  private final CommitCheck check = new CommitCheck();
  private @Nullable String deferredSql;
  private List<Object> deferredParameters = List.of();
  private int lockTimeouts;
  private long calls;
  private long heartbeatNanos = System.nanoTime();

  // Shared with the watchdog.
  private volatile long pendingCall;
  private volatile @Nullable String givenUp;

  private Link(Connection connection, Watchdog watchdog) throws SQLException {
    this.connection = connection;
    this.watchdog = watchdog;
    backendPid = SessionSettings.apply(connection);
    PGConnection session = connection.unwrap(PGConnection.class);
    pooled = backendPid != session.getBackendPID();
    String name = session.getParameterStatus("server_encoding");
    encoding = Encoding.of(name != null ? name : text("SHOW server_encoding"));
    connection.setAutoCommit(false);
    connection.setNetworkTimeout(Runnable::run, 0);
  }

  static Link open(Connection connection, Watchdog watchdog) throws SQLException {
    try {
      Link link = new Link(connection, watchdog);
      watchdog.watch(link);
      return link;
    } catch (SQLException e) {
      connection.abort(Runnable::run);
      throw e;
    }
  }

  private String text(String sql) throws SQLException {
    try (Statement statement = SessionSettings.unprepared(connection);
        ResultSet row = statement.executeQuery(sql)) {
      row.next();
      return requireNonNull(row.getString(1));
    }
  }

  int backendPid() {
    return backendPid;
  }

  /** The backends of all open sessions to this target. */
  int[] ownBackends() {
    return watchdog.backends();
  }

  boolean isPooled() {
    return pooled;
  }

  /** Whether a new transaction gets the backend that the first one had. */
  boolean keepsItsBackend() throws SQLException {
    // The driver would prepare BEGIN and COMMIT.
    connection.setAutoCommit(true);
    String pid = call("", () -> text("SELECT pg_backend_pid()"));
    connection.setAutoCommit(false);
    return Integer.parseInt(pid) == backendPid;
  }

  /**
   * Now and then makes a round trip, between transactions. The watchdog then finds a frozen server
   * even while every worker is idle, or seems to be in a long statement.
   */
  void heartbeat() throws SQLException {
    if (System.nanoTime() - heartbeatNanos > watchdog.patience.notice().toNanos()) {
      heartbeatNanos = System.nanoTime();
      number("SELECT 1");
      commit();
    }
  }

  Encoding encoding() {
    return encoding;
  }

  /** Numbers the call that is waiting for an answer; 0 if none is. Any thread may ask. */
  long pendingCall() {
    return pendingCall;
  }

  private <T> T call(String sql, Call<T> call, @Nullable Object... parameters) throws SQLException {
    pendingCall = ++calls;
    try {
      return call.run();
    } catch (SQLException e) {
      if (givenUp != null) {
        throw new SQLException(givenUp, Faults.CONNECTION_LOST, e);
      }
      if (Faults.is(e, Faults.NO_PRIVILEGE)) {
        // A table may be named by a parameter.
        String names =
            Stream.of(parameters)
                .map(parameter -> parameter instanceof String name ? name : "")
                .collect(Collectors.joining(" "));
        throw Grants.explain(e, connection, sql + " " + names);
      }
      throw e;
    } finally {
      pendingCall = 0;
    }
  }

  /** For statements that run once. */
  void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      call(sql, () -> statement.execute(sql));
    }
  }

  int update(String sql, @Nullable Object... parameters) throws SQLException {
    return call(sql, () -> prepare(sql, parameters).executeUpdate(), parameters);
  }

  <T> List<T> query(String sql, RowReader<T> reader, @Nullable Object... parameters)
      throws SQLException {
    List<T> results = new ArrayList<>();
    scan(sql, row -> results.add(reader.read(row)), parameters);
    return results;
  }

  /** The first column of the only row. */
  long number(String sql, @Nullable Object... parameters) throws SQLException {
    return query(sql, row -> row.getLong(1), parameters).get(0);
  }

  void scan(String sql, RowSink sink, @Nullable Object... parameters) throws SQLException {
    call(
        sql,
        () -> {
          try (ResultSet rows = prepare(sql, parameters).executeQuery()) {
            while (rows.next()) {
              pendingCall = 0;
              sink.accept(rows);
              pendingCall = ++calls;
            }
          }
          return true;
        },
        parameters);
  }

  void copyIn(String sql, ByteBuffer data) throws SQLException {
    call(
        sql,
        () -> {
          CopyIn copy = connection.unwrap(PGConnection.class).getCopyAPI().copyIn(sql);
          copy.writeToCopy(data.array(), 0, data.position());
          return copy.endCopy();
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
    for (int i = 0; i < parameters.length; i++) {
      statement.setObject(i + 1, parameters[i]);
    }
    return statement;
  }

  /** As {@link #update}, without the cached statement holding on to large parameters. */
  int updateInBulk(String sql, List<Object> parameters) throws SQLException {
    return inBulk(sql, () -> update(sql, parameters.toArray()));
  }

  /** Likewise for {@link #number}. */
  long numberInBulk(String sql, List<Object> parameters) throws SQLException {
    return inBulk(sql, () -> number(sql, parameters.toArray()));
  }

  /** As {@link #updateInBulk}, for an INSERT into a guarded table. */
  void upsert(String table, String insert, List<Object> parameters) throws SQLException {
    String sql = CommitCheck.withParseTime(insert);
    List<String> parseTime =
        inBulk(sql, () -> query(sql, row -> row.getString(1), parameters.toArray()));
    check.upserted(table, sql, parseTime.get(0));
  }

  private <T> T inBulk(String sql, Call<T> call) throws SQLException {
    try {
      return call.run();
    } finally {
      PreparedStatement statement = statements.get(sql);
      if (statement != null && !connection.isClosed()) {
        statement.clearParameters();
      }
    }
  }

  /** The transaction commits only if this holds at its end. */
  void guard(Guard condition) {
    check.begin(condition);
  }

  /** That of the transaction that failed last. */
  @Nullable Guard rolledBackGuard() {
    return check.rolledBackGuard();
  }

  /** Sends a statement in the same round trip as the COMMIT. Nothing before that may need it. */
  void updateAtCommit(String sql, Object... parameters) throws SQLException {
    if (deferredSql != null) {
      update(deferredSql, deferredParameters.toArray());
    }
    deferredSql = sql;
    deferredParameters = List.of(parameters);
  }

  void commit() throws SQLException {
    Guard condition = check.due();
    String sql =
        (deferredSql == null ? "" : deferredSql + "; ")
            + (condition == null ? "" : condition.assertion + "; ");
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
          return true;
        });
    check.committed();
    lockTimeouts = 0;
  }

  void rollBack() throws SQLException {
    check.rolledBack();
    deferredSql = null;
    call(
        "",
        () -> {
          connection.rollback();
          return true;
        });
  }

  /** Rolls back after the failure, or throws it if the connection has gone with it. */
  void rollBackAfter(SQLException failure) throws SQLException {
    if (connection.isClosed()) {
      throw failure;
    }
    rollBack();
    if (Faults.is(failure, Faults.LOCK_TIMEOUT)) {
      lockTimeouts++;
    }
  }

  /** How many transactions have timed out on a lock since the last commit. */
  int lockTimeouts() {
    return lockTimeouts;
  }

  /** As {@link #close}. The call that is under way fails as in an outage, with this cause. */
  void giveUp(String cause) {
    givenUp = cause;
    close();
  }

  /** Any thread may call it. A statement that is under way fails. */
  @Override
  public void close() {
    watchdog.forget(this);
    try {
      connection.abort(Runnable::run);
    } catch (SQLException e) {
      LOG.debug("Closing a connection failed", e);
    }
  }

  /** Says goodbye, which keeps the server's log quiet. The connection must be idle. */
  void closeIdle() {
    watchdog.forget(this);
    try {
      connection.close();
    } catch (SQLException e) {
      LOG.debug("Closing a connection failed", e);
    }
  }
}
