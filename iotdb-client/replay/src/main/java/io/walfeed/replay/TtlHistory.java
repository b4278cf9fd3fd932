package io.walfeed.replay;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Every TTL that the replay has seen in IoTDB. What one has removed stays removed after it is unset
 * or lengthened, so a query says nothing about those times. It has no clock, and is safe for
 * several threads.
 */
final class TtlHistory {
  private static final long NONE = Long.MAX_VALUE;

  /**
   * One TTL. The field names are stored in the target.
   *
   * @param ttlMs as last seen; {@link #NONE} once it is unset
   * @param expiredThroughMs what its earlier values may have removed
   */
  record Ttl(long ttlMs, long expiredThroughMs) {
    long horizonMs(long nowMs) {
      return ttlMs == NONE ? expiredThroughMs : Math.max(expiredThroughMs, nowMs - ttlMs);
    }
  }

  /** The stored form. */
  record Stored(Map<String, Ttl> ttls) {}

  private final Map<String, Ttl> ttls;
  private boolean changed;

  TtlHistory(Stored stored) {
    ttls = new HashMap<>(stored.ttls());
  }

  /** Names a table of the table model. */
  static String scope(TableId table) {
    return Names.quote(table.database()) + "." + Names.quote(table.table());
  }

  /** Takes in some of the TTLs that are set. */
  synchronized void add(Map<String, Long> current, long nowMs) {
    current.forEach((scope, ttlMs) -> set(scope, ttlMs, nowMs));
  }

  /** Takes in all the TTLs that are set. Any other may have been in force until now. */
  synchronized void replace(Map<String, Long> current, long nowMs) {
    add(current, nowMs);
    for (String scope : Map.copyOf(ttls).keySet()) {
      if (!current.containsKey(scope)) {
        set(scope, NONE, nowMs);
      }
    }
  }

  private void set(String scope, long ttlMs, long nowMs) {
    Ttl before = ttls.get(scope);
    if (before == null || before.ttlMs != ttlMs) {
      ttls.put(scope, new Ttl(ttlMs, before == null ? Long.MIN_VALUE : before.horizonMs(nowMs)));
      changed = true;
    }
  }

  /**
   * The latest time that may have expired in the device, or {@link Long#MIN_VALUE}. Every TTL above
   * the device counts, since a nearer one may have been set only later.
   */
  synchronized long horizonMs(TableId table, Key device, long nowMs) {
    long horizonMs = Long.MIN_VALUE;
    for (Map.Entry<String, Ttl> ttl : ttls.entrySet()) {
      if (covers(ttl.getKey(), table, device)) {
        horizonMs = Math.max(horizonMs, ttl.getValue().horizonMs(nowMs));
      }
    }
    return horizonMs;
  }

  private static boolean covers(String scope, TableId table, Key device) {
    if (!table.isTree()) {
      return scope.equals(scope(table));
    }
    return new PathPattern(scope + ".*").matchesDevice(device.path());
  }

  /** Null if nothing has changed since the last call. */
  synchronized @Nullable Stored takeChanges() {
    Stored stored = changed ? new Stored(Map.copyOf(ttls)) : null;
    changed = false;
    return stored;
  }
}
