package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.group.WalRetention;
import io.walfeed.log.RegionLog;
import io.walfeed.metrics.AgentHealth;
import io.walfeed.metrics.AgentHealth.ResourceUsage;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Gathers the agent's problems, and its use of disk and memory. */
final class HealthCheck {
  /** Measuring the usage looks at every file, and every client asks every few seconds. */
  private static final long USAGE_FRESH_MS = 500;

  private record MeasuredUsage(ResourceUsage usage, long atMs) {}

  private final BrokerParts parts;
  private final String version;
  private volatile @Nullable MeasuredUsage measured;

  HealthCheck(BrokerParts parts, String version) {
    this.parts = parts;
    this.version = version;
  }

  AgentHealth health() {
    List<String> all = new ArrayList<>(parts.problems);
    all.addAll(parts.threads.stuck());
    all.addAll(parts.failover.status().problems());
    parts.regions.logs().stream()
        .map(RegionLog::storageFailure)
        .filter(Objects::nonNull)
        .findFirst()
        .ifPresent(all::add);
    return new AgentHealth(version, all, usage());
  }

  private ResourceUsage usage() {
    MeasuredUsage last = measured;
    if (last == null || parts.clocks.monotonic().millis() - last.atMs >= USAGE_FRESH_MS) {
      WalRetention.DiskSpace disk = parts.retention.tightestDisk();
      ResourceUsage usage =
          new ResourceUsage(
              parts.retention.retainedBytes(),
              parts.settings.get(Setting.RETENTION_MAX_SIZE_IN_BYTES),
              disk.freeBytes(),
              disk.floorBytes(),
              parts.memory.usedBytes(),
              parts.memory.limitBytes);
      last = new MeasuredUsage(usage, parts.clocks.monotonic().millis());
      measured = last;
    }
    return last.usage;
  }
}
