package io.walfeed.filter;

import io.walfeed.common.PathPattern;
import java.util.List;

/** One path of the attribute {@code path} or {@code exclude-path}. */
final class WildcardPattern implements SeriesPattern {
  private final String text;
  private final PathPattern pattern;

  WildcardPattern(String text) {
    this.text = text;
    this.pattern = new PathPattern(text);
  }

  @Override
  public boolean mayOverlapDatabase(String database) {
    return pattern.matchesBelow(database);
  }

  @Override
  public boolean coversDatabase(String database) {
    return covers(database + ".**");
  }

  @Override
  public Match match(String device) {
    if (!pattern.matchesDevice(device)) {
      return Match.NONE;
    }
    return pattern.matchesEveryMeasurement() ? Match.ALL : Match.SOME_COLUMNS;
  }

  @Override
  public boolean matches(String device, String measurement) {
    return pattern.matchesMeasurement(measurement) && pattern.matchesDevice(device);
  }

  @Override
  public boolean covers(String pathPattern) {
    return pattern.covers(pathPattern);
  }

  @Override
  public List<String> narrow(String pathPattern) {
    if (covers(pathPattern)) {
      return List.of(pathPattern);
    }
    return pathPattern.contains("*") ? PathIntersection.of(pathPattern, text) : List.of();
  }

  @Override
  public List<String> enclosingPaths() {
    return List.of(text);
  }
}
