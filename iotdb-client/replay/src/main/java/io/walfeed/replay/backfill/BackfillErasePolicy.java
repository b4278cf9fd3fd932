package io.walfeed.replay.backfill;

import io.walfeed.client.TopicSelection;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.source.SourceDevice;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.write.ErasePolicy;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** For the result of one query: erases only what the backfill's causes name, unless in doubt. */
final class BackfillErasePolicy implements ErasePolicy {
  /**
   * Why IoTDB might not return a point that was never deleted.
   *
   * @param expiredThrough in the unit of the timestamps; {@link Long#MIN_VALUE} without a TTL
   * @param hiddenTtls set if the user may not see every TTL, and thrown instead of erasing
   */
  record Doubts(long expiredThrough, boolean replicaMissing, @Nullable FatalException hiddenTtls) {}

  private final Backfill backfill;
  private final SourceDevice device;
  private final TopicSelection selection;
  private final boolean allowErase;
  private final Supplier<Doubts> readDoubts;
  private @Nullable Doubts doubts;
  private List<PointSet.OfDevice> erasable = List.of();

  /** The doubts are read at the first point to decide on, so after the query that lacked it. */
  BackfillErasePolicy(
      Backfill backfill,
      SourceDevice device,
      TopicSelection selection,
      boolean allowErase,
      Supplier<Doubts> readDoubts) {
    this.backfill = backfill;
    this.device = device;
    this.selection = selection;
    this.allowErase = allowErase;
    this.readDoubts = readDoubts;
  }

  @Override
  public Decision decide(@Nullable String measurement, long time) {
    DeviceKey key = device.key();
    if (device.table().isTree()
        && (measurement == null || !selection.selectsMeasurement(key.path(), measurement))) {
      return Decision.UNSELECTED;
    }
    if (doubts == null) {
      doubts = readDoubts.get();
      Stream<PointSet> sets = backfill.erasable().stream();
      erasable = sets.map(set -> set.in(device.table(), key)).filter(Objects::nonNull).toList();
    }
    if (allowErase) {
      return Decision.ERASE;
    }
    if (doubts.expiredThrough != Long.MIN_VALUE && time <= doubts.expiredThrough) {
      return Decision.PAST_TTL;
    }
    if (erasable.stream().noneMatch(set -> set.contains(measurement, time))) {
      return Decision.UNEXPLAINED;
    }
    if (doubts.hiddenTtls != null) {
      throw doubts.hiddenTtls;
    }
    return doubts.replicaMissing ? Decision.REPLICA_MISSING : Decision.ERASE;
  }
}
