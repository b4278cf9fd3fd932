package io.walfeed.client;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A registered DataNode.
 *
 * @param status as the ConfigNode saw it: Running, Unknown, Removing or ReadOnly
 * @param agent what its agent says, or null if none answered
 * @param failure why none answered
 */
public record NodeInfo(
    int id,
    String address,
    String status,
    @Nullable Agent agent,
    @Nullable WalfeedException failure) {

  /**
   * An agent's health. Each amount is in bytes, and is followed by its limit.
   *
   * @param problems what keeps it from serving; empty when all is well
   */
  public record Agent(
      String version,
      List<String> problems,
      long retainedBytes,
      long retentionCapBytes,
      long freeDiskBytes,
      long freeDiskFloorBytes,
      long memoryBytes,
      long memoryBudgetBytes) {}
}
