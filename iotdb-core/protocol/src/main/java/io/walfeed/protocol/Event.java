package io.walfeed.protocol;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A change other than an insert. It concerns only the rows that its stream's region holds: other
 * regions report their own share of the same statement.
 *
 * @param paths tree model: the series or path patterns concerned, in IoTDB's syntax
 * @param table table model: the table concerned, or null for all of the database
 * @param tags table model: the conditions that a row must all meet
 * @param columns table model: the fields concerned, or empty for whole rows
 * @param startTime the first timestamp concerned
 * @param endTime the last one
 * @param topicChange null unless it marks where a topic was altered. Its kind is then LOAD, and its
 *     range is what the topic has gained, so a reader that knows nothing of this still copies that.
 */
public record Event(
    Kind kind,
    List<String> paths,
    @Nullable String table,
    List<TagMatch> tags,
    List<String> columns,
    long startTime,
    long endTime,
    @Nullable TopicChange topicChange) {

  public Event {
    requireNonNull(kind, "kind is missing or unknown");
    paths = List.copyOf(paths);
    tags = List.copyOf(tags);
    columns = List.copyOf(columns);
  }

  public Event(
      Kind kind,
      List<String> paths,
      @Nullable String table,
      List<TagMatch> tags,
      List<String> columns,
      long startTime,
      long endTime) {
    this(kind, paths, table, tags, columns, startTime, endTime, null);
  }

  /**
   * The revisions of a topic that are in force before and after the event.
   *
   * @param topicCreatedMs tells the topic from an earlier one of the same name
   */
  public record TopicChange(String topic, long topicCreatedMs, int before, int after) {}

  /** What happened. */
  public enum Kind {
    /** DELETE, and what dropping a series, a device, a column or a table does to the data. */
    DELETE,
    /** The region's database was dropped: all rows of this region are gone. */
    DROP_DATABASE,
    /** A TsFile was loaded. Its rows are not in the feed. */
    LOAD,
    /** Deletes and loads may have gone unreported: the agent was off, or its journal is damaged. */
    UNOBSERVED,
    /** A delete failed, or IoTDB may have removed other points of the range than it names. */
    UNCERTAIN_DELETE
  }

  /**
   * A tag must have a value.
   *
   * @param index among the table's tags, from 0
   * @param name null only if the table's schema could not be read
   * @param value null matches a null tag
   */
  public record TagMatch(int index, @Nullable String name, @Nullable String value) {}

  /** An event that concerns all of a region. */
  public static Event ofRegion(Kind kind, String database, boolean tableModel) {
    List<String> paths = tableModel ? List.of() : List.of(database + ".**");
    return new Event(kind, paths, null, List.of(), List.of(), Long.MIN_VALUE, Long.MAX_VALUE);
  }

  /** The same range, as an event of another kind. */
  public Event withKind(Kind other) {
    return new Event(other, paths, table, tags, columns, startTime, endTime, topicChange);
  }

  public Event withNames(List<String> otherPaths, List<String> otherColumns) {
    return new Event(kind, otherPaths, table, tags, otherColumns, startTime, endTime, topicChange);
  }

  public Event withTimes(long first, long last) {
    return new Event(kind, paths, table, tags, columns, first, last, topicChange);
  }

  /** This event, or the nearest that a client with those features can decode. */
  public Event readableWith(Set<Feature> features) {
    return kind == Kind.UNCERTAIN_DELETE && !features.contains(Feature.UNCERTAIN_DELETE)
        ? withKind(Kind.UNOBSERVED)
        : this;
  }
}
