package io.walfeed.replay;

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
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One connection, used by one thread at a time, with its prepared statements. Every statement ends
 * with a sync and waits for the answer, so no more than one is ever in flight.
 */
final class Link implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Link.class);
  private static final int CACHED_STATEMENTS = 256;
  private static final int FETCH_ROWS = 2048;

  /** The first whose unique keys can include nulls. */
  private static final int OLDEST_SERVER = 15;

  /** Reads the current row of a result. */
  interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** Takes the rows of a result one by one. */
  interface RowSink {
    void accept(ResultSet row) throws SQLException;
  }

  private final Connection connection;
  private final Map<String, PreparedStatement> statements = new LinkedHashMap<>(16, 0.75f, true);

  private Link(Connection connection) {
    this.connection = connection;
  }

  static Link open(Connection connection) throws SQLException {
    Link link = new Link(connection);
    try {
      int version = connection.getMetaData().getDatabaseMajorVersion();
      if (version < OLDEST_SERVER) {
        throw new SQLException(
            "it is version " + version + ", and the replay needs " + OLDEST_SERVER + " or later",
            Faults.NOT_SUPPORTED);
      }
      // Keep-alives make the server drop the locks of a replay whose machine has vanished.
      link.execute(
          """
          SET idle_in_transaction_session_timeout = '2min';
          SET default_transaction_isolation = 'read committed';
          SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10;
          SET tcp_keepalives_count = 3; SET jit = off;
          SELECT set_config('synchronous_commit', 'on', false)
          WHERE current_setting('synchronous_commit') IN ('off', 'local')
          """);
      connection.setAutoCommit(false);
      return link;
    } catch (SQLException e) {
      link.close();
      throw e;
    }
  }

  int backendPid() throws SQLException {
    return connection.unwrap(PGConnection.class).getBackendPID();
  }

  /** For statements that run once. */
  void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(sql);
    }
  }

  int update(String sql, @Nullable Object... parameters) throws SQLException {
    return prepare(sql, parameters).executeUpdate();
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
    try (ResultSet rows = prepare(sql, parameters).executeQuery()) {
      while (rows.next()) {
        sink.accept(rows);
      }
    }
  }

  void copyIn(String sql, ByteBuffer data) throws SQLException {
    CopyIn copy = connection.unwrap(PGConnection.class).getCopyAPI().copyIn(sql);
    copy.writeToCopy(data.array(), 0, data.position());
    copy.endCopy();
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
    PreparedStatement statement = prepare(sql, parameters.toArray());
    try {
      return statement.executeUpdate();
    } finally {
      if (!connection.isClosed()) {
        statement.clearParameters();
      }
    }
  }

  void commit() throws SQLException {
    connection.commit();
  }

  /** Rolls back after the failure, or throws it if the connection has gone with it. */
  void rollBackAfter(SQLException failure) throws SQLException {
    if (connection.isClosed()) {
      throw failure;
    }
    connection.rollback();
  }

  /** Any thread may call it. A statement that is under way fails. */
  @Override
  public void close() {
    try {
      connection.abort(Runnable::run);
    } catch (SQLException e) {
      LOG.debug("Closing a connection failed", e);
    }
  }

  /** Says goodbye, which keeps the server's log quiet. The connection must be idle. */
  void closeIdle() {
    try {
      connection.close();
    } catch (SQLException e) {
      LOG.debug("Closing a connection failed", e);
    }
  }
}
