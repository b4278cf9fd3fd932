package io.walfeed.client;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How far a group is in reading a topic's history.
 *
 * @param finished this member has gone on to the feed
 * @param devicesRead by the whole group
 * @param devicesTotal -1 until this member has listed them
 * @param rowsRead those that this member's polls have returned
 * @param remaining at the pace so far; null while that is not known
 * @param failure why reading is being tried again, if it is
 */
public record HistoryProgress(
    boolean finished,
    long devicesRead,
    long devicesTotal,
    long rowsRead,
    @Nullable Duration remaining,
    @Nullable String failure) {}
