package io.walfeed.replay.postgres;

import static java.util.Objects.requireNonNull;

import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.function.Consumer;
import org.postgresql.Driver;

/** Opens sessions to the target, and has them watched by one {@link BackendMonitor}. */
public final class PgConnector {
  final BackendMonitor monitor;
  private final ConnectionSettings settings;
  private volatile boolean poolerChecked;

  /** The log is told why a session waits. */
  public PgConnector(ConnectionSettings settings, PgTimeouts timeouts, Consumer<String> log) {
    this.settings = settings;
    monitor = new BackendMonitor(() -> connectToAny(timeouts.probe()), timeouts, log);
  }

  public PgSession connect() throws SQLException {
    PgSession session = PgSession.open(connectToAny(settings.loginTimeout()), monitor);
    if (session.pooled && !poolerChecked) {
      try {
        ConnectionLimits.requireSessionMode(this, session);
      } catch (SQLException e) {
        session.close();
        throw e;
      }
      poolerChecked = true;
    }
    return session;
  }

  /** For an optional session: gives up soon if any step of the login has no answer. */
  PgSession connectQuickly() throws SQLException {
    return PgSession.open(connectToAny(monitor.timeouts.probe()), monitor);
  }

  /** Tries the servers in turn, until one is of the kind that target_session_attrs asks for. */
  private Connection connectToAny(Duration timeout) throws SQLException {
    List<InetSocketAddress> servers = settings.serversInTurn();
    SQLException failure = null;
    for (String kind : settings.wantedKinds()) {
      for (InetSocketAddress server : servers) {
        try {
          return connectTo(server, kind, timeout);
        } catch (SQLException e) {
          if (!SqlStates.isUnreachable(e)) {
            throw MissingGrants.explainLogin(e, settings.database, settings.user());
          }
          failure = e;
        }
      }
    }
    throw requireNonNull(failure);
  }

  private Connection connectTo(InetSocketAddress server, String kind, Duration timeout)
      throws SQLException {
    Properties login = settings.login(server);
    login.remove("targetServerType");
    login.setProperty("socketTimeout", "" + Math.max(1, timeout.toSeconds()));
    for (boolean first = true; ; first = false) {
      Connection connection = requireNonNull(new Driver().connect(settings.jdbcUrl(server), login));
      try {
        SessionSettings.requireKind(connection, kind);
        return connection;
      } catch (SQLException e) {
        if (!first || !SqlStates.mayBeServerTimeout(e)) {
          throw e;
        }
        login.merge("options", SessionSettings.NO_TIMEOUTS, (given, ours) -> given + " " + ours);
      }
    }
  }

  /** Whether a session has lately been waiting for a lock, or for a server that does not answer. */
  public boolean isStalled() {
    return monitor.isStalled();
  }

  @Override
  public String toString() {
    return settings.toString();
  }
}
