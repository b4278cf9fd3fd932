package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.WalfeedException;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.verify.TopicComparison;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Compares every point that a topic selects in IoTDB with a replay's tables, as far as the replay
 * has applied the feed. Attributes are not points, and are left out. A value that was written
 * before its series' type was altered is converted as IoTDB converts it.
 */
public final class Verifier {
  /**
   * A time range in which one device differs.
   *
   * @param table the IoTDB database, with the table in the table model
   * @param until the end, which is not included
   */
  public record Difference(
      String table,
      String device,
      Instant from,
      Instant until,
      long sourcePoints,
      long targetPoints) {}

  /**
   * What was compared.
   *
   * @param points those in IoTDB
   * @param differences how many were reported
   */
  public record Summary(long devices, long points, long differences) {}

  /**
   * How far a comparison is.
   *
   * @param devices 0 until they are listed
   */
  public record Progress(long comparedDevices, long devices) {}

  private final ReplayOptions options;
  private final long rangeSeconds;
  private final List<TopicComparison.Mismatch> toRepair = new ArrayList<>();
  private ReplayAdmin.Range limits = ReplayAdmin.Range.ALL;
  private volatile TopicComparison current;

  /**
   * The arguments are those of {@link #verify}. One thread uses it, and any may ask for progress.
   */
  public Verifier(ReplayOptions options, Duration range) {
    if (range.getNano() != 0 || range.toSeconds() < 1 || range.toDays() > 36_525) {
      throw new IllegalArgumentException("the range must be whole seconds, from 1 s to 100 years");
    }
    this.options = options;
    rangeSeconds = range.toSeconds();
    current = new TopicComparison(rangeSeconds, mismatch -> {});
  }

  /** Compares only these timestamps. Null is an open end, and {@code until} is not included. */
  public Verifier between(@Nullable Instant from, @Nullable Instant until) {
    limits = new ReplayAdmin.Range(null, from, until);
    return this;
  }

  /** As {@link #verify}. */
  public Summary compare(Consumer<Difference> report) throws InterruptedException {
    return compare((table, device) -> true, report);
  }

  /**
   * Copies the ranges that the last comparison reported, as {@link ReplayAdmin#copy} does, and
   * compares their devices again.
   *
   * @param report takes the differences that remain
   */
  public Summary repair(boolean erase, Consumer<Difference> report) throws InterruptedException {
    if (toRepair.isEmpty()) {
      return new Summary(0, 0, 0);
    }
    ReplayAdmin admin = new ReplayAdmin(options.target, options.config.log);
    if (erase) {
      admin.requireNoArchive(options.config.name);
    }
    Map<Backfill.Id, Backfill> backfills = new LinkedHashMap<>();
    Map<Backfill.Id, List<PointSet>> erasable = new HashMap<>();
    Map<TableId, Set<DeviceKey>> devices = new HashMap<>();
    for (TopicComparison.Mismatch mismatch : toRepair) {
      Backfill backfill = mismatch.repair(erase);
      backfills.merge(backfill.id(), backfill.withoutErasable(), Backfill::merge);
      erasable.computeIfAbsent(backfill.id(), id -> new ArrayList<>()).addAll(backfill.erasable());
      devices.computeIfAbsent(mismatch.table(), id -> new HashSet<>()).add(mismatch.device());
    }
    backfills.replaceAll((id, backfill) -> backfill.withErasable(requireNonNull(erasable.get(id))));
    admin.request(
        options.config.source, options.config.name, settings -> List.copyOf(backfills.values()));
    return compare(
        (table, device) -> devices.getOrDefault(table, Set.of()).contains(device), report);
  }

  private Summary compare(BiPredicate<TableId, DeviceKey> devices, Consumer<Difference> report)
      throws InterruptedException {
    toRepair.clear();
    TopicComparison comparison =
        new TopicComparison(
            rangeSeconds,
            mismatch -> {
              toRepair.add(mismatch);
              report.accept(difference(mismatch));
            });
    current = comparison;
    try {
      comparison.run(options.config, options.target, devices, limits.from(), limits.until());
    } catch (SQLException | WalfeedException | RetryableException | FatalException e) {
      throw new ReplayException(e, options.target);
    }
    return new Summary(comparison.devices.get(), comparison.points, comparison.mismatches);
  }

  public Progress progress() {
    TopicComparison comparison = current;
    return new Progress(comparison.devices.get(), comparison.allDevices);
  }

  /** How many ranges the last comparison cut short, at a change that the replay has not applied. */
  public long unappliedRanges() {
    return current.unapplied;
  }

  /**
   * Compares by count and hash, for each device and time range. It changes neither side. Of the
   * options, only the source, topic, target and name are used. Writes that only a stopped DataNode
   * holds are not compared.
   *
   * @param range whole seconds, up to 100 years
   * @throws ReplayException if either side cannot be read, or IoTDB hides series from the user
   */
  public static Summary verify(ReplayOptions options, Duration range, Consumer<Difference> report)
      throws InterruptedException {
    return new Verifier(options, range).compare(report);
  }

  private static Difference difference(TopicComparison.Mismatch m) {
    String table = m.table().toString();
    String device = m.device().toString();
    return new Difference(table, device, m.from(), m.until(), m.sourcePoints(), m.targetPoints());
  }
}
