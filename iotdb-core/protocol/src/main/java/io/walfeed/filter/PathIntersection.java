package io.walfeed.filter;

import io.walfeed.common.PathPattern;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Narrows a path pattern to the series that another matches too. */
final class PathIntersection {
  private static final String LEVELS = "**";

  /** Several {@code **} on both sides can interleave in very many ways. */
  private static final int MOST_WAYS = 32;

  private static final int MOST_LEVELS = 256;

  private final List<String> own;
  private final List<String> other;

  /** Whether some path matches both patterns from these levels on. */
  private final boolean[][] leadsToEnd;

  private final Set<String> found = new LinkedHashSet<>();
  private int ways;

  private PathIntersection(String pattern, String limit) {
    own = PathPattern.split(pattern);
    other = PathPattern.split(limit);
    leadsToEnd = new boolean[own.size() + 1][other.size() + 1];
    leadsToEnd[own.size()][other.size()] = true;
    for (int i = own.size() - 1; i >= 0; i--) {
      for (int j = other.size() - 1; j >= 0; j--) {
        leadsToEnd[i][j] =
            (leadsToEnd[i + 1][j + 1] && meet(own.get(i), other.get(j)) != null)
                || (own.get(i).equals(LEVELS) && leadsToEnd[i][j + 1])
                || (other.get(j).equals(LEVELS) && leadsToEnd[i + 1][j]);
      }
    }
  }

  /** See {@link SeriesPattern#narrow}. */
  static List<String> of(String pattern, String limit) {
    PathIntersection search = new PathIntersection(pattern, limit);
    if (!search.leadsToEnd[0][0]) {
      return List.of();
    }
    boolean fits = search.own.size() + search.other.size() <= MOST_LEVELS;
    if (fits) {
      search.walk(0, 0, "");
    }
    return fits && search.ways <= MOST_WAYS
        ? withoutCovered(List.copyOf(search.found))
        : List.of(pattern);
  }

  /** Leaves out each pattern that another one covers. */
  static List<String> withoutCovered(List<String> patterns) {
    List<String> kept = new ArrayList<>();
    for (String next : patterns) {
      if (kept.stream().noneMatch(one -> new PathPattern(one).covers(next))) {
        kept.removeIf(new PathPattern(next)::covers);
        kept.add(next);
      }
    }
    return kept;
  }

  private void walk(int i, int j, String path) {
    if (!leadsToEnd[i][j] || ways > MOST_WAYS) {
      return;
    }
    if (i == own.size()) {
      ways++;
      found.add(path);
      return;
    }
    String level = meet(own.get(i), other.get(j));
    if (level != null) {
      String longer = path.isEmpty() ? level : path + "." + level;
      walk(i + 1, j + 1, longer);
      if (own.get(i).equals(LEVELS)) {
        walk(i, j + 1, longer);
      }
      if (other.get(j).equals(LEVELS)) {
        walk(i + 1, j, longer);
      }
    }
  }

  /** The level for the names that match both; null if there is none. */
  private static @Nullable String meet(String own, String other) {
    if (own.equals(LEVELS) || (own.equals("*") && !other.equals(LEVELS))) {
      return other;
    }
    if (PathPattern.hasWildcard(other)) {
      return PathPattern.hasWildcard(own) || PathPattern.matcher(other).test(own) ? own : null;
    }
    return PathPattern.matcher(own).test(other) ? other : null;
  }
}
