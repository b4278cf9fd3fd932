package io.walfeed.filter;

import java.util.List;

/** The series that match one of the included patterns, and none of the excluded. */
record PatternList(List<SeriesPattern> included, List<SeriesPattern> excluded)
    implements SeriesPattern {
  @Override
  public boolean mayOverlapDatabase(String database) {
    return included.stream().anyMatch(one -> one.mayOverlapDatabase(database))
        && excluded.stream().noneMatch(one -> one.coversDatabase(database));
  }

  @Override
  public boolean coversDatabase(String database) {
    return included.stream().anyMatch(one -> one.coversDatabase(database))
        && excluded.stream().noneMatch(one -> one.mayOverlapDatabase(database));
  }

  @Override
  public Match match(String device) {
    Match in = most(included, device);
    Match out = in == Match.NONE ? Match.NONE : most(excluded, device);
    if (out == Match.NONE) {
      return in;
    }
    return out == Match.ALL ? Match.NONE : Match.SOME_COLUMNS;
  }

  private static Match most(List<SeriesPattern> patterns, String device) {
    Match most = Match.NONE;
    for (SeriesPattern pattern : patterns) {
      Match match = pattern.match(device);
      if (match == Match.ALL) {
        return match;
      }
      most = match == Match.NONE ? most : match;
    }
    return most;
  }

  @Override
  public boolean matches(String device, String measurement) {
    return included.stream().anyMatch(one -> one.matches(device, measurement))
        && excluded.stream().noneMatch(one -> one.matches(device, measurement));
  }

  @Override
  public boolean covers(String pathPattern) {
    return included.stream().anyMatch(one -> one.covers(pathPattern))
        && excluded.stream().allMatch(one -> one.narrow(pathPattern).isEmpty());
  }

  @Override
  public List<String> narrow(String pathPattern) {
    List<String> parts =
        included.stream().flatMap(one -> one.narrow(pathPattern).stream()).toList();
    return PathIntersection.withoutCovered(parts).stream()
        .filter(part -> excluded.stream().noneMatch(one -> one.covers(part)))
        .toList();
  }

  @Override
  public List<String> enclosingPaths() {
    return included.stream().flatMap(one -> one.enclosingPaths().stream()).distinct().toList();
  }
}
