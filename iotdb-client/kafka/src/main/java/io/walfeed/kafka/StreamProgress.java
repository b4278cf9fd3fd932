package io.walfeed.kafka;

import io.walfeed.client.RegionStream;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How far a task has got in one stream. It outlasts the task's consumers. */
final class StreamProgress {
  final RegionStream stream;
  final Map<String, String> partition;

  /** After all that Connect has been given. The polling thread moves it on from the stored one. */
  volatile @Nullable Offset handedOut;

  /** Whether Connect has dropped a record, whose offset it will never store. */
  volatile boolean needsHeartbeat;

  StreamProgress(RegionStream stream, Map<String, String> partition, @Nullable Offset stored) {
    this.stream = stream;
    this.partition = partition;
    handedOut = stored;
  }
}
