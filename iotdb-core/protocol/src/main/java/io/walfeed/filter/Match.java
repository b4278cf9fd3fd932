package io.walfeed.filter;

/** How much of a device or a table is selected. */
public enum Match {
  NONE,
  /** Each of its columns must be asked about. */
  SOME_COLUMNS,
  ALL
}
