package io.walfeed.replay;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A path of the tree model, in which {@code *} stands within a level and {@code **} for levels. */
final class PathPattern {
  private static final String LEVELS = "**";

  private final List<String> nodes;
  private final List<Predicate<String>> matchers;

  PathPattern(String pattern) {
    nodes = split(pattern);
    matchers = nodes.stream().map(PathPattern::matcher).toList();
  }

  /** Splits at the dots outside backquotes, and keeps the backquotes. */
  static List<String> split(String path) {
    List<String> nodes = new ArrayList<>();
    boolean quoted = false;
    int start = 0;
    for (int i = 0; i < path.length(); i++) {
      quoted ^= path.charAt(i) == '`';
      if (!quoted && path.charAt(i) == '.') {
        nodes.add(path.substring(start, i));
        start = i + 1;
      }
    }
    nodes.add(path.substring(start));
    return nodes;
  }

  static String unquote(String node) {
    return node.length() > 2 && node.startsWith("`") && node.endsWith("`")
        ? node.substring(1, node.length() - 1).replace("``", "`")
        : node;
  }

  private static boolean isWild(String node) {
    return !node.startsWith("`") && node.contains("*");
  }

  /** The levels, without backquotes. */
  static List<String> names(String path) {
    return split(path).stream().map(PathPattern::unquote).toList();
  }

  private static Predicate<String> matcher(String node) {
    if (!isWild(node)) {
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
  List<String> fixedLevels() {
    return nodes.stream().limit(nodes.size() - 1L).takeWhile(node -> !isWild(node)).toList();
  }

  /** The only series that it can match, if it has no wildcard. */
  @Nullable String exactSeries() {
    return nodes.stream().anyMatch(PathPattern::isWild) ? null : String.join(".", nodes);
  }

  /** The only device that it can match, if it names one. */
  @Nullable String exactDevice() {
    List<String> device = nodes.subList(0, nodes.size() - 1);
    return endsWithLevels() || device.stream().anyMatch(PathPattern::isWild)
        ? null
        : String.join(".", device);
  }

  @Nullable String exactMeasurement() {
    String last = nodes.get(nodes.size() - 1);
    return isWild(last) ? null : last;
  }

  private boolean endsWithLevels() {
    return nodes.get(nodes.size() - 1).equals(LEVELS);
  }

  /** A series matches if both its device and its measurement do. */
  boolean matchesDevice(String device) {
    return reached(device).get(nodes.size() - 1);
  }

  /** Whether it can match a series that lies below the path. */
  boolean matchesBelow(String path) {
    return !reached(path).get(0, nodes.size()).isEmpty();
  }

  boolean matchesMeasurement(String measurement) {
    return matchers.get(nodes.size() - 1).test(measurement);
  }

  boolean matchesEveryMeasurement() {
    return endsWithLevels() || nodes.get(nodes.size() - 1).equals("*");
  }

  /** The numbers of the nodes that may match the level after the path. It never backtracks. */
  private BitSet reached(String path) {
    BitSet reached = new BitSet();
    reached.set(0);
    for (String level : split(path)) {
      BitSet next = new BitSet();
      for (int node = reached.nextSetBit(0);
          node >= 0 && node < nodes.size();
          node = reached.nextSetBit(node + 1)) {
        if (matchers.get(node).test(level)) {
          next.set(nodes.get(node).equals(LEVELS) ? node : node + 1, node + 2);
        }
      }
      reached = next;
    }
    return reached;
  }
}
