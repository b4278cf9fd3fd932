package io.walfeed.client;

import io.walfeed.protocol.Event;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Points were removed: by DELETE, or by dropping a series, device, column, table or database.
 *
 * <p>It concerns only the points that its stream's region holds. Other regions report their own
 * share of the same statement, each in order with its own inserts.
 */
public final class Delete extends Change {
  /**
   * A tag must have a value.
   *
   * @param index among the table's tags, from 0
   * @param name null only if the DataNode could not read the table's schema
   * @param value null matches a null tag
   */
  public record TagMatch(int index, @Nullable String name, @Nullable String value) {}

  private final Event event;

  Delete(Header header, Event event) {
    super(header);
    this.event = event;
  }

  /** Whether the database was dropped, so that all that this region held is gone. */
  public boolean dropsDatabase() {
    return event.kind() == Event.Kind.DROP_DATABASE;
  }

  /** Tree model: the series concerned, as paths that may hold {@code *} and {@code **}. */
  public List<String> paths() {
    return event.paths();
  }

  /** Table model: the table concerned, or null for all of the database. */
  public @Nullable String table() {
    return event.table();
  }

  /** Table model: the conditions that a row must all meet. */
  public List<TagMatch> tags() {
    return event.tags().stream().map(t -> new TagMatch(t.index(), t.name(), t.value())).toList();
  }

  /** Table model: the fields concerned, or empty for whole rows. */
  public List<String> columns() {
    return event.columns();
  }

  /** The first timestamp concerned, in the cluster's precision. */
  public long startTime() {
    return event.startTime();
  }

  /** The last timestamp concerned. */
  public long endTime() {
    return event.endTime();
  }

  @Override
  public String toString() {
    if (dropsDatabase()) {
      return "drop of database " + database();
    }
    StringBuilder text = new StringBuilder("delete from ").append(Notice.subject(this, event));
    if (!columns().isEmpty()) {
      text.append(" of ").append(String.join(", ", columns()));
    }
    String joint = " where ";
    for (TagMatch tag : tags()) {
      text.append(joint).append(tag.name == null ? "tag " + tag.index : tag.name);
      text.append(tag.value == null ? " is null" : " = '" + tag.value + "'");
      joint = " and ";
    }
    return text + Notice.period(event);
  }
}
