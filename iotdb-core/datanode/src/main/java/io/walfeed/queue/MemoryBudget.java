package io.walfeed.queue;

/**
 * The heap that batches may take on this DataNode, from being read until they are sent. It is
 * shared evenly among the groups that want some. A request never blocks: if it is refused, the data
 * stays in the WAL and is read later.
 */
public final class MemoryBudget {
  /** Guards the totals and every account. */
  private final Object lock = new Object();

  private final long limitBytes;
  private long batchBytes;
  private long inFlightRecordBytes;
  private long readerBytes;
  private int activeAccounts;
  private int refusedAccounts;

  public MemoryBudget(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  public long usedBytes() {
    synchronized (lock) {
      return batchBytes + inFlightRecordBytes + readerBytes;
    }
  }

  /** Whether some group could not get even one batch. */
  public boolean isScarce() {
    synchronized (lock) {
      return refusedAccounts > 0;
    }
  }

  public Account newAccount() {
    return new Account();
  }

  /** One group's share of the budget. */
  public final class Account {
    private long held;
    private boolean refused;

    private Account() {}

    boolean tryReserve(long bytes) {
      synchronized (lock) {
        boolean granted = hasRoomFor(bytes);
        update(granted ? bytes : 0, !granted && held == 0);
        return granted;
      }
    }

    /**
     * So that a large batch fits, a group that holds nothing may exceed its share, and may exceed
     * the limit if no group holds any.
     */
    public boolean hasRoomFor(long bytes) {
      synchronized (lock) {
        boolean fits = usedBytes() + bytes <= limitBytes;
        return held == 0
            ? fits || batchBytes == 0
            : fits && held + bytes <= limitBytes / activeAccounts;
      }
    }

    /** Adds to what the group holds, even past the limit, or subtracts from it. */
    public void adjust(long bytes) {
      synchronized (lock) {
        update(bytes, refused);
      }
    }

    public long heldBytes() {
      synchronized (lock) {
        return held;
      }
    }

    /** The group no longer waits for memory. */
    void stopWaiting() {
      synchronized (lock) {
        update(0, false);
      }
    }

    /** Counts the records of batches in flight. */
    void adjustInFlightRecords(long bytes) {
      synchronized (lock) {
        inFlightRecordBytes += bytes;
      }
    }

    boolean hasTooManyInFlightRecords() {
      synchronized (lock) {
        return inFlightRecordBytes > limitBytes / 4;
      }
    }

    boolean isScarce() {
      return MemoryBudget.this.isScarce();
    }

    /**
     * Counts what a queue's reader keeps between batches.
     *
     * @return false if there is no room for it, so that it must keep nothing
     */
    boolean tryResizeReader(long before, long now) {
      synchronized (lock) {
        readerBytes -= before;
        boolean fits = readerBytes + now <= limitBytes / 4;
        readerBytes += fits ? now : 0;
        return fits;
      }
    }

    private void update(long change, boolean nowRefused) {
      activeAccounts -= held > 0 || refused ? 1 : 0;
      refusedAccounts += Boolean.compare(nowRefused, refused);
      held += change;
      batchBytes += change;
      refused = nowRefused;
      activeAccounts += held > 0 || refused ? 1 : 0;
    }
  }
}
