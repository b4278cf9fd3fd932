package io.walfeed.cli.check;

import io.walfeed.cli.check.SchemaQueries.NoAnswerException;
import io.walfeed.cli.check.UnmatchedTopics.Unmatched;
import io.walfeed.client.TopicInfo;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Whether a tree topic matches any series. SHOW TIMESERIES silently leaves out what the user has no
 * READ_SCHEMA on, so its empty answer alone proves nothing.
 */
final class TreeTopicCheck {
  private static final String ADMINISTRATOR = "root";
  private static final String NODE = "(?:[\\p{L}\\p{N}_*]++|`(?:[^`]|``)*+`)";

  /** A path that can go into a statement as it is. The groups are its parent and its last node. */
  private static final Pattern PATH =
      Pattern.compile("(root(?:\\." + NODE + ")*)\\.(" + NODE + ")");

  private final SchemaQueries queries;
  private final TopicInfo topic;

  TreeTopicCheck(SchemaQueries queries, TopicInfo topic) {
    this.queries = queries;
    this.topic = topic;
  }

  Optional<Unmatched> run() throws NoAnswerException {
    String key = topic.attributes().containsKey("pattern") ? "pattern" : "path";
    String value = topic.attributes().getOrDefault(key, "root.**").strip();
    List<String> paths = key.equals("path") ? List.of(value) : pathsStartingWith(value);
    for (String path : paths) {
      if (mayMatch(path)) {
        return Optional.empty();
      }
    }
    String hint = "none exists yet, or its spelling or letter case differs";
    boolean subtree = paths.get(paths.size() - 1).endsWith(".**");
    if (!subtree) {
      hint = "a path names whole series, so for all below it write '" + value + ".**'";
    }
    String cause = "matches no series with '%s'='%s'; %s".formatted(key, value, hint);
    return Optional.of(new Unmatched(topic.name(), cause, subtree && isInEmptyDatabase(value)));
  }

  private static List<String> pathsStartingWith(String prefix) {
    if (prefix.equals("root")) {
      return List.of("root.**");
    }
    return prefix.endsWith(".") ? List.of(prefix + "**") : List.of(prefix + "*", prefix + "*.**");
  }

  private boolean mayMatch(String path) throws NoAnswerException {
    Matcher parts = PATH.matcher(path);
    if (!parts.matches() || showsSeries(path)) {
      return true;
    }
    if (seesSchemaOf(path)) {
      return false;
    }
    // A topic's reader has READ_DATA on all of it, so the columns of a SELECT show whether any
    // series matches. That loads the schema of every match, so it is skipped where there could be
    // millions.
    if (path.contains("*") && !topic.streams().isEmpty()) {
      return true;
    }
    String select = "SELECT %s FROM %s WHERE time = 0".formatted(parts.group(2), parts.group(1));
    return !queries.tree(select).columns().isEmpty();
  }

  private boolean showsSeries(String path) throws NoAnswerException {
    return !queries.tree("SHOW TIMESERIES " + path + " LIMIT 1").rows().isEmpty();
  }

  private boolean seesSchemaOf(String path) throws NoAnswerException {
    if (queries.user().equals(ADMINISTRATOR)) {
      return true;
    }
    Privileges held = Privileges.ofTreeModel(queries);
    return held.coversPath("READ_SCHEMA", path) || held.coversPath("WRITE_SCHEMA", path);
  }

  private boolean isInEmptyDatabase(String path) throws NoAnswerException {
    for (String database : queries.tree("SHOW DATABASES").firstColumn()) {
      if ((path + ".").startsWith(database + ".")) {
        return !showsSeries(database + ".**");
      }
    }
    return false;
  }
}
