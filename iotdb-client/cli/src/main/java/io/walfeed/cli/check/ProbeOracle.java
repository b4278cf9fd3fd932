package io.walfeed.cli.check;

import io.walfeed.client.RegionStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Compares what a probe did with what its topic delivered. A round writes to every device at one
 * time, deletes that time, flushes, and writes at the next time.
 */
final class ProbeOracle {
  /** Something that the topic delivered. */
  sealed interface Delivery {
    RegionStream stream();
  }

  record Point(String device, long time, long value) {}

  record Written(RegionStream stream, Point point) implements Delivery {}

  record Deleted(RegionStream stream, long startTime, long endTime) implements Delivery {}

  /** A change of a kind that the probe never causes. */
  record Unexpected(RegionStream stream, String description) implements Delivery {}

  private final Set<Point> expected = new HashSet<>();
  private final Set<Long> deletedTimes = new HashSet<>();
  private final Map<Point, RegionStream> arrived = new HashMap<>();
  private final Set<Deleted> deletes = new HashSet<>();
  private final List<Delivery> deliveries = new ArrayList<>();
  private final Set<String> wrong = new LinkedHashSet<>();

  void expect(Point point) {
    expected.add(point);
  }

  void expectDelete(long time) {
    deletedTimes.add(time);
  }

  void add(Delivery delivery) {
    deliveries.add(delivery);
    if (delivery instanceof Written written) {
      if (!expected.contains(written.point)) {
        wrong.add(written.stream + " delivered a value that was not written");
      } else if (arrived.putIfAbsent(written.point, written.stream) != null) {
        wrong.add(written.stream + " delivered a write a second time");
      }
    } else if (delivery instanceof Deleted deleted) {
      if (deleted.startTime == deleted.endTime && deletedTimes.contains(deleted.startTime)) {
        deletes.add(deleted);
      } else {
        wrong.add(deleted.stream + " delivered a delete of other times than were deleted");
      }
    } else if (delivery instanceof Unexpected unexpected) {
      wrong.add(unexpected.stream + " delivered something else: " + unexpected.description);
    }
  }

  /** What is wrong with the deliveries so far, or has yet to come. */
  List<String> faults() {
    List<String> faults = new ArrayList<>(wrong);
    if (arrived.size() < expected.size()) {
      faults.add(
          "%d of %d writes did not come through"
              .formatted(expected.size() - arrived.size(), expected.size()));
    }
    Set<RegionStream> undeleted = new TreeSet<>();
    arrived.forEach(
        (point, stream) -> {
          // The region's leader may have moved between the write and the delete.
          if (deletedTimes.contains(point.time)
              && deletes.stream()
                  .noneMatch(
                      d -> d.startTime == point.time && d.stream.region() == stream.region())) {
            undeleted.add(stream);
          }
        });
    undeleted.forEach(stream -> faults.add("the delete did not come through from " + stream));
    return faults;
  }

  /** The DataNodes that delivered a round's write, its delete, and its write after the flush. */
  Set<Integer> provedNodes() {
    return deletes.stream()
        .filter(d -> wrote(d.stream, d.startTime) && wrote(d.stream, d.startTime + 1))
        .map(d -> d.stream.node())
        .collect(Collectors.toSet());
  }

  private boolean wrote(RegionStream stream, long time) {
    return arrived.entrySet().stream()
        .anyMatch(write -> write.getKey().time == time && write.getValue().equals(stream));
  }

  boolean heardFrom(int node) {
    return deliveries.stream().anyMatch(delivery -> delivery.stream().node() == node);
  }

  /** The streams in which a second reading from the beginning differs from the first. */
  Set<RegionStream> differences(List<Delivery> reread) {
    Map<RegionStream, List<Delivery>> first = byStream(deliveries);
    Map<RegionStream, List<Delivery>> second = byStream(reread);
    Set<RegionStream> differing = new TreeSet<>(first.keySet());
    differing.addAll(second.keySet());
    differing.removeIf(stream -> first.getOrDefault(stream, List.of()).equals(second.get(stream)));
    return differing;
  }

  private static Map<RegionStream, List<Delivery>> byStream(List<Delivery> deliveries) {
    return deliveries.stream().collect(Collectors.groupingBy(Delivery::stream));
  }
}
