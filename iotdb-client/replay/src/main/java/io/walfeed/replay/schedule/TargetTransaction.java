package io.walfeed.replay.schedule;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.replay.model.Receipt;
import io.walfeed.replay.model.TableId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What a worker commits at once: writes to one table in source order, or one delete. */
public record TargetTransaction(TableId table, List<ChangeSlice> slices) {
  long buckets() {
    return slices.stream().mapToLong(ChangeSlice::buckets).reduce(0, (a, b) -> a | b);
  }

  public TargetTransaction subRange(int from, int to) {
    return new TargetTransaction(table, slices.subList(from, to));
  }

  /**
   * One receipt for each stream. If the transaction ends with only part of a large write, that part
   * gets its own: a common receipt would claim the write for the other slices' buckets too.
   */
  public List<Receipt> receipts() {
    int whole = slices.size();
    while (whole > 0 && slices.get(whole - 1).isPartOf(slices.get(slices.size() - 1).origin())) {
      whole--;
    }
    List<Receipt> receipts = new ArrayList<>();
    for (List<ChangeSlice> run :
        List.of(slices.subList(0, whole), slices.subList(whole, slices.size()))) {
      Map<RegionStream, List<ChangeSlice>> byStream = new LinkedHashMap<>();
      for (ChangeSlice slice : run) {
        byStream.computeIfAbsent(slice.origin().stream(), any -> new ArrayList<>()).add(slice);
      }
      byStream.values().forEach(ofStream -> receipts.add(receiptFor(ofStream)));
    }
    return receipts;
  }

  private Receipt receiptFor(List<ChangeSlice> ofStream) {
    long buckets = 0;
    long latestMs = Long.MIN_VALUE;
    for (ChangeSlice slice : ofStream) {
      buckets |= slice.buckets();
      latestMs = Math.max(latestMs, slice.origin().arrivalMs());
    }
    Position next = ofStream.get(ofStream.size() - 1).origin().next();
    return new Receipt(table, buckets, ofStream.get(0).origin().position(), next, latestMs);
  }
}
