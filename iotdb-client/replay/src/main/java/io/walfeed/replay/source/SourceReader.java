package io.walfeed.replay.source;

import io.walfeed.client.Change;
import io.walfeed.client.Notice;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicSelection;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.schedule.WorkerPool;
import io.walfeed.replay.support.ReplayThreads;
import io.walfeed.replay.support.RetryableException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The thread that polls the consumer and admits its changes to the worker pool. It runs until the
 * pool closes, and fails the pool if the group is moved or a missing DataNode returns.
 */
public final class SourceReader {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final long ADMIT_WAIT_MS = 100;

  private final ChangeConverter converter = new ChangeConverter();
  private final IotdbGroup group;
  private final TopicSelection selection;
  private final Map<RegionStream, Checkpoint> start;
  private Set<Integer> missingNodes;

  public SourceReader(
      IotdbGroup group,
      TopicSelection selection,
      Map<RegionStream, Checkpoint> start,
      Set<Integer> missingNodes) {
    this.group = group;
    this.selection = selection;
    this.start = Map.copyOf(start);
    this.missingNodes = missingNodes;
  }

  public void start(WorkerPool pool) {
    ReplayThreads.startDaemon("reader", () -> readInto(pool));
  }

  private void readInto(WorkerPool pool) {
    try {
      List<FeedItem> items = List.of();
      for (int next = 0; next >= 0; next = pool.admit(items, next, ADMIT_WAIT_MS)) {
        // Each poll repeats the skips. Waiting to admit one would hide newer changes from the lag.
        if (next == items.size() || items.get(next) instanceof FeedItem.Skip) {
          items = poll();
          next = 0;
        }
        Set<Integer> missingNow = group.consumer.missingNodes();
        NodeReturnedException.check(missingNodes, missingNow);
        missingNodes = missingNow;
      }
    } catch (InterruptedException | RuntimeException | Error e) {
      pool.fail(e);
    }
  }

  private List<FeedItem> poll() {
    List<Change> changes = group.consumer.poll(POLL);
    Collection<Position> positions = group.consumer.positions().values();
    // This comes before the epochs are checked: those of a DataNode that was missing are unknown.
    NodeReturnedException.check(missingNodes, group.consumer.missingNodes());
    changes.forEach(change -> checkEpoch(change.position()));
    if (changes.stream().anyMatch(one -> one instanceof Notice notice && notice.isTopicChange())) {
      checkSelection();
    }
    List<FeedItem> items = converter.convert(changes);
    for (Position position : positions) {
      checkEpoch(position);
      items.add(new FeedItem.Skip(position));
    }
    return items;
  }

  /** An attempt reads IoTDB by one selection. The next has the new one when it meets the notice. */
  private void checkSelection() {
    if (!group.selection().topic().attributes().equals(selection.topic().attributes())) {
      throw new RetryableException("topic " + group.config.topic + " was altered", null);
    }
  }

  private void checkEpoch(Position position) {
    Checkpoint checkpoint = start.get(position.stream());
    if (position.epoch() != (checkpoint == null ? 0 : checkpoint.epoch())) {
      String message = "group " + group.config.name + " was moved in " + position.stream();
      throw new RetryableException(message, null);
    }
  }
}
