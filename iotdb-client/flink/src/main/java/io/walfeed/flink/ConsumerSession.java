package io.walfeed.flink;

import io.walfeed.client.Change;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.Source;
import io.walfeed.client.StreamListener;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import io.walfeed.flink.WalfeedSplit.Cursor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.FlinkRuntimeException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A subscribed client with its streams, which are all of history or all of the feed. Only {@link
 * #wakeup} may be called from another thread.
 */
final class ConsumerSession implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ConsumerSession.class);

  /** The end of a part does not end a poll, so this delays the next part. */
  private static final Duration HISTORY_POLL = Duration.ofMillis(20);

  /** Also how soon a position is seen that has moved over writes which the topic leaves out. */
  private static final Duration FEED_POLL = Duration.ofMillis(100);

  final boolean history;
  private final SourceSettings settings;
  private final WalfeedConsumer consumer;
  private final TimeUnit timePrecision;
  private final Map<RegionStream, Cursor> unfinished = new HashMap<>();
  private final Set<RegionStream> ended = new HashSet<>();
  private Set<RegionStream> reportedEnded = Set.of();

  ConsumerSession(SourceSettings settings, String member, boolean history) {
    this.settings = settings;
    this.history = history;
    Source source = settings.source().get();
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source)) {
      timePrecision = admin.describe(settings.topic()).timePrecision();
      settings.groupHistory(admin);
    }
    WalfeedConsumer.Builder builder =
        WalfeedConsumer.builder(source)
            .group(settings.group())
            .name(member)
            .manualAssignment()
            .streamListener(
                new StreamListener() {
                  @Override
                  public void onAssigned(Set<RegionStream> streams) {
                    if (!settings.bounded()) {
                      ended.removeAll(streams);
                    }
                  }

                  @Override
                  public void onRevoked(Set<RegionStream> streams) {
                    // For a stream that was taken away, the same poll throws.
                    ended.addAll(streams);
                  }
                });
    if (history) {
      builder.fromHistory();
    } else if (settings.answersNotices()) {
      builder.answerNotices();
    }
    consumer = builder.build();
    consumer.subscribe(settings.topic());
  }

  void assign(List<Cursor> cursors) {
    consumer.assign(
        cursors.stream().map(Cursor::stream).toList(),
        cursors.stream().map(Cursor::position).filter(Objects::nonNull).toList());
    cursors.forEach(cursor -> unfinished.put(cursor.stream(), cursor));
  }

  boolean isFinished() {
    return unfinished.isEmpty();
  }

  /** Pauses exactly those streams. Others that are finished stay paused. */
  void setPaused(Set<RegionStream> paused) {
    consumer.pause(unfinished.keySet().stream().filter(paused::contains).toList());
    consumer.resume(unfinished.keySet().stream().filter(one -> !paused.contains(one)).toList());
  }

  /** Null if nothing has happened. */
  @Nullable Batch poll() {
    List<Change> changes = pollConsumer();
    if (settings.bounded() && !history) {
      changes = changes.stream().filter(this::isBeforeStop).toList();
    }
    Map<RegionStream, Position> positions = consumer.positions();
    if (history && !positions.keySet().containsAll(unfinished.keySet())) {
      throw takenOver(null);
    }
    List<Position> moved = new ArrayList<>();
    for (Position position : positions.values()) {
      Cursor cursor = unfinished.get(position.stream());
      if (cursor != null && !Objects.equals(position, cursor.position())) {
        moved.add(position);
        advance(cursor.at(position));
      }
    }
    if (!ended.equals(reportedEnded)) {
      reportedEnded = Set.copyOf(ended);
      // An unbounded job goes on polling for them, since a retired DataNode may return.
      if (settings.bounded()) {
        unfinished.keySet().removeAll(ended);
      }
    } else if (changes.isEmpty() && moved.isEmpty()) {
      return null;
    }
    return new Batch(changes, moved, reportedEnded, timePrecision, System.currentTimeMillis());
  }

  private List<Change> pollConsumer() {
    try {
      return consumer.poll(history ? HISTORY_POLL : FEED_POLL);
    } catch (WalfeedException e) {
      throw e.isFenced() ? takenOver(e) : e;
    }
  }

  private FlinkRuntimeException takenOver(@Nullable WalfeedException cause) {
    return new FlinkRuntimeException(
        "another source reads with group %s, or the group was reset; give each source its own group"
            .formatted(settings.group()),
        cause);
  }

  private boolean isBeforeStop(Change change) {
    Cursor cursor = unfinished.get(change.stream());
    Position stop = cursor == null ? null : cursor.stop();
    return stop != null && change.position().isBefore(stop);
  }

  private void advance(Cursor cursor) {
    if (!cursor.isFinished()) {
      unfinished.put(cursor.stream(), cursor);
      return;
    }
    unfinished.remove(cursor.stream());
    if (!history) {
      // It stays assigned, since only then can its last position be committed.
      consumer.pause(List.of(cursor.stream()));
    }
  }

  /** A commit only frees WAL, so after a failure the next one will do. */
  void commit(Collection<Position> positions) {
    try {
      consumer.commit(positions);
    } catch (WalfeedException e) {
      LOG.warn("Cannot commit to group {}: {}", settings.group(), e.getMessage());
    }
  }

  void wakeup() {
    consumer.wakeup();
  }

  @Override
  public void close() {
    consumer.close();
  }
}
