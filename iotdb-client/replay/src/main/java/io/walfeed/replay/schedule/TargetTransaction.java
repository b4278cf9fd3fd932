package io.walfeed.replay.schedule;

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
      Map<RegionStream, Receipt> ofStream = new LinkedHashMap<>();
      run.forEach(s -> ofStream.merge(s.origin().stream(), s.receipt(), Receipt::followedBy));
      receipts.addAll(ofStream.values());
    }
    return receipts;
  }
}
