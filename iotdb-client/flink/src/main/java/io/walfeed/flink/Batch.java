package io.walfeed.flink;

import io.walfeed.client.Change;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * What one poll gave.
 *
 * @param positions where the streams stand once all the changes are emitted
 * @param ended all streams that have ended by now. One comes back only with a retired DataNode.
 */
record Batch(
    List<Change> changes,
    Collection<Position> positions,
    Set<RegionStream> ended,
    TimeUnit timePrecision,
    long fetchedAtMs) {}
