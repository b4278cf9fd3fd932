/**
 * Delivers one region's log to one group: reads it in batches, tracks those in flight, and moves
 * the committed position. Start at {@code ConsensusPrefetchingQueue}. Nothing here starts a thread.
 */
package io.walfeed.queue;
