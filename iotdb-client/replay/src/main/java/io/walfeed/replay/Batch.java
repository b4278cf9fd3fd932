package io.walfeed.replay;

import io.walfeed.protocol.StreamId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One target transaction: inserts into one table in source order, or one delete. */
record Batch(TableId table, List<Part> parts) {
  long buckets() {
    long buckets = 0;
    for (Part part : parts) {
      buckets |= part.buckets();
    }
    return buckets;
  }

  Batch slice(int from, int to) {
    return new Batch(table, parts.subList(from, to));
  }

  /**
   * One for each stream. A batch may end amid the shares of a large write. Those get a receipt of
   * their own, since a common one would claim that write for the other parts' buckets too.
   */
  List<Receipt> receipts() {
    int whole = parts.size();
    while (whole > 0 && parts.get(whole - 1).isShareOf(parts.get(parts.size() - 1).origin())) {
      whole--;
    }
    List<Receipt> receipts = new ArrayList<>(receiptsFor(parts.subList(0, whole)));
    receipts.addAll(receiptsFor(parts.subList(whole, parts.size())));
    return receipts;
  }

  private Collection<Receipt> receiptsFor(List<Part> covered) {
    Map<StreamId, Receipt> receipts = new LinkedHashMap<>();
    for (Part part : covered) {
      Origin origin = part.origin();
      receipts.merge(
          origin.stream(),
          new Receipt(
              origin.stream(),
              table,
              part.buckets(),
              origin.position(),
              origin.next(),
              origin.arrivalMs()),
          (earlier, later) ->
              new Receipt(
                  later.stream(),
                  table,
                  earlier.buckets() | later.buckets(),
                  earlier.first(),
                  later.next(),
                  Math.max(earlier.arrivalMs(), later.arrivalMs())));
    }
    return receipts.values();
  }
}
