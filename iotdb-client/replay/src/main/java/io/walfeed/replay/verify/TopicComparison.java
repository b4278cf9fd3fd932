package io.walfeed.replay.verify;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.Delete.TagMatch;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TimeRange;
import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.source.DeviceGroup;
import io.walfeed.replay.source.SourceDevice;
import io.walfeed.replay.support.ReplayConfig;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Compares IoTDB with a replay's tables, by the checksums of each device and time range. */
public final class TopicComparison {
  /** So many suspect ranges get their second look before the first goes on, to bound the memory. */
  private static final int MAX_SUSPECTS = 200_000;

  /**
   * A run of adjacent ranges in which a device differs.
   *
   * @param until not included
   * @param times the same in IoTDB's unit, as far as it was compared
   */
  public record Mismatch(
      TableId table,
      DeviceKey device,
      Instant from,
      Instant until,
      TimeRange times,
      long sourcePoints,
      long targetPoints) {
    Mismatch followedBy(Mismatch next) {
      TimeRange both = new TimeRange(times.first(), next.times.last());
      return new Mismatch(
          table,
          device,
          from,
          next.until,
          both,
          sourcePoints + next.sourcePoints,
          targetPoints + next.targetPoints);
    }

    /** The backfill that mends it. */
    public Backfill repair(boolean erase) {
      List<TagMatch> tags = new ArrayList<>();
      if (!table.isTree()) {
        device.values().forEach((id, value) -> tags.add(new TagMatch(0, id.name(), value)));
      }
      return Backfill.requested(
          table, table.isTree() ? List.of(device.path() + ".*") : List.of(), tags, times, erase);
    }
  }

  // Other threads read these two, to show the progress.
  public final AtomicLong devices = new AtomicLong();
  public volatile long allDevices;

  public long points;
  public long mismatches;

  /** The ranges that were compared only up to a change that is not applied. */
  public long unapplied;

  private final long rangeSeconds;
  private final Consumer<Mismatch> report;

  public TopicComparison(long rangeSeconds, Consumer<Mismatch> report) {
    this.rangeSeconds = rangeSeconds;
    this.report = report;
  }

  /** Compares those devices, from a time until another. Null stands for an open end. */
  public void run(
      ReplayConfig config,
      PgConnector postgres,
      BiPredicate<TableId, DeviceKey> wanted,
      @Nullable Instant from,
      @Nullable Instant until)
      throws SQLException, InterruptedException {
    try (ComparedSides sides = new ComparedSides(config, postgres)) {
      TimeUnit precision = sides.topic.timePrecision();
      TimeRange times = TimeRange.of(from, until, precision);
      Suspects suspects = new Suspects(precision.convert(rangeSeconds, TimeUnit.SECONDS));
      TargetCatalog catalog = sides.catalog();
      List<DeviceGroup> groups =
          sides.plan(catalog, device -> wanted.test(device.table(), device.key()), true);
      allDevices = groups.stream().mapToLong(group -> group.devices().size()).sum();
      sides.read(
          catalog,
          groups.stream().map(group -> new SourceChecksums.Read(group, times)).toList(),
          device -> new RangeChecksums(suspects.rangeLength, null),
          (device, source, target) -> {
            compare(device, source, target, suspects, catalog.options.keepDeleted());
            if (suspects.size() >= MAX_SUSPECTS) {
              settle(sides, suspects, times);
            }
          });
      if (suspects.size() > 0) {
        settle(sides, suspects, times);
      }
    }
  }

  private void compare(
      SourceDevice device,
      RangeChecksums source,
      RangeChecksums target,
      Suspects suspects,
      boolean archive) {
    // What only an archive has is no difference.
    for (long range : archive ? source.ranges() : source.rangesWith(target)) {
      if (source.sum(range).equals(target.sum(range))) {
        points += source.sum(range).count();
      } else {
        suspects.add(Suspects.Device.of(device), range);
      }
    }
    devices.incrementAndGet();
  }

  private void settle(ComparedSides sides, Suspects suspects, TimeRange times)
      throws SQLException, InterruptedException {
    new SecondLook(sides, suspects, times).run();
    for (Suspects.Device device : suspects.devices.keySet()) {
      Deque<Mismatch> found = new ArrayDeque<>();
      for (Suspects.Range range : requireNonNull(suspects.devices.get(device)).values()) {
        points += range.open ? 0 : range.sourcePoints;
        unapplied += range.unappliedFrom == null ? 0 : 1;
        if (range.differs && !range.open) {
          Instant from = Instant.ofEpochSecond(range.index * rangeSeconds);
          TimeRange compared =
              suspects.times(range.index, range.index).within(times.first(), times.last());
          Mismatch next =
              new Mismatch(
                  device.table(),
                  device.key(),
                  from,
                  from.plusSeconds(rangeSeconds),
                  compared,
                  range.sourcePoints,
                  range.targetPoints);
          boolean adjoins = !found.isEmpty() && found.getLast().until.equals(from);
          found.add(adjoins ? found.removeLast().followedBy(next) : next);
        }
      }
      mismatches += found.size();
      found.forEach(report);
    }
    suspects.clear();
  }
}
