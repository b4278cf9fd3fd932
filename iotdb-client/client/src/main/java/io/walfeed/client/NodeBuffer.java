package io.walfeed.client;

/** What the streams of one DataNode share: a connection's health and a part of the memory. */
final class NodeBuffer {
  final RecurringFailure failure = new RecurringFailure();

  boolean up;

  /** It has left the cluster, so nothing is sent to it any more. */
  boolean removed;

  /** When it counts as quiet, unless it sends a batch before. */
  long quietFromMs = Long.MAX_VALUE;

  /** The consumer's count of seeks before the poll that last gave a cursor for each stream. */
  long seeksAtAllCursors;

  /** The weight of the changes held. */
  long bytes;

  /** Ordinary fetching stops here. */
  long share;

  /** Fetching for a stream that others wait for stops here. */
  long limit;
}
