package io.walfeed.replay;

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
 * Says why a session waits, and closes it if its backend has stopped answering. A timeout alone
 * could not tell that from a long statement, so it looks at the backend through a new connection.
 * Its thread runs while any session is open.
 */
final class Watchdog {
  private static final Logger LOG = LoggerFactory.getLogger(Watchdog.class);
  private static final int TICKS_PER_NOTICE = 10;
  private static final int NOTICES_PER_REPORT = 6;

  private static final String ACTIVITY =
      """
      SELECT pid, state LIKE 'idle%' OR wait_event_type = 'Client', wait_event,
        CASE WHEN wait_event_type = 'Lock' THEN array_to_string(pg_blocking_pids(pid), ', ') END
      FROM pg_catalog.pg_stat_activity WHERE usename = session_user
      """;

  /** Opens a connection on which every wait is short. */
  interface Probe {
    Connection connect() throws SQLException;
  }

  private record Backend(Wait.Sight sight, String description) {}

  final Patience patience;

  private final Probe probe;
  private final Consumer<String> log;
  private final Set<Link> links = ConcurrentHashMap.newKeySet();
  private final Wait.Limit silent;
  private final Wait.Limit busy;
  private final long noticeMs;

  // Guarded by this.
  private boolean running;
  private final Map<String, Long> reportedAtMs = new HashMap<>();

  private volatile long stalledUntilMs = nowMs();

  Watchdog(Probe probe, Patience patience, Consumer<String> log) {
    this.probe = probe;
    this.patience = patience;
    this.log = log;
    silent = new Wait.Limit(patience.silent().toMillis());
    busy = new Wait.Limit(patience.busy().toMillis());
    noticeMs = patience.notice().toMillis();
  }

  synchronized void watch(Link link) {
    links.add(link);
    if (!running) {
      running = true;
      Thread thread = new Thread(this::run, "replay-watchdog");
      thread.setDaemon(true);
      thread.start();
    }
  }

  void forget(Link link) {
    links.remove(link);
  }

  int[] backends() {
    return links.stream().mapToInt(Link::backendPid).toArray();
  }

  boolean isStalled() {
    return nowMs() - stalledUntilMs < 0;
  }

  /** Reports a wait whose cause the session knows. */
  void stalled(String cause) {
    stalledUntilMs = nowMs() + 2 * noticeMs;
    report(cause, cause);
  }

  /** A topic is repeated only now and then. */
  private void report(String topic, String line) {
    synchronized (this) {
      long now = nowMs();
      reportedAtMs.values().removeIf(at -> now - at >= NOTICES_PER_REPORT * noticeMs);
      if (reportedAtMs.putIfAbsent(topic, now) != null) {
        return;
      }
    }
    log.accept("Waiting for PostgreSQL: " + line);
  }

  private synchronized boolean goesOn() {
    running = !links.isEmpty();
    return running;
  }

  private void run() {
    Map<Link, Wait> waits = new HashMap<>();
    long lookedAtMs = nowMs() - noticeMs;
    while (goesOn()) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(noticeMs / TICKS_PER_NOTICE));
      long now = nowMs();
      waits.entrySet().removeIf(wait -> !isCurrent(wait.getKey(), wait.getValue()));
      for (Link link : links) {
        long call = link.pendingCall();
        if (call != 0) {
          waits.computeIfAbsent(link, any -> new Wait(call, now, silent, busy));
        }
      }
      Map<Link, Wait> overdue = new HashMap<>(waits);
      overdue.values().removeIf(wait -> wait.ageMs(now) < noticeMs);
      if (!overdue.isEmpty() && now - lookedAtMs >= noticeMs) {
        lookedAtMs = now;
        try {
          examine(overdue);
        } catch (RuntimeException e) {
          LOG.warn("Looking at PostgreSQL's backends failed", e);
        }
      }
    }
  }

  private boolean isCurrent(Link link, Wait wait) {
    return links.contains(link) && link.pendingCall() == wait.call;
  }

  private void examine(Map<Link, Wait> overdue) {
    Map<Integer, Backend> backends = new HashMap<>();
    String absence = "is gone";
    try (Connection connection = probe.connect();
        Statement statement = connection.createStatement()) {
      SessionSettings.apply(connection);
      // A role that the session has changed to may not see the login role's backends.
      statement.execute("SET role = none");
      try (ResultSet row = statement.executeQuery(ACTIVITY)) {
        while (row.next()) {
          backends.put(row.getInt(1), backend(row));
        }
      }
    } catch (SQLException e) {
      absence = "does not answer, and a new connection failed: " + Faults.describe(e);
    }
    List<Runnable> reports = new ArrayList<>();
    for (Map.Entry<Link, Wait> entry : overdue.entrySet()) {
      Link link = entry.getKey();
      Wait wait = entry.getValue();
      if (!isCurrent(link, wait)) {
        continue;
      }
      Backend backend =
          backends.getOrDefault(link.backendPid(), new Backend(Wait.Sight.SILENT, absence));
      String state = "backend " + link.backendPid() + " " + backend.description;
      if (backend.sight != Wait.Sight.WORKING) {
        stalledUntilMs = nowMs() + 2 * noticeMs;
      }
      String line = state + " (" + wait.ageMs(nowMs()) / 1000 + " s so far)";
      reports.add(() -> report(backend.description, line));
      String verdict = wait.observe(backend.sight, nowMs());
      if (verdict != null) {
        link.giveUp(verdict + ": " + state);
      }
    }
    reports.forEach(Runnable::run);
  }

  private static Backend backend(ResultSet row) throws SQLException {
    String blockers = row.getString(4);
    if (row.getBoolean(2)) {
      return new Backend(Wait.Sight.SILENT, "does not answer, and is running no statement");
    }
    if (blockers != null && !blockers.isEmpty()) {
      return new Backend(
          Wait.Sight.BLOCKED, "waits for a lock that backend " + blockers + " holds");
    }
    return "SyncRep".equals(row.getString(3))
        ? new Backend(Wait.Sight.BLOCKED, "waits for a synchronous standby to confirm a commit")
        : new Backend(Wait.Sight.WORKING, "has not finished its statement");
  }

  private static long nowMs() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }
}
