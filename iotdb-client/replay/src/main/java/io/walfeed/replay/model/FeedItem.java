package io.walfeed.replay.model;

import io.walfeed.client.Position;
import org.jspecify.annotations.Nullable;

/** One thing that the feed has delivered, in the form that the scheduler takes. */
public sealed interface FeedItem {
  /** Null for a {@link Skip}, which is not a change. */
  default @Nullable ChangeOrigin origin() {
    return null;
  }

  /** Rows to insert or overwrite. */
  record Write(ChangeOrigin origin, TableId table, SourceRows rows) implements FeedItem {}

  /** A delete, a drop or a notice. The table is null if it concerns the whole database. */
  record RangeEvent(
      ChangeOrigin origin,
      Kind kind,
      String database,
      boolean tableModel,
      @Nullable String table,
      PointSet points)
      implements FeedItem {
    /** The last two are notices: the points have changed in a way that the feed does not carry. */
    public enum Kind {
      DELETE,
      DROP_DATABASE,
      LOAD,
      UNOBSERVED
    }
  }

  /** The topic selects nothing more in the stream before this position. */
  record Skip(Position position) implements FeedItem {}
}
