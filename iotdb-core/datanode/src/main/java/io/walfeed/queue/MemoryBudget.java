package io.walfeed.queue;

/**
 * The heap that batches may take on this node, shared evenly among the groups that want some.
 * Nobody waits here: what is refused stays in the WAL, and is asked for again.
 */
public final class MemoryBudget {
  private final long limitBytes;
  private long batchBytes;
  private long ledgerBytes;
  private int competitors;
  private int refusedAccounts;

  public MemoryBudget(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  public synchronized long usedBytes() {
    return batchBytes + ledgerBytes;
  }

  public Account newAccount() {
    return new Account();
  }

  /** One group's part. */
  public final class Account {
    private long held;
    private boolean refused;

    private Account() {}

    /** A group that holds nothing may exceed its share, and alone it may exceed the limit. */
    boolean tryReserve(long bytes) {
      synchronized (MemoryBudget.this) {
        boolean fits = usedBytes() + bytes <= limitBytes;
        boolean granted =
            held == 0 ? fits || batchBytes == 0 : fits && held + bytes <= limitBytes / competitors;
        update(granted ? bytes : 0, !granted && held == 0);
        return granted;
      }
    }

    /** Corrects a reservation to what was really taken, or gives it back. */
    void adjust(long bytes) {
      synchronized (MemoryBudget.this) {
        update(bytes, refused);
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

    /** Whether some group could not get even one batch. */
    boolean isScarce() {
      synchronized (MemoryBudget.this) {
        return refusedAccounts > 0;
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
