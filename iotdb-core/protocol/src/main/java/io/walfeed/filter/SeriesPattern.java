package io.walfeed.filter;

import java.util.List;

/** The series that a tree topic selects. */
public interface SeriesPattern {
  /** One path, with the wildcards {@code *} and {@code **}. */
  static SeriesPattern ofPath(String path) {
    return new WildcardPattern(path);
  }

  /** Every series whose full name starts with the text. */
  static SeriesPattern ofPrefix(String prefix) {
    return new PrefixPattern(prefix);
  }

  boolean mayOverlapDatabase(String database);

  boolean coversDatabase(String database);

  Match match(String device);

  boolean matches(String device, String measurement);

  /** Whether every series that matches that path pattern is selected. A no can be wrong. */
  boolean covers(String pathPattern);

  /**
   * Patterns for the selected series that match that one; none if there can be no such series. They
   * may match more that the given pattern matches too, where patterns cannot say it exactly.
   */
  List<String> narrow(String pathPattern);

  /** Path patterns that between them match every selected series. */
  List<String> enclosingPaths();
}
