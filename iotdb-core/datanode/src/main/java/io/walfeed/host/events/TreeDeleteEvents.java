package io.walfeed.host.events;

import com.google.common.base.CharMatcher;
import io.walfeed.host.support.IotdbSyntax;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.protocol.Event;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iotdb.commons.path.PartialPath;
import org.apache.iotdb.commons.path.PathPatternUtil;

/**
 * Converts a delete of the tree model into events. They describe what IoTDB really removes, which
 * is not always what the statement names.
 */
final class TreeDeleteEvents {
  private static final CharMatcher REGEX_SYNTAX = CharMatcher.anyOf("\\.[]{}()+?^$|");

  private TreeDeleteEvents() {}

  /** A delete for the paths whose effect is known, and a notice for the others. */
  static List<Event> describe(
      List<? extends PartialPath> paths, long startTime, long endTime, String database) {
    PartialPath wholeDatabase = IotdbSyntax.parse(database + ".**");
    Set<String> deleted = new LinkedHashSet<>();
    Set<String> uncertain = new LinkedHashSet<>();
    for (PartialPath path : paths) {
      String[] nodes = path.getNodes();
      String[] widened = widen(nodes);
      if (path.matchFullPath(wholeDatabase)) {
        // IoTDB makes this same test, treating "**" as a plain name, so root.db.* also empties the
        // whole region. Regions that the delete does not reach keep their rows, and a consumer may
        // not be able to tell which rows those are.
        if (path.include(wholeDatabase)) {
          deleted.add(wholeDatabase.getFullPath());
        } else {
          deleted.add(path.getFullPath());
          uncertain.add(wholeDatabase.getFullPath());
        }
      } else if (widened == nodes
          && (RunningAgent.profile().partialWildcards() || !hasPartialWildcard(nodes))) {
        deleted.add(path.getFullPath());
      } else {
        uncertain.add(String.join(".", widened));
        if (matchesItself(path)) {
          deleted.add(path.getFullPath());
        }
      }
    }
    List<Event> events = new ArrayList<>();
    if (!deleted.isEmpty()) {
      events.add(event(Event.Kind.DELETE, deleted, startTime, endTime));
    }
    if (!uncertain.isEmpty()) {
      events.add(event(Event.Kind.UNCERTAIN_DELETE, uncertain, startTime, endTime));
    }
    return events;
  }

  /**
   * For rows in memory, the host reads the measurement, and any level with a wildcard, as a regular
   * expression. For flushed rows it compares names.
   *
   * @return the same array if that makes no difference, or else one with {@code *} at those levels
   */
  private static String[] widen(String[] nodes) {
    String[] widened = nodes;
    for (int level = 0; level < nodes.length; level++) {
      String node = nodes[level];
      boolean isRegex = level == nodes.length - 1 || PathPatternUtil.hasWildcard(node);
      boolean quotedStar = node.contains("`") && node.contains("*");
      if (isRegex && (quotedStar || REGEX_SYNTAX.matchesAnyOf(node))) {
        widened = widened == nodes ? nodes.clone() : widened;
        widened[level] = "*";
      }
    }
    return widened;
  }

  private static boolean hasPartialWildcard(String[] nodes) {
    return Stream.of(nodes)
        .anyMatch(node -> node.contains("*") && !node.equals("*") && !node.equals("**"));
  }

  /** Whether the named series is certainly deleted, whatever else is. */
  private static boolean matchesItself(PartialPath path) {
    // A dot or a star matches itself, among others. Any other syntax may not, or may not compile.
    return !path.hasWildcard()
        && REGEX_SYNTAX.and(CharMatcher.isNot('.')).matchesNoneOf(path.getTailNode());
  }

  private static Event event(Event.Kind kind, Set<String> paths, long startTime, long endTime) {
    return new Event(kind, List.copyOf(paths), null, List.of(), List.of(), startTime, endTime);
  }
}
