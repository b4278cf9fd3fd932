package io.walfeed.replay;

import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Decides about a point of one device that the target has, and that a query did not return. */
interface ErasePolicy {
  ErasePolicy ALL = (measurement, time) -> Verdict.ERASE;

  /** A row whose points are left for several reasons is counted under the last of them. */
  enum Verdict {
    /** The topic does not select the point, so the query did not ask for it. */
    UNSELECTED,
    ERASE,
    /** No change in the feed explains why IoTDB lacks it. */
    UNEXPLAINED,
    PAST_TTL,
    /** It may be erased once every DataNode is up. */
    REPLICA_MISSING
  }

  /**
   * What could have kept IoTDB from returning a point that it was never told to delete.
   *
   * @param expiredThrough in the unit of the timestamps; {@link Long#MIN_VALUE} without a TTL
   * @param hiddenTtls set if the user may not see every TTL. It stops a copy that would erase.
   */
  record Doubts(long expiredThrough, boolean replicaMissing, @Nullable ReplayException hiddenTtls) {
    Doubts(long expiredThrough, boolean replicaMissing) {
      this(expiredThrough, replicaMissing, null);
    }
  }

  /** A null measurement stands for a row that has no value. */
  Verdict judge(@Nullable String measurement, long time);

  /**
   * The policy for the result of one query.
   *
   * @param doubts asked at most once, and only when there is a point to decide about, so after the
   *     query that lacked it
   * @param allowErase the user has said that the target must lose all that IoTDB lacks
   */
  static ErasePolicy of(
      Copy copy, Device device, Selection selection, boolean allowErase, Supplier<Doubts> doubts) {
    return new ErasePolicy() {
      private @Nullable Doubts known;
      private List<Extent.OfDevice> named = List.of();

      @Override
      public Verdict judge(@Nullable String measurement, long time) {
        if (device.table().isTree()
            && (measurement == null
                || !selection.selectsMeasurement(device.key().path(), measurement))) {
          return Verdict.UNSELECTED;
        }
        if (known == null) {
          known = doubts.get();
          named =
              copy.erasable().stream()
                  .map(extent -> extent.in(device.table(), device.key()))
                  .filter(Objects::nonNull)
                  .toList();
        }
        if (allowErase) {
          return Verdict.ERASE;
        }
        if (known.expiredThrough != Long.MIN_VALUE && time <= known.expiredThrough) {
          return Verdict.PAST_TTL;
        }
        for (Extent.OfDevice extent : named) {
          if (extent.has(measurement, time)) {
            if (known.hiddenTtls != null) {
              throw known.hiddenTtls;
            }
            return known.replicaMissing ? Verdict.REPLICA_MISSING : Verdict.ERASE;
          }
        }
        return Verdict.UNEXPLAINED;
      }
    };
  }
}
