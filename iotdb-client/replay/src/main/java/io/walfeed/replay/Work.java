package io.walfeed.replay;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import org.jspecify.annotations.Nullable;

/** What the source asks of the target. */
sealed interface Work {
  /** Null if it is no change. */
  @Nullable Origin origin();

  /** A write. */
  record Insert(Origin origin, TableId table, Rows rows) implements Work {}

  /** A delete, a drop or a notice. */
  record Other(Origin origin, String database, boolean tableModel, Event event) implements Work {}

  /** The stream has nothing more for the topic before this position. */
  record Skip(StreamId stream, LogPosition position) implements Work {
    @Override
    public @Nullable Origin origin() {
      return null;
    }
  }
}
