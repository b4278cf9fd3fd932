package io.walfeed.replay;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether one session's transaction must test its {@link Guard}, which would add a tenth to
 * a small one.
 *
 * <p>PostgreSQL parses a prepared statement again after any change to its table, and turns the
 * literal 'now' into a constant as it parses. So an upsert can return when it was parsed. If that
 * is the same as when the guard last held, its table has not changed.
 */
final class CommitCheck {
  private static final int REMEMBERED_STATEMENTS = 1024;

  /** An upsert as the server has parsed it, with the guard of the transaction that ran it. */
  private record Parse(String time, Guard guard) {}

  private final Map<String, Parse> passed = new HashMap<>();
  private final Map<String, Parse> pending = new HashMap<>();
  private final Set<String> unchangedTables = new HashSet<>();
  private @Nullable Guard guard;
  private @Nullable Guard rolledBack;

  /** Makes an INSERT return the time at which it was parsed. */
  static String withParseTime(String insert) {
    return "WITH written AS (" + insert + ") SELECT 'now'::timestamptz::text";
  }

  void begin(Guard condition) {
    guard = condition;
  }

  void upserted(String table, String sql, String parseTime) {
    if (guard == null) {
      return;
    }
    Parse parse = new Parse(parseTime, guard);
    if (parse.equals(passed.get(sql))) {
      unchangedTables.add(table);
    } else {
      pending.put(sql, parse);
    }
  }

  /** Null if there is nothing to test. */
  @Nullable Guard due() {
    return guard == null || guard.followsFrom(unchangedTables) ? null : guard;
  }

  void committed() {
    if (passed.size() >= REMEMBERED_STATEMENTS) {
      passed.clear();
    }
    passed.putAll(pending);
    end();
  }

  void rolledBack() {
    rolledBack = guard;
    end();
  }

  /** That of the transaction that failed last. */
  @Nullable Guard rolledBackGuard() {
    return rolledBack;
  }

  private void end() {
    guard = null;
    pending.clear();
    unchangedTables.clear();
  }
}
