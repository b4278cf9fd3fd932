package io.walfeed.topic;

/** Paths and times as the host reads them. Each method throws IllegalArgumentException. */
public interface Syntax {
  /** The value of the attribute {@code path}: a pattern with wildcards. */
  SeriesPattern path(String text);

  /** The value of the attribute {@code pattern}: the first characters of a series' name. */
  SeriesPattern prefix(String text);

  /** A number, a date and time, or {@code now}, in the cluster's precision. */
  long timestamp(String text);

  /**
   * Whether the host keeps its audit log and the users' password history there. No topic covers
   * such a database, since a privilege on all data does not open it to SELECT either.
   */
  default boolean isAuditDatabase(String database) {
    return false;
  }
}
