package io.walfeed.flink;

import io.walfeed.client.Change;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.flink.SourceEvents.FeedStreams;
import io.walfeed.flink.SourceEvents.PartsRead;
import io.walfeed.flink.WalfeedSplit.Cursor;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.jspecify.annotations.Nullable;

/**
 * Emits one change for each call, and knows how far each stream has been emitted. All of it runs on
 * the task's thread.
 */
final class WalfeedReader<T> implements SourceReader<T, WalfeedSplit> {
  private final SourceReaderContext context;
  private final Fetcher fetcher;
  private final WalfeedDeserializer<T> deserializer;
  private final boolean bounded;
  private final boolean hasCheckpoints;

  /**
   * It lacks what is emitted of the current batch. A part of history stays until the feed begins,
   * so that a restore can report it again to an enumerator that had not heard of it.
   */
  private final Map<RegionStream, Cursor> cursors = new TreeMap<>();

  private Set<RegionStream> ended = Set.of();
  private final Set<String> pausedSplits = new HashSet<>();
  private final Set<RegionStream> reportedParts = new HashSet<>();
  private final NavigableMap<Long, List<Cursor>> checkpoints = new TreeMap<>();

  /** The splits whose outputs have to be opened or released, which only a poll can do. */
  private final Set<String> changedSplits = new HashSet<>();

  private boolean feedBegun;
  private boolean noMoreSplits;

  private @Nullable SplitOutputs<T> outputs;
  private @Nullable ChangeEmitter<T> emitter;
  private @Nullable Batch batch;
  private int emitted;

  WalfeedReader(
      SourceReaderContext context,
      Fetcher fetcher,
      WalfeedDeserializer<T> deserializer,
      boolean bounded,
      boolean hasCheckpoints) {
    this.context = context;
    this.fetcher = fetcher;
    this.deserializer = deserializer;
    this.bounded = bounded;
    this.hasCheckpoints = hasCheckpoints;
  }

  @Override
  public void start() {
    fetcher.start();
    reportParts(cursors.values());
    requestPartIfNoneIsLeft();
  }

  @Override
  public void addSplits(List<WalfeedSplit> splits) {
    add(splits.stream().flatMap(split -> split.cursors().stream()).toList());
  }

  private void add(List<Cursor> added) {
    for (Cursor cursor : added) {
      cursors.put(cursor.stream(), cursor);
      changedSplits.add(WalfeedSplit.idOf(cursor.stream()));
    }
    fetcher.assign(added.stream().filter(cursor -> !cursor.isFinished()).toList());
    if (!pausedSplits.isEmpty()) {
      sendPauses();
    }
    fetcher.signal();
  }

  @Override
  public void handleSourceEvents(SourceEvent event) {
    if (event instanceof FeedStreams feed) {
      beginFeed();
      Set<Integer> own =
          cursors.keySet().stream().map(RegionStream::region).collect(Collectors.toSet());
      add(
          feed.regionStreams().stream()
              .filter(stream -> own.contains(stream.region()) && !cursors.containsKey(stream))
              .map(Cursor::fromGroupStart)
              .toList());
    }
  }

  @Override
  public void notifyNoMoreSplits() {
    beginFeed();
    noMoreSplits = true;
    fetcher.signal();
  }

  private void beginFeed() {
    feedBegun = true;
    cursors.keySet().removeIf(RegionStream::isHistory);
  }

  @Override
  public InputStatus pollNext(ReaderOutput<T> output) throws Exception {
    if (outputs == null || emitter == null) {
      outputs = new SplitOutputs<>(output);
      emitter = new ChangeEmitter<>(deserializer, output, outputs, context.metricGroup());
    }
    if (batch == null) {
      batch = fetcher.take();
      updateOutputs(outputs);
      if (batch == null) {
        return noMoreSplits && cursors.values().stream().noneMatch(this::isLive)
            ? InputStatus.END_OF_INPUT
            : InputStatus.NOTHING_AVAILABLE;
      }
      emitter.begin(batch);
    }
    if (emitted < batch.changes().size()) {
      emitter.emit(batch.changes().get(emitted));
      emitted++;
    } else {
      finish(batch);
    }
    return InputStatus.MORE_AVAILABLE;
  }

  private boolean isLive(Cursor cursor) {
    return !cursor.isFinished() && !ended.contains(cursor.stream());
  }

  private void updateOutputs(SplitOutputs<T> all) {
    if (!changedSplits.isEmpty()) {
      Set<String> live = new HashSet<>();
      for (Cursor cursor : cursors.values()) {
        if (isLive(cursor) && !cursor.stream().isHistory()) {
          live.add(WalfeedSplit.idOf(cursor.stream()));
        }
      }
      changedSplits.stream().filter(live::contains).forEach(all::open);
      changedSplits.stream().filter(id -> !live.contains(id)).forEach(all::release);
      changedSplits.clear();
    }
    if (feedBegun) {
      all.markIdleIfNoneIsOpen();
    } else if (cursors.keySet().stream().anyMatch(RegionStream::isHistory)) {
      all.history();
    }
  }

  private void finish(Batch done) {
    batch = null;
    emitted = 0;
    if (!ended.equals(done.ended())) {
      Stream.concat(ended.stream(), done.ended().stream())
          .filter(stream -> ended.contains(stream) != done.ended().contains(stream))
          .forEach(stream -> changedSplits.add(WalfeedSplit.idOf(stream)));
      ended = done.ended();
    }
    boolean partFinished = false;
    for (Position position : done.positions()) {
      Cursor cursor = cursors.computeIfPresent(position.stream(), (id, old) -> old.at(position));
      if (position.endsHistory()) {
        partFinished = true;
      } else if (cursor != null && cursor.isFinished()) {
        changedSplits.add(WalfeedSplit.idOf(position.stream()));
      }
    }
    if (!hasCheckpoints) {
      reportParts(cursors.values());
      // A bounded job that fails is run again, and must then find its changes uncommitted.
      if (!bounded) {
        commit(cursors.values());
      }
    }
    if (partFinished) {
      requestPartIfNoneIsLeft();
    }
  }

  private void requestPartIfNoneIsLeft() {
    if (cursors.values().stream().allMatch(one -> one.stream().isHistory() && one.isFinished())) {
      context.sendSplitRequest();
    }
  }

  @Override
  public List<WalfeedSplit> snapshotState(long checkpointId) {
    Map<RegionStream, Cursor> now = new HashMap<>(cursors);
    if (batch != null) {
      for (Change change : batch.changes().subList(0, emitted)) {
        now.computeIfPresent(change.stream(), (id, old) -> old.at(change.nextPosition()));
      }
    }
    checkpoints.put(checkpointId, List.copyOf(now.values()));
    return WalfeedSplit.of(now.values());
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) {
    List<Cursor> stored = checkpoints.get(checkpointId);
    checkpoints.headMap(checkpointId, true).clear();
    if (stored != null) {
      reportParts(stored);
      commit(stored);
    }
  }

  @Override
  public void notifyCheckpointAborted(long checkpointId) {
    checkpoints.remove(checkpointId);
  }

  private void reportParts(Collection<Cursor> stored) {
    List<Integer> parts = new ArrayList<>();
    for (Cursor cursor : stored) {
      if (cursor.stream().isHistory()
          && cursor.isFinished()
          && reportedParts.add(cursor.stream())) {
        parts.add(cursor.stream().region());
      }
    }
    if (!parts.isEmpty()) {
      context.sendSourceEventToCoordinator(new PartsRead(parts));
    }
  }

  private void commit(Collection<Cursor> stored) {
    List<Position> positions =
        stored.stream()
            .filter(cursor -> !cursor.stream().isHistory())
            .map(Cursor::position)
            .filter(Objects::nonNull)
            .toList();
    if (!positions.isEmpty()) {
      fetcher.commit(positions);
    }
  }

  @Override
  public void pauseOrResumeSplits(Collection<String> toPause, Collection<String> toResume) {
    pausedSplits.addAll(toPause);
    toResume.forEach(pausedSplits::remove);
    sendPauses();
  }

  private void sendPauses() {
    fetcher.setPaused(
        cursors.keySet().stream()
            .filter(stream -> pausedSplits.contains(WalfeedSplit.idOf(stream)))
            .collect(Collectors.toSet()));
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return fetcher.available();
  }

  @Override
  public void close() throws InterruptedException {
    fetcher.close();
  }
}
