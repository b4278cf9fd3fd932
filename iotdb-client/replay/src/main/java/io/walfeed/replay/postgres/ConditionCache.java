package io.walfeed.replay.postgres;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Lets a session skip the test of its {@link CommitCondition}, which would add a tenth to the time
 * of a small transaction.
 *
 * <p>PostgreSQL parses a prepared statement again after any change to its table, and turns the
 * literal 'now' into a constant as it parses. So an upsert can return when it was parsed. If that
 * time is the same as when the condition was last met, the table has not changed.
 */
final class ConditionCache {
  private static final int REMEMBERED_STATEMENTS = 1024;

  /** When the server parsed an upsert, and the condition of the transaction that ran it. */
  private record Parsed(String time, CommitCondition condition) {}

  private final Map<String, Parsed> verified = new HashMap<>();
  private final Map<String, Parsed> pending = new HashMap<>();
  private final Set<String> unchangedTables = new HashSet<>();
  private @Nullable CommitCondition condition;

  /** Makes an INSERT return the time at which it was parsed. */
  static String withParseTime(String insert) {
    return "WITH written AS (" + insert + ") SELECT 'now'::timestamptz::text";
  }

  void begin(CommitCondition next) {
    condition = next;
  }

  void upserted(String table, String sql, String parseTime) {
    if (condition == null) {
      return;
    }
    Parsed parsed = new Parsed(parseTime, condition);
    if (parsed.equals(verified.get(sql))) {
      unchangedTables.add(table);
    } else {
      pending.put(sql, parsed);
    }
  }

  /** Null if there is nothing to test. */
  @Nullable CommitCondition toTest() {
    return condition == null || condition.followsFrom(unchangedTables) ? null : condition;
  }

  void onCommit() {
    if (verified.size() >= REMEMBERED_STATEMENTS) {
      verified.clear();
    }
    verified.putAll(pending);
    end();
  }

  void onRollback() {

    end();
  }

  private void end() {
    condition = null;
    pending.clear();
    unchangedTables.clear();
  }
}
