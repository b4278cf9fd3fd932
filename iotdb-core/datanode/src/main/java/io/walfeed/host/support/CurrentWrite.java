package io.walfeed.host.support;

import io.walfeed.log.OriginTracker;
import io.walfeed.log.RegionTap;
import io.walfeed.log.WriteOrigin;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * The origin of the write that a thread is carrying out. IoTDB's consensus knows it, and its WAL
 * does not, but both run on the one thread.
 */
public final class CurrentWrite {
  private static final ThreadLocal<CurrentWrite> OF_THREAD =
      ThreadLocal.withInitial(CurrentWrite::new);

  /** The indexes of the batch that the thread has received, and has yet to apply. */
  private final ArrayDeque<Long> receivedIndexes = new ArrayDeque<>();

  private int node = WriteOrigin.LOCAL;
  private long localIndex = WriteOrigin.NO_INDEX;
  private WriteOrigin origin = WriteOrigin.UNINDEXED;
  private @Nullable OriginTracker tracker;

  private CurrentWrite() {}

  public static CurrentWrite ofThread() {
    return OF_THREAD.get();
  }

  public WriteOrigin origin() {
    return origin;
  }

  public void localIndexGiven(long index) {
    localIndex = index;
  }

  public void indexReceived(long index) {
    receivedIndexes.add(index);
  }

  public void batchBegins(int source, int writes) {
    node = source;
    // Any further ones are left from a batch that IoTDB could not parse.
    while (receivedIndexes.size() > writes) {
      receivedIndexes.remove();
    }
  }

  public void batchEnded() {
    node = WriteOrigin.LOCAL;
    receivedIndexes.clear();
  }

  /** The state machine is about to apply one write. */
  public void begin() {
    if (node == WriteOrigin.LOCAL) {
      origin = new WriteOrigin(node, localIndex);
    } else {
      origin =
          new WriteOrigin(
              node, receivedIndexes.isEmpty() ? WriteOrigin.NO_INDEX : receivedIndexes.remove());
    }
  }

  /** The write's origin, for one of its entries or events in that region. */
  public WriteOrigin originIn(RegionTap tap) {
    if (tracker == null
        && origin.node() == WriteOrigin.LOCAL
        && origin.index() != WriteOrigin.NO_INDEX) {
      tracker = tap.origins();
      origin = tracker.localWriteBegins(origin.index());
    }
    return origin;
  }

  public void end(boolean succeeded) {
    if (tracker != null) {
      tracker.localWriteEnded(origin, succeeded);
    }
    tracker = null;
    localIndex = WriteOrigin.NO_INDEX;
    origin = WriteOrigin.UNINDEXED;
  }
}
