package io.walfeed.topic;

import io.walfeed.filter.SeriesPattern;

/** Parses paths and times as IoTDB does. Bad text throws IllegalArgumentException. */
public interface HostSyntax {
  /** One path of {@code path} or {@code exclude-path}: a pattern with wildcards. */
  SeriesPattern path(String text);

  /** The value of the attribute {@code pattern}: the first characters of a series' name. */
  SeriesPattern prefix(String text);

  /** A number, a date and time, or {@code now}, in the cluster's precision. */
  long timestamp(String text);

  /**
   * Whether IoTDB keeps its audit log and password history in that database. No topic covers it,
   * since a privilege on all data does not allow a SELECT there either.
   */
  default boolean isAuditDatabase(String database) {
    return false;
  }
}
