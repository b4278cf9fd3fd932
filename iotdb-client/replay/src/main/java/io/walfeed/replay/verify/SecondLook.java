package io.walfeed.replay.verify;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.WalfeedException;
import io.walfeed.replay.model.TimeRange;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.source.DeviceGroup;
import io.walfeed.replay.source.FeedTail;
import io.walfeed.replay.source.SourceDevice;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.verify.Suspects.Range;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;

/**
 * Compares suspect ranges again, without what the replay has yet to apply. Every change after the
 * checkpoint that is read first counts as unapplied. So a range that differs, and that no such
 * change has touched by the time that both sides are read, really differs.
 */
final class SecondLook {
  /** A range that is still being rewritten further back after these is given up as unapplied. */
  private static final int MAX_LOOKS = 5;

  private final ComparedSides sides;
  private final Suspects suspects;
  private final TimeRange times;
  private boolean feedFailed;

  SecondLook(ComparedSides sides, Suspects suspects, TimeRange times) {
    this.sides = sides;
    this.suspects = suspects;
    this.times = times;
  }

  /** Leaves the outcome in the suspects' ranges. */
  void run() throws SQLException, InterruptedException {
    ComparedSides.Applied applied = sides.applied();
    applied.unfinished().forEach(suspects::markUnapplied);
    try (FeedTail feed = new FeedTail(sides.config.source)) {
      useFeed(() -> feed.start(sides.config.topic, applied.checkpoints()));
      useFeed(() -> feed.readToEnd(suspects::markUnapplied));
      for (int look = 0; look < MAX_LOOKS && hasOpenRanges(); look++) {
        look();
        useFeed(() -> feed.readToEnd(suspects::markUnapplied));
      }
    }
  }

  private void useFeed(Runnable step) {
    try {
      if (!feedFailed) {
        step.run();
      }
    } catch (WalfeedException | RetryableException e) {
      feedFailed = true;
      sides.config.log.accept(
          "Ranges that are being written may differ, since the feed cannot be read: "
              + e.getMessage());
    }
  }

  private boolean hasOpenRanges() {
    return suspects.devices.keySet().stream()
        .anyMatch(device -> !suspects.openRanges(device).isEmpty());
  }

  private List<Range> openRanges(SourceDevice device) {
    return suspects.openRanges(Suspects.Device.of(device));
  }

  private void look() throws SQLException, InterruptedException {
    TargetCatalog catalog = sides.catalog();
    boolean archive = catalog.options.keepDeleted();
    List<SourceChecksums.Read> reads = new ArrayList<>();
    for (DeviceGroup group :
        sides.plan(catalog, device -> !openRanges(device).isEmpty(), !archive)) {
      LongStream indexes =
          group.devices().stream()
              .flatMap(device -> openRanges(device).stream())
              .mapToLong(range -> range.index);
      if (archive) {
        // An archive is compared point by point, so only one range at a time is held in memory.
        indexes.forEach(index -> reads.add(read(group, index, index)));
      } else {
        LongSummaryStatistics all = indexes.summaryStatistics();
        reads.add(read(group, all.getMin(), all.getMax()));
      }
    }
    Map<Suspects.Device, LongPredicate> compared = new HashMap<>();
    List<Range> looked = new ArrayList<>();
    for (Suspects.Device device : suspects.devices.keySet()) {
      compared.put(device, suspects.comparedTimes(device));
      looked.addAll(suspects.openRanges(device));
    }
    // A device that neither side lists any more is not read, and is equal.
    looked.forEach(range -> record(range, RangeChecksums.Sum.NONE, RangeChecksums.Sum.NONE));
    sides.read(
        catalog,
        reads,
        device -> {
          RangeChecksums sums =
              new RangeChecksums(suspects.rangeLength, compared.get(Suspects.Device.of(device)));
          return archive ? sums.rememberingPoints() : sums;
        },
        (device, source, target) -> {
          Map<Long, Range> ranges =
              requireNonNull(suspects.devices.get(Suspects.Device.of(device)));
          for (long index : source.rangesWith(target)) {
            record(requireNonNull(ranges.get(index)), source.sum(index), target.sum(index));
          }
        });
    looked.forEach(range -> range.open = false);
  }

  private SourceChecksums.Read read(DeviceGroup group, long firstIndex, long lastIndex) {
    return new SourceChecksums.Read(
        group, suspects.times(firstIndex, lastIndex).within(times.first(), times.last()));
  }

  private static void record(Range range, RangeChecksums.Sum source, RangeChecksums.Sum target) {
    range.sourcePoints = source.count();
    range.targetPoints = target.count();
    range.differs = !source.equals(target);
  }
}
