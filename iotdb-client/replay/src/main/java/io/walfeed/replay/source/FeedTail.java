package io.walfeed.replay.source;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.Source;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.Positions;
import io.walfeed.replay.support.ReplayThreads;
import io.walfeed.replay.support.RetryableException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Reads the feed from a replay's checkpoints in a temporary group, to learn what is unapplied. */
public final class FeedTail implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final long SILENCE_MS = 30_000;
  private static final int SEEK_TRIES = 3;

  private final ChangeConverter converter = new ChangeConverter();
  private final WalfeedConsumer consumer;

  public FeedTail(Source source) {
    consumer = WalfeedConsumer.builder(source).name("verify").build();
  }

  /** A checkpoint whose WAL is gone gives way to the oldest change that is retained. */
  public void start(String topic, Map<RegionStream, Checkpoint> checkpoints) {
    consumer.subscribe(topic);
    for (int tries = 1; ; tries++) {
      List<Position> starts = new ArrayList<>();
      for (TopicInfo.Range range : consumer.describe().streams()) {
        Position applied =
            checkpoints
                .getOrDefault(range.stream(), Checkpoint.initial(range.beginning()))
                .position();
        starts.add(
            Positions.withoutEpoch(
                Positions.min(range.end(), Positions.max(applied, range.beginning()))));
      }
      try {
        consumer.seek(starts);
        return;
      } catch (WalfeedException e) {
        if (e.kind() != WalfeedException.Kind.OUT_OF_RANGE || tries == SEEK_TRIES) {
          throw e;
        }
      }
    }
  }

  /** Hands over the changes up to every write that has been acknowledged, and maybe a few more. */
  public void readToEnd(Consumer<FeedItem> sink) {
    List<Position> ends =
        new ArrayList<>(consumer.describe().streams().stream().map(TopicInfo.Range::end).toList());
    Map<RegionStream, Position> reached = Map.of();
    long movedMs = ReplayThreads.monotonicMs();
    while (!ends.isEmpty()) {
      converter.convert(consumer.poll(POLL)).forEach(sink);
      Map<RegionStream, Position> now = consumer.positions();
      if (!now.equals(reached)) {
        consumer.commit();
        reached = now;
        movedMs = ReplayThreads.monotonicMs();
      } else if (ReplayThreads.monotonicMs() - movedMs > SILENCE_MS) {
        throw new RetryableException(
            Positions.describe(ends.get(0).stream()) + " delivers nothing", null);
      }
      ends.removeIf(
          end -> !now.getOrDefault(end.stream(), Positions.startOf(end.stream())).isBefore(end));
    }
  }

  @Override
  public void close() {
    consumer.close();
  }
}
