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

  /** Counts its answers to polls. */
  long answers;

  /** The watermark of each stream that its last answer left out as unchanged. */
  long othersWatermarkMs;

  /** The weight of the changes held, apart from those of paused streams. */
  long bytes;

  long pausedBytes;

  private long share;

  private long limit;

  void setMemory(long newLimit, boolean onlyNode) {
    limit = newLimit;
    share = onlyNode ? limit : limit / 2;
  }

  /** Ordinary fetching stops here. Paused streams always leave the others room for one poll. */
  long share() {
    return Math.max(share - pausedBytes, Math.min(share, FetchBuffer.FETCH_BYTES));
  }

  /** Fetching for a stream that others wait for stops here. */
  long limit() {
    return share() + limit - share;
  }
}
