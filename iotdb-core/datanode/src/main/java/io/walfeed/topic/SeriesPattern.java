package io.walfeed.topic;

/** The series that a tree topic selects. */
public interface SeriesPattern {
  boolean mayOverlapDatabase(String database);

  boolean coversDatabase(String database);

  RowFilter.Match match(String device);

  boolean matches(String device, String measurement);

  /** Whether a series could match both this and that path pattern. */
  boolean mayOverlap(String pathPattern);

  /** A path pattern that matches every selected series, on which privileges can be checked. */
  String enclosingPath();
}
