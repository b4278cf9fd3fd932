package io.walfeed.it.replay;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.it.support.Await;
import io.walfeed.postgres.PostgresCluster;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Supplier;
import org.junit.rules.ExternalResource;

/** An empty PostgreSQL database for one test. */
public final class Database extends ExternalResource {
  private final Supplier<PostgresCluster> cluster;
  private final String options;
  private String name;
  private Connection connection;

  public Database() {
    this(SharedPostgres::get);
  }

  public Database(Supplier<PostgresCluster> cluster) {
    this(cluster, "");
  }

  /** With options of CREATE DATABASE. */
  public Database(Supplier<PostgresCluster> cluster, String options) {
    this.cluster = cluster;
    this.options = options;
  }

  @Override
  protected void before() throws SQLException {
    name = cluster.get().createDatabase(options);
  }

  public String name() {
    return name;
  }

  public String url() {
    return cluster.get().url(name);
  }

  public Connection connect() throws SQLException {
    Connection opened = cluster.get().connect(name);
    try (Statement statement = opened.createStatement()) {
      statement.execute("SET timezone = UTC");
    }
    return opened;
  }

  private Statement statement() throws SQLException {
    if (connection == null || !connection.isValid(60)) {
      connection = connect();
    }
    return connection.createStatement();
  }

  /** Executes as the replay's role, which then owns what this creates. */
  public void prepare(String sql) throws SQLException {
    execute("SET ROLE " + PostgresCluster.REPLAY_USER + "; " + sql + "; RESET ROLE");
  }

  /** Executes as the superuser. */
  public void execute(String sql) throws SQLException {
    try (Statement statement = statement()) {
      statement.execute(sql);
    }
  }

  /** Each row as its columns' text, joined by bars. */
  public List<String> rows(String sql) throws SQLException {
    try (Statement statement = statement();
        ResultSet result = statement.executeQuery(sql)) {
      List<String> rows = new ArrayList<>();
      while (result.next()) {
        StringJoiner row = new StringJoiner("|");
        for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
          row.add(result.getString(i));
        }
        rows.add(row.toString());
      }
      return rows;
    }
  }

  public void assertRows(String sql, String... expected) throws SQLException {
    assertEquals(sql, List.of(expected), rows(sql));
  }

  public long number(String sql) throws SQLException {
    return Long.parseLong(rows(sql).get(0));
  }

  /** The rows of a table, which may be followed by more clauses; 0 while it does not exist. */
  public long count(String from) throws SQLException {
    String table = from.split(" ")[0];
    boolean exists = number("SELECT count(to_regclass('" + table + "'))") > 0;
    return exists ? number("SELECT count(*) FROM " + from) : 0;
  }

  /**
   * Logs in table {@code audit.rows} every row that a committed statement offers to any table made
   * from now on in schema public, also one that an upsert then leaves as it was.
   */
  public void audit() throws SQLException {
    execute(
        """
        CREATE SCHEMA audit;
        CREATE TABLE audit.rows (tab text, device text, time timestamptz, copied boolean);
        CREATE TABLE audit.gates (ms bigint);
        CREATE FUNCTION audit.log() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql AS $$ BEGIN
          PERFORM pg_advisory_xact_lock_shared(ms) FROM audit.gates
          WHERE ms = extract(epoch FROM NEW.time) * 1000;
          INSERT INTO audit.rows VALUES (TG_TABLE_NAME, NEW.device, NEW.time, NEW._region IS NULL);
          RETURN NEW;
        END $$;
        CREATE FUNCTION audit.attach() RETURNS event_trigger SECURITY DEFINER LANGUAGE plpgsql AS $$
        DECLARE created text; BEGIN
          FOR created IN SELECT object_identity FROM pg_event_trigger_ddl_commands()
                         WHERE schema_name = 'public' AND object_identity !~ '_(latest|series|devices)$'
                           AND object_type = 'table' LOOP
            EXECUTE format(
              'CREATE TRIGGER audit BEFORE INSERT ON %s FOR EACH ROW EXECUTE FUNCTION audit.log()',
              created);
          END LOOP;
        END $$;
        CREATE EVENT TRIGGER audit ON ddl_command_end WHEN TAG IN ('CREATE TABLE')
          EXECUTE FUNCTION audit.attach();
        """);
  }

  /**
   * Holds up, until it is closed, each transaction that writes a row of this time. Needs the audit.
   */
  public Gate gateAt(long timeMs) throws SQLException {
    Gate gate = new Gate(connect());
    try (Statement statement = gate.holder.createStatement()) {
      statement.execute("SELECT pg_advisory_lock(" + timeMs + ")");
      statement.execute("INSERT INTO audit.gates VALUES (" + timeMs + ")");
    }
    return gate;
  }

  /** See {@link #gateAt}. */
  public final class Gate implements AutoCloseable {
    private final Connection holder;

    private Gate(Connection holder) {
      this.holder = holder;
    }

    public void awaitTransactions(int count) throws Exception {
      String waiting =
          "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname ="
              + " current_database() AND locktype = 'advisory' AND objsubid = 1 AND NOT granted";
      Await.until(count + " transactions are at the gate", () -> number(waiting) >= count);
    }

    @Override
    public void close() throws SQLException {
      holder.close();
    }
  }

  /** For tests whose writes all have keys of their own. The copy and the feed count separately. */
  public void assertNothingAppliedTwice() throws SQLException {
    assertTrue("the audit saw nothing", count("audit.rows") > 0);
    assertRows(
        "SELECT tab, device, time, copied, count(*) FROM audit.rows"
            + " GROUP BY 1, 2, 3, 4 HAVING count(*) > 1 LIMIT 5");
  }

  @Override
  protected void after() {
    try {
      if (connection != null) {
        connection.close();
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
