package io.walfeed.client;

import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Changes that the group has missed for good, although no stream has stopped. Unlike an {@link
 * RecurringFailure}, each is reported once, since nothing that an operator does would end it.
 */
final class UnreportedLosses {
  private final Set<String> expiries = new LinkedHashSet<>();
  private final SortedMap<Integer, String> removals = new TreeMap<>();
  private boolean seekDone;

  /**
   * A join has found the group expired.
   *
   * @param firstJoin it belongs to the subscribe, however late the node answered
   */
  void expired(String text, boolean firstJoin) {
    if (!(firstJoin && seekDone)) {
      expiries.add(text);
    }
  }

  /** After a seek the program has chosen its own position, so an expiry need not be reported. */
  void clearAfterSeek() {
    seekDone = true;
    expiries.clear();
  }

  void removed(int node, String text) {
    removals.put(node, text);
  }

  boolean isRemovalUnreported(int node) {
    return removals.containsKey(node);
  }

  /** Takes the text of what the group missed by expiring, or null if there is nothing to report. */
  @Nullable String takeExpiry() {
    String text = expiries.isEmpty() ? null : String.join("; ", expiries);
    expiries.clear();
    return text;
  }

  /** Throws an expiry before any change, and a node's removal after all that the node sent. */
  void throwIfDue(IntPredicate isAllReturned) {
    String expiry = takeExpiry();
    if (expiry != null) {
      throw new WalfeedException(WalfeedException.Kind.STREAM_FAILED, expiry);
    }
    for (Map.Entry<Integer, String> removal : removals.entrySet()) {
      if (isAllReturned.test(removal.getKey())) {
        String text = removal.getValue();
        removals.remove(removal.getKey());
        throw new WalfeedException(WalfeedException.Kind.STREAM_FAILED, text);
      }
    }
  }
}
