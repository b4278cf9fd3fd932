package io.walfeed.replay.postgres;

import static io.walfeed.replay.support.ReplayThreads.monotonicMs;

import io.walfeed.replay.postgres.CallDeadline.BackendState;
import io.walfeed.replay.support.ReplayThreads;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reports why a session waits, and aborts it if its backend has stopped answering. A timeout alone
 * could not tell that from a long statement, so the monitor looks at the backend through a new
 * connection. Its thread runs while any session is open.
 */
final class BackendMonitor {
  private static final Logger LOG = LoggerFactory.getLogger(BackendMonitor.class);
  private static final int TICKS_PER_INTERVAL = 10;
  private static final int INTERVALS_PER_REPORT = 6;

  private static final String ACTIVITY =
      """
      SELECT pid, state LIKE 'idle%' OR wait_event_type = 'Client', wait_event,
        CASE WHEN wait_event_type = 'Lock' THEN array_to_string(pg_blocking_pids(pid), ', ') END
      FROM pg_catalog.pg_stat_activity WHERE usename = session_user
      """;

  /** Opens a connection with short timeouts. */
  interface ProbeConnector {
    Connection connect() throws SQLException;
  }

  private record Backend(BackendState state, String description) {}

  final PgTimeouts timeouts;

  private final ProbeConnector probe;
  private final Consumer<String> log;
  private final Set<PgSession> sessions = ConcurrentHashMap.newKeySet();
  private final CallDeadline.Limit silent;
  private final CallDeadline.Limit busy;
  private final long intervalMs;

  // Guarded by this.
  private boolean running;
  private final Map<String, Long> reportedAtMs = new HashMap<>();

  private volatile long stalledUntilMs = monotonicMs();

  BackendMonitor(ProbeConnector probe, PgTimeouts timeouts, Consumer<String> log) {
    this.probe = probe;
    this.timeouts = timeouts;
    this.log = log;
    silent = new CallDeadline.Limit(timeouts.silent().toMillis());
    busy = new CallDeadline.Limit(timeouts.busy().toMillis());
    intervalMs = timeouts.checkInterval().toMillis();
  }

  synchronized void watch(PgSession session) {
    sessions.add(session);
    if (!running) {
      running = true;
      ReplayThreads.startDaemon("pg-monitor", this::run);
    }
  }

  void forget(PgSession session) {
    sessions.remove(session);
  }

  /** The backends of all this replay's open sessions. */
  int[] backends() {
    return sessions.stream().mapToInt(session -> session.backendPid).toArray();
  }

  boolean isStalled() {
    return monotonicMs() - stalledUntilMs < 0;
  }

  /** Reports a wait whose cause the session knows. */
  void stalled(String cause) {
    stalledUntilMs = monotonicMs() + 2 * intervalMs;
    report(cause, cause);
  }

  /** Logs the line, unless one on the same subject was logged lately. */
  private void report(String subject, String line) {
    synchronized (this) {
      long now = monotonicMs();
      reportedAtMs.values().removeIf(at -> now - at >= INTERVALS_PER_REPORT * intervalMs);
      if (reportedAtMs.putIfAbsent(subject, now) != null) {
        return;
      }
    }
    log.accept("Waiting for PostgreSQL: " + line);
  }

  private synchronized boolean keepRunning() {
    running = !sessions.isEmpty();
    return running;
  }

  private void run() {
    Map<PgSession, CallDeadline> deadlines = new HashMap<>();
    long examinedAtMs = monotonicMs() - intervalMs;
    while (keepRunning()) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(intervalMs / TICKS_PER_INTERVAL));
      long now = monotonicMs();
      deadlines.entrySet().removeIf(deadline -> !isCurrent(deadline.getKey(), deadline.getValue()));
      for (PgSession session : sessions) {
        long call = session.pendingCall;
        if (call != 0) {
          deadlines.computeIfAbsent(session, any -> new CallDeadline(call, now, silent, busy));
        }
      }
      Map<PgSession, CallDeadline> overdue = new HashMap<>(deadlines);
      overdue.values().removeIf(deadline -> deadline.ageMs(now) < intervalMs);
      if (!overdue.isEmpty() && now - examinedAtMs >= intervalMs) {
        examinedAtMs = now;
        try {
          examine(overdue);
        } catch (RuntimeException e) {
          LOG.warn("Looking at PostgreSQL's backends failed", e);
        }
      }
    }
  }

  private boolean isCurrent(PgSession session, CallDeadline deadline) {
    return sessions.contains(session) && session.pendingCall == deadline.call;
  }

  private void examine(Map<PgSession, CallDeadline> overdue) {
    Map<Integer, Backend> backends = new HashMap<>();
    String absence = "is gone";
    try (Connection connection = probe.connect();
        Statement statement = connection.createStatement()) {
      SessionSettings.apply(connection);
      // If the URL has set another role, that one may not see the login role's backends.
      statement.execute("SET role = none");
      try (ResultSet row = statement.executeQuery(ACTIVITY)) {
        while (row.next()) {
          backends.put(row.getInt(1), backend(row));
        }
      }
    } catch (SQLException e) {
      absence = "does not answer, and a new connection failed: " + SqlStates.describe(e);
    }
    List<Runnable> reports = new ArrayList<>();
    for (Map.Entry<PgSession, CallDeadline> entry : overdue.entrySet()) {
      PgSession session = entry.getKey();
      CallDeadline deadline = entry.getValue();
      if (!isCurrent(session, deadline)) {
        continue;
      }
      Backend backend =
          backends.getOrDefault(session.backendPid, new Backend(BackendState.SILENT, absence));
      String summary = "backend " + session.backendPid + " " + backend.description;
      if (backend.state != BackendState.WORKING) {
        stalledUntilMs = monotonicMs() + 2 * intervalMs;
      }
      String line = summary + " (" + deadline.ageMs(monotonicMs()) / 1000 + " s so far)";
      reports.add(() -> report(backend.description, line));
      String reason = deadline.timeoutReason(backend.state, monotonicMs());
      if (reason != null) {
        session.abort(reason + ": " + summary);
      }
    }
    reports.forEach(Runnable::run);
  }

  private static Backend backend(ResultSet row) throws SQLException {
    String blockers = row.getString(4);
    if (row.getBoolean(2)) {
      return new Backend(BackendState.SILENT, "does not answer, and is running no statement");
    }
    if (blockers != null && !blockers.isEmpty()) {
      return new Backend(
          BackendState.BLOCKED, "waits for a lock that backend " + blockers + " holds");
    }
    return "SyncRep".equals(row.getString(3))
        ? new Backend(BackendState.BLOCKED, "waits for a synchronous standby to confirm a commit")
        : new Backend(BackendState.WORKING, "has not finished its statement");
  }
}
