package io.walfeed.metrics;

import java.util.List;

/**
 * How the agent on this DataNode is doing, apart from its groups.
 *
 * @param problems what keeps it from serving, or from doing part of its work
 */
public record AgentHealth(String version, List<String> problems, ResourceUsage usage) {
  /** Disk and memory, each beside its limit. */
  public record ResourceUsage(
      long retainedBytes,
      long retentionCapBytes,
      long freeDiskBytes,
      long freeDiskFloorBytes,
      long memoryBytes,
      long memoryBudgetBytes) {}
}
