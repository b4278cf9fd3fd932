/**
 * What the agent retains of each region: hard links to IoTDB's WAL files, and beside them the
 * events (deletes and notices), arrival times and checksums. Start at {@link RegionLog}.
 *
 * <p>IoTDB's threads report writes to a {@link RegionTap}, which moves the log's tail in memory.
 * {@link RetainedStorage} does the disk work on the agent's own threads.
 */
package io.walfeed.log;
