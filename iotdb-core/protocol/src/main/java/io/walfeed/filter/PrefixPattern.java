package io.walfeed.filter;

import io.walfeed.common.PathPattern;
import java.util.List;

/** The attribute {@code pattern}: every series whose full name starts with the text. */
final class PrefixPattern implements SeriesPattern {
  private final String prefix;

  /** A prefix can end within a level, so this is all below the level above. */
  private final SeriesPattern enclosing;

  PrefixPattern(String prefix) {
    this.prefix = prefix;
    List<String> levels = PathPattern.split(prefix);
    List<String> parent = levels.subList(0, Math.max(1, levels.size() - 1));
    enclosing = new WildcardPattern(String.join(".", parent) + ".**");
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
  public Match match(String device) {
    if (device.startsWith(prefix)) {
      return Match.ALL;
    }
    return prefix.startsWith(device) ? Match.SOME_COLUMNS : Match.NONE;
  }

  @Override
  public boolean matches(String device, String measurement) {
    return (device + "." + measurement).startsWith(prefix);
  }

  @Override
  public boolean covers(String pathPattern) {
    return beforeWildcard(pathPattern).startsWith(prefix);
  }

  @Override
  public List<String> narrow(String pathPattern) {
    return enclosing.narrow(pathPattern).stream().filter(this::mayMatch).toList();
  }

  private boolean mayMatch(String pathPattern) {
    return covers(pathPattern)
        || (pathPattern.contains("*") && prefix.startsWith(beforeWildcard(pathPattern)));
  }

  private static String beforeWildcard(String pathPattern) {
    int wildcard = pathPattern.indexOf('*');
    return wildcard < 0 ? pathPattern : pathPattern.substring(0, wildcard);
  }

  @Override
  public List<String> enclosingPaths() {
    return enclosing.enclosingPaths();
  }
}
