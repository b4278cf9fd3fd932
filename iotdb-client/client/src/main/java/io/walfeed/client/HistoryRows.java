package io.walfeed.client;

import io.walfeed.protocol.LogPosition;

/** Some of a topic's history, by {@linkplain HistoryPositions position}. Tests replace it. */
interface HistoryRows extends AutoCloseable {
  /** Takes rows, and may wait until there is room for them. */
  interface Sink {
    void accept(Insert rows) throws InterruptedException;
  }

  /** Hands over the part's rows from that position on, in order. It throws if a query fails. */
  void read(int part, LogPosition from, Sink sink) throws InterruptedException;

  /** About how many devices of the part lie before the position; -1 until they are listed. */
  long devicesBefore(int part, LogPosition position);

  /** Any thread may call this, to end a running query. A later read connects again. */
  @Override
  void close();
}
