package io.walfeed.kafka;

import io.walfeed.client.RegionStream;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.connect.storage.OffsetStorageReader;

/** A task's streams, with what it has handed out of each and what Connect has stored. */
final class TaskStreams {
  private final String topic;
  private final OffsetStorageReader reader;
  private final Map<RegionStream, StreamProgress> byStream = new ConcurrentHashMap<>();
  private final Map<Map<String, ?>, StreamProgress> byPartition = new ConcurrentHashMap<>();

  TaskStreams(String topic, OffsetStorageReader reader) {
    this.topic = topic;
    this.reader = reader;
  }

  /** Reads the stored offsets of those streams that have one. It may wait for Kafka. */
  Map<RegionStream, Offset> stored(Collection<RegionStream> streams) {
    Map<RegionStream, Offset> offsets = new HashMap<>();
    if (streams.isEmpty()) {
      return offsets;
    }
    List<Map<String, String>> partitions =
        streams.stream().map(stream -> Offset.partition(topic, stream)).toList();
    reader
        .offsets(partitions)
        .forEach(
            (partition, stored) -> {
              if (stored != null) {
                Offset offset = Offset.parse(topic, partition, stored);
                offsets.put(offset.position().stream(), offset);
              }
            });
    return offsets;
  }

  /** Begins those that are new to the task at their stored offsets. */
  void track(Collection<RegionStream> streams, Map<RegionStream, Offset> stored) {
    for (RegionStream stream : streams) {
      StreamProgress progress =
          byStream.computeIfAbsent(
              stream,
              same ->
                  new StreamProgress(stream, Offset.partition(topic, stream), stored.get(stream)));
      byPartition.put(progress.partition, progress);
    }
  }

  StreamProgress of(RegionStream stream) {
    return Objects.requireNonNull(byStream.get(stream));
  }

  Collection<StreamProgress> all() {
    return byStream.values();
  }

  void dropped(Map<String, ?> partition) {
    StreamProgress progress = byPartition.get(partition);
    if (progress != null) {
      progress.needsHeartbeat = true;
    }
  }
}
