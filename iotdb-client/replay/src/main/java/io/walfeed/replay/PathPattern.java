package io.walfeed.replay;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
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

  private static Predicate<String> matcher(String node) {
    if (!isWild(node)) {
      return name -> unquote(name).equals(unquote(node));
    }
    String regex = Stream.of(node.split("\\*", -1)).map(Pattern::quote).collect(joining(".*"));
    return Pattern.compile(regex, Pattern.DOTALL).asMatchPredicate();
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
    List<String> path = split(device);
    return matches(0, nodes.size() - 1, path, 0)
        || (endsWithLevels() && matches(0, nodes.size(), path, 0));
  }

  boolean matchesMeasurement(String measurement) {
    return matchers.get(nodes.size() - 1).test(measurement);
  }

  boolean matchesEveryMeasurement() {
    return endsWithLevels() || nodes.get(nodes.size() - 1).equals("*");
  }

  private boolean matches(int node, int end, List<String> path, int level) {
    if (node == end || level == path.size()) {
      return node == end && level == path.size();
    }
    return matchers.get(node).test(path.get(level))
        && (matches(node + 1, end, path, level + 1)
            || (nodes.get(node).equals(LEVELS) && matches(node, end, path, level + 1)));
  }
}
