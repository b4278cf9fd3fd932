package io.walfeed.replay;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;

/** What the source asks of the target. */
sealed interface Work {
  /** A write. */
  record Insert(Origin origin, TableId table, Rows rows) implements Work {}

  /** A delete, a drop or a notice. */
  record Other(Origin origin, String database, boolean tableModel, Event event) implements Work {}

  /** The stream has nothing more for the topic before this position. */
  record Skip(StreamId stream, LogPosition position) implements Work {}
}
