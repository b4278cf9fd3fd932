package io.walfeed.topic;

import static java.util.Objects.requireNonNull;

import io.walfeed.filter.Selector;
import io.walfeed.filter.SeriesPattern;
import io.walfeed.protocol.Event;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a topic selects in one database after a change, and did not before. It may name too much,
 * which only makes a reader copy more than it must.
 */
public record TopicGains(TopicRevision before, TopicRevision after, String database) {
  private static final int MOST_TABLES = 100;

  /**
   * The events that mark the change in a log of the database: one or more. If nothing is gained, it
   * is one with an empty range of time.
   *
   * @param tables those that the database has
   */
  public List<Event> marks(Event.TopicChange change, List<String> tables) {
    List<Event> marks = new ArrayList<>();
    if (after.mayOverlap(database) && after.tableModel()) {
      List<String> gained =
          tables.stream()
              .filter(t -> after.maySelectTable(t) && !before.maySelectTable(t))
              .toList();
      if (!before.mayOverlap(database) || mayGainRows() || gained.size() > MOST_TABLES) {
        marks.add(mark(List.of(), null, change));
      } else {
        gained.forEach(table -> marks.add(mark(List.of(), table, change)));
      }
    } else if (after.mayOverlap(database)) {
      List<String> paths = gainedPaths();
      if (!paths.isEmpty()) {
        marks.add(mark(paths, null, change));
      }
    }
    return marks.isEmpty() ? List.of(mark(List.of(), null, change).withTimes(0, -1)) : marks;
  }

  private Event mark(List<String> paths, @Nullable String table, Event.TopicChange change) {
    return new Event(
        Event.Kind.LOAD,
        paths,
        table,
        List.of(),
        List.of(),
        after.startTime(),
        after.endTime(),
        change);
  }

  /** Whether more may be selected of what was selected by name before. */
  private boolean mayGainRows() {
    return after.startTime() < before.startTime()
        || after.endTime() > before.endTime()
        || Stream.of(Selector.COLUMN_FILTER, Selector.TAG_FILTER, Selector.VALUE_FILTER)
            .anyMatch(this::mayBeWider);
  }

  /** For an attribute that only takes away. */
  private boolean mayBeWider(String key) {
    return before.attributes().containsKey(key)
        && !before.attributes().get(key).equals(after.attributes().get(key));
  }

  private List<String> gainedPaths() {
    Map<String, String> earlier = new HashMap<>(before.attributes());
    if (!mayBeWider(Selector.EXCLUDE_PATH)) {
      // What was excluded still is.
      earlier.remove(Selector.EXCLUDE_PATH);
    }
    SeriesPattern had = requireNonNull(new Selector(earlier, false).series());
    boolean samePrefix =
        earlier.containsKey(Selector.PATTERN)
            && !mayBeWider(Selector.PATTERN)
            && !mayBeWider(Selector.EXCLUDE_PATH);
    return requireNonNull(after.selector().series()).narrow(database + ".**").stream()
        .filter(path -> mayGainRows() || !(samePrefix || had.covers(path)))
        .toList();
  }
}
