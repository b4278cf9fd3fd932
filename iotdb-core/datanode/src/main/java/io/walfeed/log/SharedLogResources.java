package io.walfeed.log;

import io.walfeed.io.Clocks;
import io.walfeed.wal.SegmentCache;
import java.util.concurrent.Executor;

/**
 * What all logs of a node share.
 *
 * @param background does the writing that IoTDB's threads must not wait for
 */
public record SharedLogResources(
    SegmentCache cache,
    PendingWindow.NodeLimit pendingLimit,
    Clocks clocks,
    long flushDeadlineMs,
    boolean writesWaitForWal,
    Executor background) {}
