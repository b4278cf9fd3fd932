package io.walfeed.common;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A tree model path, in which {@code *} matches within a level and {@code **} one level or more.
 * Matching takes time in proportion to the product of both lengths. IoTDB's own matcher backtracks
 * at every {@code **}.
 */
public final class PathPattern {
  private static final String LEVELS = "**";

  private final List<String> nodes;
  private final List<Predicate<String>> matchers;

  public PathPattern(String pattern) {
    nodes = split(pattern);
    matchers = nodes.stream().map(PathPattern::matcher).toList();
  }

  /** Splits at the dots outside backquotes, and keeps the backquotes. */
  public static List<String> split(String path) {
    return split(path, '.');
  }

  /** Splits at each separator outside backquotes. */
  public static List<String> split(String path, char separator) {
    List<String> nodes = new ArrayList<>();
    boolean quoted = false;
    int start = 0;
    for (int i = 0; i < path.length(); i++) {
      quoted ^= path.charAt(i) == '`';
      if (!quoted && path.charAt(i) == separator) {
        nodes.add(path.substring(start, i));
        start = i + 1;
      }
    }
    nodes.add(path.substring(start));
    return nodes;
  }

  public static String unquote(String node) {
    return node.length() > 2 && node.startsWith("`") && node.endsWith("`")
        ? node.substring(1, node.length() - 1).replace("``", "`")
        : node;
  }

  public static boolean hasWildcard(String node) {
    return !node.startsWith("`") && node.contains("*");
  }

  /** The path's levels, without backquotes. */
  public static List<String> names(String path) {
    return split(path).stream().map(PathPattern::unquote).toList();
  }

  /** Tests the names that one level of a pattern matches. */
  public static Predicate<String> matcher(String node) {
    if (!hasWildcard(node)) {
      String wanted = unquote(node);
      return name -> unquote(name).equals(wanted);
    }
    String[] pieces = node.split("\\*", -1);
    String last = pieces[pieces.length - 1];
    return name -> {
      int at = name.startsWith(pieces[0]) ? pieces[0].length() : -1;
      for (int i = 1; i < pieces.length - 1 && at >= 0; i++) {
        at = name.indexOf(pieces[i], at);
        at += at < 0 ? 0 : pieces[i].length();
      }
      return at >= 0 && name.length() - at >= last.length() && name.endsWith(last);
    };
  }

  /** The levels before the first wildcard, or else before the measurement. */
  public List<String> fixedLevels() {
    return nodes.stream().limit(nodes.size() - 1L).takeWhile(node -> !hasWildcard(node)).toList();
  }

  /** The only series that the pattern matches; null if it has a wildcard. */
  public @Nullable String exactSeries() {
    return nodes.stream().anyMatch(PathPattern::hasWildcard) ? null : String.join(".", nodes);
  }

  /** The only device that the pattern matches; null if it can match several. */
  public @Nullable String exactDevice() {
    List<String> device = nodes.subList(0, nodes.size() - 1);
    return endsWithLevels() || device.stream().anyMatch(PathPattern::hasWildcard)
        ? null
        : String.join(".", device);
  }

  public @Nullable String exactMeasurement() {
    String last = nodes.get(nodes.size() - 1);
    return hasWildcard(last) ? null : last;
  }

  private boolean endsWithLevels() {
    return nodes.get(nodes.size() - 1).equals(LEVELS);
  }

  /** A series matches if both its device and its measurement do. */
  public boolean matchesDevice(String device) {
    return nextNodes(device).get(nodes.size() - 1);
  }

  /** Whether the pattern can match a series that lies below the path. */
  public boolean matchesBelow(String path) {
    return !nextNodes(path).get(0, nodes.size()).isEmpty();
  }

  public boolean matchesMeasurement(String measurement) {
    return matchers.get(nodes.size() - 1).test(measurement);
  }

  public boolean matchesEveryMeasurement() {
    return endsWithLevels() || nodes.get(nodes.size() - 1).equals("*");
  }

  /** Whether it matches every path that the other pattern does. A no can be wrong. */
  public boolean covers(String pattern) {
    return nextNodes(pattern).get(nodes.size());
  }

  /** A wildcard is matched only by one that is at least as wide. */
  private boolean matchesLevel(int index, String level) {
    String node = nodes.get(index);
    if (!hasWildcard(level)) {
      return matchers.get(index).test(level);
    }
    return node.equals(LEVELS) || node.equals(level) || (node.equals("*") && !level.equals(LEVELS));
  }

  /** The indexes of the nodes that may match the level after the path. It never backtracks. */
  private BitSet nextNodes(String path) {
    BitSet states = new BitSet();
    states.set(0);
    for (String level : split(path)) {
      BitSet next = new BitSet();
      for (int i = states.nextSetBit(0); i >= 0 && i < nodes.size(); i = states.nextSetBit(i + 1)) {
        if (matchesLevel(i, level)) {
          next.set(nodes.get(i).equals(LEVELS) ? i : i + 1, i + 2);
        }
      }
      states = next;
    }
    return states;
  }

  /** The last level of a path, with its quotes. */
  public static String lastLevel(String path) {
    if (!path.endsWith("`")) {
      return path.substring(path.lastIndexOf('.') + 1);
    }
    List<String> levels = split(path);
    return levels.get(levels.size() - 1);
  }

  /** The levels with which both paths begin. */
  public static List<String> commonStart(List<String> a, List<String> b) {
    int mismatch = Arrays.mismatch(a.toArray(), b.toArray());
    return mismatch < 0 ? a : a.subList(0, mismatch);
  }
}
