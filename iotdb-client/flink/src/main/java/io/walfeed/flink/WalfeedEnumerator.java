package io.walfeed.flink;

import io.walfeed.client.RegionStream;
import io.walfeed.client.WalfeedException;
import io.walfeed.flink.SourceEvents.FeedStreams;
import io.walfeed.flink.SourceEvents.PartsRead;
import io.walfeed.flink.WalfeedSplit.Cursor;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;
import org.apache.flink.util.FlinkRuntimeException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deals out the splits. A reader asks for the parts of history one by one. The regions wait until
 * all parts are read, so that no row of history can overwrite a newer change downstream.
 *
 * <p>It does not track who has a region, which a rescale changes. A new stream is announced to all
 * readers, and the one with its region takes it.
 */
final class WalfeedEnumerator implements SplitEnumerator<WalfeedSplit, EnumeratorState> {
  private static final Logger LOG = LoggerFactory.getLogger(WalfeedEnumerator.class);

  private final SplitEnumeratorContext<WalfeedSplit> context;
  private final SourceSettings settings;
  private final SplitDiscovery discovery;

  private boolean started;
  private final List<Integer> regions = new ArrayList<>();
  private final SortedSet<Integer> unreadParts = new TreeSet<>();
  private final List<WalfeedSplit> unassigned = new ArrayList<>();
  private volatile long unassignedCount;

  private final Set<RegionStream> streams = new TreeSet<>();
  private final Set<Integer> readersWantingPart = new LinkedHashSet<>();

  /** The readers that have been told of all {@link #streams}, or that there are no more splits. */
  private final Set<Integer> informedReaders = new HashSet<>();

  WalfeedEnumerator(
      SplitEnumeratorContext<WalfeedSplit> context,
      SourceSettings settings,
      SplitDiscovery discovery,
      @Nullable EnumeratorState restored) {
    this.context = context;
    this.settings = settings;
    this.discovery = discovery;
    if (restored != null) {
      started = true;
      regions.addAll(restored.regions());
      unreadParts.addAll(restored.unreadParts());
      unassigned.addAll(restored.unassigned());
    }
  }

  @Override
  public void start() {
    context.metricGroup().setUnassignedSplitsGauge(() -> unassignedCount);
    if (started) {
      startDiscovery(0);
    } else {
      context.callAsync(discovery::firstSplits, this::onFirstSplits);
    }
  }

  private void onFirstSplits(List<WalfeedSplit> splits, @Nullable Throwable failure) {
    if (failure != null) {
      throw fatal(failure);
    }
    started = true;
    splits.forEach(this::addSplit);
    // Announcing them later could reach a task that is failing, and hide why it does.
    splits.stream()
        .filter(split -> !split.isHistory())
        .forEach(split -> split.cursors().forEach(cursor -> streams.add(cursor.stream())));
    assign();
    startDiscovery(settings.discoveryInterval().toMillis());
  }

  private void startDiscovery(long delayMs) {
    if (!settings.bounded()) {
      context.callAsync(
          discovery::streams, this::onStreams, delayMs, settings.discoveryInterval().toMillis());
    }
  }

  private void onStreams(List<RegionStream> found, @Nullable Throwable failure) {
    if (failure instanceof WalfeedException e && e.kind() == WalfeedException.Kind.UNAVAILABLE) {
      LOG.warn("Cannot look for new regions of topic {}: {}", settings.topic(), e.getMessage());
      return;
    }
    if (failure != null) {
      throw fatal(failure);
    }

    if (streams.addAll(found)) {
      informedReaders.clear();
      WalfeedSplit.of(found.stream().map(Cursor::fromGroupStart).toList()).stream()
          .filter(split -> !regions.contains(split.number()))
          .forEach(this::addSplit);
      assign();
    }
  }

  private FlinkRuntimeException fatal(Throwable failure) {
    return new FlinkRuntimeException(
        "cannot read topic " + settings.topic() + ": " + failure.getMessage(), failure);
  }

  private void addSplit(WalfeedSplit split) {
    unassigned.add(split);
    if (split.isHistory()) {
      unreadParts.add(split.number());
    } else if (!regions.contains(split.number())) {
      regions.add(split.number());
    }
  }

  @Override
  public void addReader(int reader) {
    informedReaders.remove(reader);
    readersWantingPart.remove(reader);
    assign();
  }

  @Override
  public void handleSplitRequest(int reader, @Nullable String host) {
    if (!informedReaders.contains(reader)) {
      readersWantingPart.add(reader);
      assign();
    }
  }

  @Override
  public void addSplitsBack(List<WalfeedSplit> splits, int reader) {
    splits.forEach(this::addSplit);
    assign();
  }

  @Override
  public void handleSourceEvent(int reader, SourceEvent event) {
    if (event instanceof PartsRead read) {
      read.parts().forEach(unreadParts::remove);
      assign();
    }
  }

  private void assign() {
    if (!unreadParts.isEmpty()) {
      assignParts();
    } else if (started) {
      context.registeredReaders().keySet().forEach(this::assignRegions);
    }
    unassignedCount = unassigned.size();
  }

  private void assignParts() {
    readersWantingPart.retainAll(context.registeredReaders().keySet());
    for (WalfeedSplit split : List.copyOf(unassigned)) {
      if (split.isHistory() && !readersWantingPart.isEmpty()) {
        int reader = readersWantingPart.iterator().next();
        readersWantingPart.remove(reader);
        unassigned.remove(split);
        context.assignSplit(split, reader);
      }
    }
  }

  private void assignRegions(int reader) {
    // Without checkpoints, parts come back after a failure. They are not for a reader of the feed.
    readersWantingPart.remove(reader);
    List<WalfeedSplit> own =
        unassigned.stream()
            .filter(
                split -> regions.indexOf(split.number()) % context.currentParallelism() == reader)
            .toList();
    if (!own.isEmpty()) {
      unassigned.removeAll(own);
      // All at once, or the first would move the reader's watermark on by itself.
      context.assignSplits(new SplitsAssignment<>(Map.of(reader, own)));
    }
    if (informedReaders.add(reader)) {
      if (settings.bounded()) {
        context.signalNoMoreSplits(reader);
      } else {
        context.sendEventToSourceReader(reader, FeedStreams.of(streams));
      }
    }
  }

  @Override
  public EnumeratorState snapshotState(long checkpointId) {
    return new EnumeratorState(
        settings.topic(),
        settings.group(),
        settings.bounded(),
        started,
        List.copyOf(regions),
        List.copyOf(unreadParts),
        List.copyOf(unassigned));
  }

  @Override
  public void close() {
    discovery.close();
  }
}
