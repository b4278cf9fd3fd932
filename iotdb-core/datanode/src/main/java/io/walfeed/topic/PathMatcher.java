package io.walfeed.topic;

import com.google.common.base.Splitter;
import java.util.BitSet;
import java.util.List;

/**
 * A path pattern, matched in time that grows only with the product of both lengths. IoTDB's own
 * matcher backtracks at every {@code **}.
 *
 * <p>{@code **} stands for one level or more. A level that begins or ends with {@code *} is a name
 * in which each star stands for any characters. A state is the number of levels matched so far.
 */
public final class PathMatcher {
  private static final String ANY_LEVELS = "**";

  private final List<String> levels;

  public PathMatcher(List<String> levels) {
    this.levels = List.copyOf(levels);
  }

  public boolean matches(List<String> path) {
    return statesAfter(path).get(levels.size());
  }

  /** Whether some longer path can match. */
  public boolean mayMatchBelow(List<String> prefix) {
    BitSet states = statesAfter(prefix);
    return states.previousSetBit(levels.size() - 1) >= 0 || isOpenEnded(states);
  }

  /** Whether every longer path matches. */
  public boolean matchesAllBelow(List<String> prefix) {
    BitSet states = statesAfter(prefix);
    return isOpenEnded(states) || (endsWith(ANY_LEVELS) && states.get(levels.size() - 1));
  }

  /** Which of a device's measurements match. */
  public RowFilter.Match matchChildren(List<String> device) {
    BitSet states = statesAfter(device);
    boolean atLastLevel = states.get(levels.size() - 1);
    if (isOpenEnded(states) || (atLastLevel && (endsWith("*") || endsWith(ANY_LEVELS)))) {
      return RowFilter.Match.ALL;
    }
    return atLastLevel ? RowFilter.Match.SOME_COLUMNS : RowFilter.Match.NONE;
  }

  /** Whether a path can match both this and that pattern. Only a true answer can be wrong. */
  public boolean mayOverlap(List<String> other) {
    // reached[i][j]: some path matches the first i levels of this pattern and the first j of the
    // other.
    boolean[][] reached = new boolean[levels.size() + 1][other.size() + 1];
    reached[0][0] = true;
    for (int own = 1; own <= levels.size(); own++) {
      for (int its = 1; its <= other.size(); its++) {
        String left = levels.get(own - 1);
        String right = other.get(its - 1);
        reached[own][its] =
            (reached[own - 1][its - 1] && mayShareName(left, right))
                || (left.equals(ANY_LEVELS) && reached[own][its - 1])
                || (right.equals(ANY_LEVELS) && reached[own - 1][its]);
      }
    }
    return reached[levels.size()][other.size()];
  }

  private static boolean mayShareName(String left, String right) {
    return (hasWildcard(left) && hasWildcard(right))
        || matchesLevel(left, right)
        || matchesLevel(right, left);
  }

  private static boolean hasWildcard(String level) {
    return level.startsWith("*") || level.endsWith("*");
  }

  private boolean isOpenEnded(BitSet states) {
    return states.get(levels.size()) && endsWith(ANY_LEVELS);
  }

  private boolean endsWith(String level) {
    return levels.get(levels.size() - 1).equals(level);
  }

  private BitSet statesAfter(List<String> path) {
    BitSet states = new BitSet();
    states.set(0);
    for (String name : path) {
      BitSet next = new BitSet();
      for (int state = states.nextSetBit(0); state >= 0; state = states.nextSetBit(state + 1)) {
        if (state > 0 && levels.get(state - 1).equals(ANY_LEVELS)) {
          next.set(state);
        }
        if (state < levels.size() && matchesLevel(levels.get(state), name)) {
          next.set(state + 1);
        }
      }
      states = next;
    }
    return states;
  }

  private static boolean matchesLevel(String level, String name) {
    if (!hasWildcard(level)) {
      return level.equals(name);
    }
    List<String> parts = Splitter.on('*').splitToList(level);
    String last = parts.get(parts.size() - 1);
    int at = name.startsWith(parts.get(0)) ? parts.get(0).length() : -1;
    for (int part = 1; part < parts.size() - 1 && at >= 0; part++) {
      int found = name.indexOf(parts.get(part), at);
      at = found < 0 ? -1 : found + parts.get(part).length();
    }
    return at >= 0 && name.endsWith(last) && name.length() - last.length() >= at;
  }
}
