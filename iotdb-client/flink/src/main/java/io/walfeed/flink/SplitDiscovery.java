package io.walfeed.flink;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.GroupHistory;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.SeekTarget;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.flink.SourceSettings.Start;
import io.walfeed.flink.WalfeedSplit.Cursor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.util.FlinkRuntimeException;
import org.jspecify.annotations.Nullable;

/**
 * Asks the cluster what there is to read. Its calls block, so the enumerator's worker makes them.
 */
class SplitDiscovery implements AutoCloseable {
  private final SourceSettings settings;
  private @Nullable WalfeedAdmin admin;
  private boolean closed;

  SplitDiscovery(SourceSettings settings) {
    this.settings = settings;
  }

  /** Creates the group if need be, and finds where a new job starts. It needs every DataNode. */
  List<WalfeedSplit> firstSplits() {
    List<Cursor> cursors = new ArrayList<>(joinGroup());
    GroupHistory history = settings.groupHistory(admin());
    Map<RegionStream, Position> starts = startPositions();
    if (settings.bounded()) {
      for (TopicInfo.Range range : describe().streams()) {
        cursors.add(new Cursor(range.stream(), starts.get(range.stream()), range.end()));
      }
    } else {
      // A stream that is gone must not be taken for a new one, and read from the group's start.
      requireAllAnswered(history.missingNodes());
      history.streams().forEach(past -> starts.putIfAbsent(past.stream(), past.selectedEnd()));
      starts.forEach((stream, start) -> cursors.add(new Cursor(stream, start, null)));
    }
    return WalfeedSplit.of(cursors);
  }

  /** Returns the parts of history that are to be read. */
  private List<Cursor> joinGroup() {
    WalfeedConsumer.Builder builder =
        WalfeedConsumer.builder(settings.source().get()).group(settings.group()).name("flink");
    boolean history = settings.start() == Start.HISTORY;
    try (WalfeedConsumer consumer =
        (history ? builder.fromHistory() : builder.manualAssignment()).build()) {
      consumer.subscribe(settings.topic());
      if (settings.start() == Start.COMMITTED) {
        // Throws what was missed if the group had expired.
        consumer.poll(Duration.ZERO);
      }
      if (!history) {
        return List.of();
      }
      // A part that was empty for an earlier job of this group would otherwise count as read.
      List<RegionStream> parts =
          consumer.discoverStreams().stream().filter(RegionStream::isHistory).toList();
      consumer.seek(parts.stream().map(part -> Position.of(part, 0, 0, 0)).toList());
      return parts.stream().map(Cursor::fromGroupStart).toList();
    }
  }

  private Map<RegionStream, Position> startPositions() {
    Map<RegionStream, Position> starts = new HashMap<>();
    if (settings.start() == Start.COMMITTED) {
      for (TopicInfo.Range range : describe().streams()) {
        if (range.committed() != null) {
          starts.put(range.stream(), range.committed());
        }
      }
      return starts;
    }
    SeekTarget target =
        switch (settings.start()) {
          case BEGINNING -> SeekTarget.beginning();
          case TIME -> SeekTarget.time(requireNonNull(settings.startTime()));
          default -> SeekTarget.end();
        };
    admin()
        .previewReset(settings.topic(), settings.group(), target)
        .forEach(move -> starts.put(move.stream(), move.to()));
    return starts;
  }

  private TopicInfo describe() {
    TopicInfo info = admin().describe(settings.topic(), settings.group());
    requireAllAnswered(info.missingNodes());
    return info;
  }

  private static void requireAllAnswered(Set<Integer> missing) {
    if (!missing.isEmpty()) {
      throw new FlinkRuntimeException(
          "a start without a checkpoint needs every DataNode, but these do not answer: " + missing);
    }
  }

  /** Every stream that the group has or has had, on the DataNodes that answer. */
  List<RegionStream> streams() {
    return settings.groupHistory(admin()).streams().stream()
        .map(GroupHistory.Stream::stream)
        .toList();
  }

  /** Connects outside the lock, so that closing does not wait for a DataNode. */
  private WalfeedAdmin admin() {
    synchronized (this) {
      if (admin != null) {
        return admin;
      }
    }
    WalfeedAdmin connected = WalfeedAdmin.connect(settings.source().get());
    synchronized (this) {
      admin = connected;
      if (closed) {
        connected.close();
      }
    }
    return connected;
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (admin != null) {
      admin.close();
    }
  }
}
