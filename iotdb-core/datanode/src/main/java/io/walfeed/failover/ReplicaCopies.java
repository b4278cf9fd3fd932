package io.walfeed.failover;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Table;
import io.walfeed.log.RegionLog;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One group's copies, by log and by origin. With both, a report costs as much as the regions that
 * the two DataNodes share, and not as all of this one's.
 */
final class ReplicaCopies {
  private final Table<RegionLog, Integer, ReplicaCopy> byLog = HashBasedTable.create();
  private final SetMultimap<Integer, RegionLog> logsOfOrigin = HashMultimap.create();

  @Nullable ReplicaCopy find(RegionLog log, int origin) {
    return byLog.get(log, origin);
  }

  Collection<ReplicaCopy> all() {
    return byLog.values();
  }

  Collection<ReplicaCopy> in(RegionLog log) {
    return byLog.row(log).values();
  }

  Set<RegionLog> logsOf(int origin) {
    return logsOfOrigin.get(origin);
  }

  void add(ReplicaCopy copy) {
    byLog.put(copy.log, copy.origin, copy);
    logsOfOrigin.put(copy.origin, copy.log);
  }

  void remove(RegionLog log, int origin) {
    byLog.remove(log, origin);
    logsOfOrigin.remove(origin, log);
  }

  void removeIf(Predicate<ReplicaCopy> which) {
    List<ReplicaCopy> found = all().stream().filter(which).toList();
    found.forEach(copy -> remove(copy.log, copy.origin));
  }
}
