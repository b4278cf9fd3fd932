package io.walfeed.client;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import io.walfeed.client.HistoryReader.Device;
import io.walfeed.client.HistoryReader.Group;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The next devices of a history in the order of their positions, with the groups that read them.
 * IoTDB cannot list in that order, so each page takes a listing of all, and keeps the first.
 */
final class DevicePage {
  private static final Comparator<Device> ORDER =
      Comparator.comparing(device -> Key.of(device.stableHash()));

  /** A device's place among all. */
  record Key(int part, long hash) implements Comparable<Key> {
    static Key of(long hash) {
      return new Key(HistoryPositions.partOf(hash), hash);
    }

    @Override
    public int compareTo(Key other) {
      return part != other.part
          ? Integer.compare(part, other.part)
          : Long.compare(hash, other.hash);
    }
  }

  final DeviceCounts counts = new DeviceCounts();
  private final Key first;
  private final List<Device> devices;
  private final Map<Device, Group> groups = new HashMap<>();

  /** The first device that did not fit; null if all did. */
  private @Nullable Key limit;

  DevicePage(HistoryReader reader, HistoryScope scope, Key first, int mostDevices) {
    this.first = first;
    Queue<Device> kept = new PriorityQueue<>(ORDER.reversed());
    Map<String, Integer> inTable = new HashMap<>();
    Predicate<Device> wanted = scope.deviceTest();
    reader.requireReadAccess();
    scope.scanDevices(
        reader,
        device -> {
          inTable.merge(device.scope(), 1, Integer::sum);
          if (wanted.test(device)) {
            counts.add(device.stableHash());
            keep(device, kept, mostDevices);
          }
        });
    devices = kept.stream().sorted(ORDER).toList();
    devices.stream()
        .collect(groupingBy(Device::scope))
        .forEach(
            (table, ofTable) -> {
              for (Group group : reader.plan(ofTable, inTable.getOrDefault(table, 0))) {
                group.devices().forEach(device -> groups.put(device, group));
              }
            });
    // If a grant was revoked meanwhile, the lists lack devices or series.
    reader.requireReadAccess();
  }

  private void keep(Device device, Queue<Device> kept, int most) {
    if (Key.of(device.stableHash()).compareTo(first) >= 0) {
      kept.add(device);
      if (kept.size() > most) {
        Key dropped = Key.of(kept.remove().stableHash());
        limit = limit == null || dropped.compareTo(limit) < 0 ? dropped : limit;
      }
    }
  }

  boolean covers(Key key) {
    return key.compareTo(first) >= 0 && (limit == null || key.compareTo(limit) < 0);
  }

  /** This page's devices of the key's part, from that key on. */
  List<Device> from(Key key) {
    return devices.stream()
        .filter(one -> HistoryPositions.partOf(one.stableHash()) == key.part)
        .filter(one -> one.stableHash() >= key.hash)
        .toList();
  }

  /** Where the next page of that part starts; null if this one has the rest of it. */
  @Nullable Key nextIn(int part) {
    return limit != null && limit.part == part ? limit : null;
  }

  /** The device and up to that many in all of those after it, in its group and its part. */
  Group groupFrom(Device device, int most) {
    Group planned = requireNonNull(groups.get(device));
    List<Device> all = planned.devices();
    int part = HistoryPositions.partOf(device.stableHash());
    return new Group(
        all.subList(all.indexOf(device), all.size()).stream()
            .takeWhile(one -> HistoryPositions.partOf(one.stableHash()) == part)
            .limit(most)
            .toList(),
        planned.columns);
  }
}
