package io.walfeed.topic;

import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionName;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An incremental topic: the list of its revisions, of which the last applies to new writes.
 *
 * <p>A change has the same position and content each time it is delivered, so what is in a log
 * keeps the revision that it was written under. An event in the log's journal marks each place
 * where the revision changes.
 */
public final class Topic {
  private final String name;
  private final long createdMs;

  /** While a change is being marked in the logs, the last one is not yet the current one. */
  private volatile List<TopicRevision> revisions;

  private volatile TopicRevision current;

  /** Throws IllegalArgumentException, naming the attribute, if one is wrong. */
  public Topic(String name, long createdMs, Map<String, String> typed, HostSyntax syntax) {
    this(name, createdMs, new TopicRevision(0, typed, syntax));
  }

  public Topic(String name, long createdMs, TopicRevision first) {
    this.name = name;
    this.createdMs = createdMs;
    this.revisions = List.of(first);
    this.current = first;
  }

  public String name() {
    return name;
  }

  /** Tells it from an earlier topic of the same name. */
  public long createdMs() {
    return createdMs;
  }

  public boolean tableModel() {
    return current().tableModel();
  }

  /** Why this agent cannot serve it, or null. */
  public @Nullable String failure() {
    for (TopicRevision revision : revisions) {
      if (revision.failure() != null) {
        return revision.failure();
      }
    }
    return null;
  }

  public TopicRevision current() {
    return current;
  }

  /** Makes the revision current, once {@code marking} has put its mark into every retained log. */
  public synchronized void add(TopicRevision next, Runnable marking) {
    revisions = Stream.concat(revisions.stream(), Stream.of(next)).toList();
    try {
      marking.run();
    } finally {
      current = next;
    }
  }

  /** Whether any revision may select some of the region, so that it is one of the streams. */
  public boolean mayOverlap(RegionName region) {
    if (region.tableModel() == tableModel()) {
      for (TopicRevision revision : revisions) {
        if (revision.mayOverlap(region.database())) {
          return true;
        }
      }
    }
    return false;
  }

  /** Whether that is a mark of this topic. */
  public boolean isChangedBy(Event.TopicChange change) {
    return change.topicCreatedMs() == createdMs && change.topic().equals(name);
  }

  /**
   * The revision for what is at that position. It goes by the next mark, since an earlier one may
   * have been evicted, and a log that began after a change has none.
   */
  public TopicRevision revisionAt(RegionLog log, LogPosition position) {
    // In this order, since a revision is listed before its marks, and is current after them.
    int number = current.number();
    for (Map.Entry<LogPosition, Event.TopicChange> mark : log.events().topicChanges().entrySet()) {
      if (isChangedBy(mark.getValue())) {
        if (!mark.getKey().isBefore(position)) {
          number = mark.getValue().before();
          break;
        }
        number = Math.max(number, mark.getValue().after());
      }
    }
    return revision(number);
  }

  /** The revision with that number, or else the latest that this DataNode knows. */
  public TopicRevision revision(int number) {
    List<TopicRevision> all = revisions;
    return all.get(Math.min(number, all.size() - 1));
  }

  /** Where a revision is marked in the log; null if it is not. */
  public @Nullable LogPosition markOf(RegionLog log, int revision) {
    for (Map.Entry<LogPosition, Event.TopicChange> mark : log.events().topicChanges().entrySet()) {
      if (isChangedBy(mark.getValue()) && mark.getValue().after() == revision) {
        return mark.getKey();
      }
    }
    return null;
  }

  /** Where the log became one of the topic's streams: at its start, or where a change added it. */
  public LogPosition firstPositionIn(RegionLog log) {
    for (TopicRevision revision : revisions) {
      if (revision.mayOverlap(log.name().database())) {
        return Objects.requireNonNullElse(markOf(log, revision.number()), LogPosition.ZERO);
      }
    }
    return LogPosition.ZERO;
  }
}
