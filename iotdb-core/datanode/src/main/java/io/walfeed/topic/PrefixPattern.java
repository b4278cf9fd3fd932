package io.walfeed.topic;

import java.util.function.Predicate;

/** The attribute {@code pattern}: every series whose full name starts with the text. */
public final class PrefixPattern implements SeriesPattern {
  private final String prefix;
  private final String enclosingPath;
  private final Predicate<String> enclosingOverlaps;

  /**
   * {@code enclosingPath} covers every match, and the predicate tests whether a pattern overlaps
   * it.
   */
  public PrefixPattern(String prefix, String enclosingPath, Predicate<String> enclosingOverlaps) {
    this.prefix = prefix;
    this.enclosingPath = enclosingPath;
    this.enclosingOverlaps = enclosingOverlaps;
  }

  @Override
  public boolean mayOverlapDatabase(String database) {
    return coversDatabase(database) || prefix.startsWith(database);
  }

  @Override
  public boolean coversDatabase(String database) {
    return database.startsWith(prefix);
  }

  @Override
  public RowFilter.Match match(String device) {
    if (device.startsWith(prefix)) {
      return RowFilter.Match.ALL;
    }
    return prefix.startsWith(device) ? RowFilter.Match.SOME_COLUMNS : RowFilter.Match.NONE;
  }

  @Override
  public boolean matches(String device, String measurement) {
    return (device + "." + measurement).startsWith(prefix);
  }

  @Override
  public boolean mayOverlap(String pathPattern) {
    if (!enclosingOverlaps.test(pathPattern)) {
      return false;
    }
    int wildcard = pathPattern.indexOf('*');
    String literal = wildcard < 0 ? pathPattern : pathPattern.substring(0, wildcard);
    return literal.startsWith(prefix) || (wildcard >= 0 && prefix.startsWith(literal));
  }

  @Override
  public String enclosingPath() {
    return enclosingPath;
  }
}
