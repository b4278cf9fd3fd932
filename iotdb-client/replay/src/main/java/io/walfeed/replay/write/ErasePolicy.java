package io.walfeed.replay.write;

import org.jspecify.annotations.Nullable;

/** Decides on a point of one device that the target has and a backfill did not get from IoTDB. */
public interface ErasePolicy {
  /** A row whose points are left for several reasons is counted under the last of these. */
  enum Decision {
    /** Leave it: the topic does not select the point, so the query did not ask for it. */
    UNSELECTED,
    ERASE,
    /** Leave it: no change in the feed explains why IoTDB lacks the point. */
    UNEXPLAINED,
    /** Leave it: the point may have expired in IoTDB. */
    PAST_TTL,
    /** Leave it until every DataNode is up. */
    REPLICA_MISSING
  }

  /** A null measurement stands for a row that has no value. */
  Decision decide(@Nullable String measurement, long time);
}
