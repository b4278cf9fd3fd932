package io.walfeed.flink;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.flink.WalfeedSplit.Cursor;
import java.time.Duration;
import java.util.stream.Stream;

/** Streams, positions and settings for tests that have no cluster. */
final class Fixtures {
  private Fixtures() {}

  static RegionStream stream(int node, int region) {
    return new RegionStream(node, region, 7);
  }

  static RegionStream part(int number) {
    return new RegionStream(-1, number, 0);
  }

  static Position at(RegionStream stream, long offset) {
    return Position.of(stream, 1, offset, 0);
  }

  static WalfeedSplit split(RegionStream... streams) {
    return new WalfeedSplit(Stream.of(streams).map(Cursor::fromGroupStart).toList());
  }

  static SourceSettings settings(String group, boolean bounded) {
    return new SourceSettings(
        () -> {
          throw new AssertionError("a unit test must not connect");
        },
        "plant",
        group,
        SourceSettings.Start.COMMITTED,
        null,
        bounded,
        false,
        Duration.ofSeconds(1));
  }
}
