package io.walfeed.client;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Data of the stream's region changed in a way that the feed does not carry. To stay exact, a
 * mirror reads the affected range from IoTDB again.
 */
public final class Notice extends Change {
  /** What happened. */
  public enum Kind {
    /**
     * The topic has gained rows: a TsFile was loaded, or it {@linkplain #isTopicChange was
     * altered}.
     */
    LOAD,
    /**
     * Points of the range may have been removed or loaded, and the agent cannot say which: it was
     * off, its journal is damaged, or a delete failed or had another effect than it names.
     */
    UNOBSERVED
  }

  private final Event event;

  Notice(Header header, Event event) {
    super(header);
    this.event = event;
  }

  public Kind kind() {
    return event.kind() == Event.Kind.LOAD ? Kind.LOAD : Kind.UNOBSERVED;
  }

  /**
   * Whether the topic was altered here: the stream's later changes follow its new attributes. The
   * range is what the topic has gained in this database. If that is nothing, its start time is
   * after its end time.
   */
  public boolean isTopicChange() {
    return event.topicChange() != null;
  }

  Notice endingAt(LogPosition next) {
    Notice copy = new Notice(headerAt(stream(), position().epoch(), start(), next), event);
    if (isLate()) {
      copy.markLate();
    }
    return copy;
  }

  /** Tree model: the series affected, as paths that may hold {@code *} and {@code **}. */
  public List<String> paths() {
    return event.paths();
  }

  /** Table model: the table affected, or null for all of the database. */
  public @Nullable String table() {
    return event.table();
  }

  /** The first timestamp affected, in the cluster's precision. */
  public long startTime() {
    return event.startTime();
  }

  /** The last timestamp affected. */
  public long endTime() {
    return event.endTime();
  }

  @Override
  public String toString() {
    if (isTopicChange() && startTime() > endTime()) {
      return "topic altered";
    }
    String what =
        switch (event.kind()) {
          case LOAD -> isTopicChange() ? "topic altered, adding from " : "TsFile loaded into ";
          case UNCERTAIN_DELETE -> "delete with an unknown effect in ";
          default -> "unobserved changes possible in ";
        };
    return what + subject(this, event) + period(event);
  }

  static String subject(Change change, Event event) {
    if (!change.isTableModel()) {
      return String.join(", ", event.paths());
    }
    return change.database() + (event.table() == null ? "" : "." + event.table());
  }

  static String period(Event event) {
    return (event.startTime() == Long.MIN_VALUE ? "" : ", from time " + event.startTime())
        + (event.endTime() == Long.MAX_VALUE ? "" : ", through time " + event.endTime());
  }
}
