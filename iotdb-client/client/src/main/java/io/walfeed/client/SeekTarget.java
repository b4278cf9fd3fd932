package io.walfeed.client;

import io.walfeed.protocol.Requests;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;

/** Where a seek or a reset moves a group. */
public final class SeekTarget {
  private final Requests.Target kind;
  private final long timeMs;
  private final List<Requests.SeekStream> streams;

  private SeekTarget(Requests.Target kind, long timeMs, List<Requests.SeekStream> streams) {
    this.kind = kind;
    this.timeMs = timeMs;
    this.streams = streams;
  }

  /** The oldest change that is retained. */
  public static SeekTarget beginning() {
    return new SeekTarget(Requests.Target.BEGINNING, 0, List.of());
  }

  /** After every write that has been acknowledged. */
  public static SeekTarget end() {
    return new SeekTarget(Requests.Target.END, 0, List.of());
  }

  /** The first change that arrived at this time or later. */
  public static SeekTarget time(Instant arrival) {
    return new SeekTarget(Requests.Target.TIME, arrival.toEpochMilli(), List.of());
  }

  /** One position in each stream to move. Other streams stay where they are. */
  public static SeekTarget positions(Collection<Position> positions) {
    Position.byStream(positions);
    return new SeekTarget(
        Requests.Target.POSITIONS,
        0,
        positions.stream()
            .map(p -> new Requests.SeekStream(p.stream().id(), p.logPosition()))
            .toList());
  }

  /**
   * The same target for some streams only.
   *
   * @throws IllegalArgumentException if that leaves no stream
   */
  public SeekTarget only(Collection<RegionStream> chosen) {
    List<Requests.SeekStream> kept =
        isEverywhere()
            ? chosen.stream().distinct().map(s -> new Requests.SeekStream(s.id(), null)).toList()
            : streams.stream().filter(s -> chosen.contains(RegionStream.of(s.stream()))).toList();
    if (kept.isEmpty()) {
      throw new IllegalArgumentException("no stream is chosen");
    }
    return new SeekTarget(kind, timeMs, kept);
  }

  boolean isEverywhere() {
    return streams.isEmpty() && kind != Requests.Target.POSITIONS;
  }

  /** The nodes of the streams named. */
  SortedSet<Integer> nodes() {
    SortedSet<Integer> nodes = new TreeSet<>();
    streams.forEach(stream -> nodes.add(stream.stream().node()));
    return nodes;
  }

  Requests.Seek request(String topic, String group, int node, boolean preview) {
    List<Requests.SeekStream> here =
        streams.stream().filter(stream -> stream.stream().node() == node).toList();
    return new Requests.Seek(topic, group, kind, timeMs, here, preview);
  }
}
