package io.walfeed.replay.model;

import io.walfeed.common.PathPattern;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Every TTL that the replay has seen in IoTDB. Expired rows stay gone after their TTL is unset or
 * lengthened, so their absence from a query never means that they were deleted. Thread-safe.
 */
public final class TtlHistory {
  private static final long NONE = Long.MAX_VALUE;

  /**
   * The TTL of one scope: a tree model path, or a {@link TableId#quoted} table.
   *
   * @param ttlMs as last seen; {@link #NONE} once it is unset
   * @param earlierExpiryMs the latest time that its earlier values may have expired
   */
  public record Ttl(long ttlMs, long earlierExpiryMs) {
    long expiredThroughMs(long nowMs) {
      return ttlMs == NONE ? earlierExpiryMs : Math.max(earlierExpiryMs, nowMs - ttlMs);
    }
  }

  private final Map<String, Ttl> ttls;
  private boolean changed;

  public TtlHistory(Map<String, Ttl> stored) {
    ttls = new HashMap<>(stored);
  }

  /** Records some of the TTLs that are set now. */
  public synchronized void add(Map<String, Long> current, long nowMs) {
    current.forEach((scope, ttlMs) -> set(scope, ttlMs, nowMs));
  }

  /** Records all the TTLs that are set now. Any other counts as having applied until now. */
  public synchronized void replace(Map<String, Long> current, long nowMs) {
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
      ttls.put(
          scope, new Ttl(ttlMs, before == null ? Long.MIN_VALUE : before.expiredThroughMs(nowMs)));
      changed = true;
    }
  }

  /**
   * The latest time that may have expired in the device, or {@link Long#MIN_VALUE}. Every TTL above
   * the device counts, since a nearer one may have been set only later.
   */
  public synchronized long expiredThroughMs(TableId table, DeviceKey device, long nowMs) {
    return ttls.entrySet().stream()
        .filter(ttl -> covers(ttl.getKey(), table, device))
        .mapToLong(ttl -> ttl.getValue().expiredThroughMs(nowMs))
        .max()
        .orElse(Long.MIN_VALUE);
  }

  private static boolean covers(String scope, TableId table, DeviceKey device) {
    return table.isTree()
        ? new PathPattern(scope + ".*").matchesDevice(device.path())
        : scope.equals(table.quoted());
  }

  /** All the TTLs, to be stored; null if none has changed since the last call. */
  public synchronized @Nullable Map<String, Ttl> takeChanges() {
    Map<String, Ttl> stored = changed ? Map.copyOf(ttls) : null;
    changed = false;
    return stored;
  }
}
