package io.walfeed.log;

import io.walfeed.common.StoredAs;
import io.walfeed.protocol.Event;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An {@link Event} as journals and intent files store it. An unknown kind is refused. */
public record StoredEvent(
    @StoredAs("kind") String kind,
    @StoredAs("paths") List<String> paths,
    @StoredAs("table") @Nullable String table,
    @StoredAs("tags") List<StoredTag> tags,
    @StoredAs("columns") List<String> columns,
    @StoredAs("startTime") long startTime,
    @StoredAs("endTime") long endTime,
    @StoredAs("topicChange") @Nullable StoredChange topicChange) {
  /** An {@link Event.TopicChange}. */
  public record StoredChange(
      @StoredAs("topic") String topic,
      @StoredAs("topicCreatedMs") long topicCreatedMs,
      @StoredAs("before") int before,
      @StoredAs("after") int after) {
    static @Nullable StoredChange of(Event.@Nullable TopicChange c) {
      return c == null
          ? null
          : new StoredChange(c.topic(), c.topicCreatedMs(), c.before(), c.after());
    }

    Event.TopicChange toChange() {
      return new Event.TopicChange(topic, topicCreatedMs, before, after);
    }
  }

  /** A condition on a tag. */
  public record StoredTag(
      @StoredAs("index") int index,
      @StoredAs("name") @Nullable String name,
      @StoredAs("value") @Nullable String value) {}

  public StoredEvent {
    kindNamed(kind);
    paths = List.copyOf(paths);
    tags = List.copyOf(tags);
    columns = List.copyOf(columns);
  }

  static StoredEvent of(Event e) {
    List<StoredTag> tags =
        e.tags().stream().map(tag -> new StoredTag(tag.index(), tag.name(), tag.value())).toList();
    return new StoredEvent(
        nameOf(e.kind()),
        e.paths(),
        e.table(),
        tags,
        e.columns(),
        e.startTime(),
        e.endTime(),
        StoredChange.of(e.topicChange()));
  }

  Event toEvent() {
    List<Event.TagMatch> matches =
        tags.stream().map(tag -> new Event.TagMatch(tag.index, tag.name, tag.value)).toList();
    Event.TopicChange change = topicChange == null ? null : topicChange.toChange();
    return new Event(kindNamed(kind), paths, table, matches, columns, startTime, endTime, change);
  }

  private static String nameOf(Event.Kind kind) {
    return switch (kind) {
      case DELETE -> "DELETE";
      case DROP_DATABASE -> "DROP_DATABASE";
      case LOAD -> "LOAD";
      case UNOBSERVED -> "UNOBSERVED";
      case UNCERTAIN_DELETE -> "UNCERTAIN_DELETE";
    };
  }

  private static Event.Kind kindNamed(String name) {
    for (Event.Kind kind : Event.Kind.values()) {
      if (nameOf(kind).equals(name)) {
        return kind;
      }
    }
    throw new IllegalArgumentException("kind is missing or unknown");
  }
}
