package io.walfeed.topic;

/**
 * What a topic selects within one database. Matching a name is slow and its result never changes,
 * so the batch writers cache it.
 */
public interface RowFilter {
  /** How much of a device or a table is selected. */
  enum Match {
    NONE,
    /** Ask {@link #selectsColumn}. */
    SOME_COLUMNS,
    ALL
  }

  boolean tableModel();

  /** The first timestamp selected. */
  long startTime();

  /** The last timestamp selected. */
  long endTime();

  /** True if {@link #match} would say ALL to every name. */
  boolean selectsEveryTarget();

  Match match(String deviceOrTable);

  boolean selectsColumn(String device, String measurement);
}
