package io.walfeed.queue;

/**
 * The heap that batches may take on this node, from being read until they are sent. It is shared
 * evenly among the groups that want some. Nobody waits here: what is refused stays in the WAL, and
 * is asked for again.
 */
public final class MemoryBudget {
  private final long limitBytes;
  private long batchBytes;
  private long ledgerBytes;
  private long readerBytes;
  private int competitors;
  private int refusedAccounts;

  public MemoryBudget(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  public synchronized long usedBytes() {
    return batchBytes + ledgerBytes + readerBytes;
  }

  /** Whether some group could not get even one batch. */
  public synchronized boolean isScarce() {
    return refusedAccounts > 0;
  }

  public Account newAccount() {
    return new Account();
  }

  /** One group's part. */
  public final class Account {
    private long held;
    private boolean refused;

    private Account() {}

    boolean tryReserve(long bytes) {
      synchronized (MemoryBudget.this) {
        boolean granted = hasRoomFor(bytes);
        update(granted ? bytes : 0, !granted && held == 0);
        return granted;
      }
    }

    /** A group that holds nothing may exceed its share, and alone it may exceed the limit. */
    public boolean hasRoomFor(long bytes) {
      synchronized (MemoryBudget.this) {
        boolean fits = usedBytes() + bytes <= limitBytes;
        return held == 0
            ? fits || batchBytes == 0
            : fits && held + bytes <= limitBytes / competitors;
      }
    }

    /** Counts what has been taken, with or without a reservation, or gives it back. */
    public void adjust(long bytes) {
      synchronized (MemoryBudget.this) {
        update(bytes, refused);
      }
    }

    public long heldBytes() {
      synchronized (MemoryBudget.this) {
        return held;
      }
    }

    /** The group has stopped asking. */
    void withdraw() {
      synchronized (MemoryBudget.this) {
        update(0, false);
      }
    }

    /** Counts the records of batches in flight. */
    void adjustLedger(long bytes) {
      synchronized (MemoryBudget.this) {
        ledgerBytes += bytes;
      }
    }

    boolean isLedgerFull() {
      synchronized (MemoryBudget.this) {
        return ledgerBytes > limitBytes / 4;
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
    boolean keepReader(long before, long now) {
      synchronized (MemoryBudget.this) {
        readerBytes -= before;
        boolean fits = readerBytes + now <= limitBytes / 4;
        readerBytes += fits ? now : 0;
        return fits;
      }
    }

    private void update(long change, boolean nowRefused) {
      competitors -= held > 0 || refused ? 1 : 0;
      refusedAccounts += Boolean.compare(nowRefused, refused);
      held += change;
      batchBytes += change;
      refused = nowRefused;
      competitors += held > 0 || refused ? 1 : 0;
    }
  }
}
