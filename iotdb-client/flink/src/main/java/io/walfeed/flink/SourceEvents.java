package io.walfeed.flink;

import io.walfeed.client.RegionStream;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.source.SourceEvent;

/** What the enumerator and the readers tell each other, besides splits. */
final class SourceEvents {
  private SourceEvents() {}

  /** From a reader: a complete checkpoint, if the job has any, covers these parts of history. */
  record PartsRead(List<Integer> parts) implements SourceEvent {}

  /**
   * To a reader: history is over, and it has all its splits for now.
   *
   * @param streams of every region, as node, region and incarnation, since events are serialized.
   *     The reader adds those that its own regions lack.
   */
  record FeedStreams(List<long[]> streams) implements SourceEvent {
    static FeedStreams of(Collection<RegionStream> streams) {
      return new FeedStreams(
          streams.stream().map(s -> new long[] {s.node(), s.region(), s.incarnation()}).toList());
    }

    List<RegionStream> regionStreams() {
      return streams.stream().map(s -> new RegionStream((int) s[0], (int) s[1], s[2])).toList();
    }
  }
}
