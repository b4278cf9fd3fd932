package io.walfeed.group;

import io.walfeed.protocol.LogPosition;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * What a group needs of this DataNode as a replica of others.
 *
 * @param lostLogs for each DataNode that is gone for good, the incarnations of its logs that no
 *     replica is known to have in full
 */
public record ReplicaProgress(List<CopyProgress> copies, Map<Integer, Set<Long>> lostLogs) {
  public static final ReplicaProgress NONE = new ReplicaProgress(List.of(), Map.of());

  /** By the log's incarnation, the first position that a takeover could need. */
  Map<Long, LogPosition> floors() {
    return copies.stream()
        .collect(Collectors.toMap(CopyProgress::log, CopyProgress::floor, LogPosition::min));
  }

  boolean isWorthSavingAfter(ReplicaProgress saved) {
    return !lostLogs.equals(saved.lostLogs)
        || copies.size() != saved.copies.size()
        || IntStream.range(0, copies.size())
            .anyMatch(i -> copies.get(i).isWorthSavingAfter(saved.copies.get(i)));
  }
}
