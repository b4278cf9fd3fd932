package io.walfeed.cli.check;

import io.walfeed.cli.check.SchemaQueries.NoAnswerException;
import io.walfeed.cli.check.UnmatchedTopics.Unmatched;
import io.walfeed.client.TableFilter;
import io.walfeed.client.TopicInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Whether a table topic matches any table. From 2.0.2 IoTDB lists only the databases and tables
 * that the user has a privilege on, so an empty list alone proves nothing.
 */
final class TableTopicCheck {
  private static final int NAMES_SHOWN = 5;

  private final SchemaQueries queries;
  private final TopicInfo topic;

  TableTopicCheck(SchemaQueries queries, TopicInfo topic) {
    this.queries = queries;
    this.topic = topic;
  }

  Optional<Unmatched> run() throws NoAnswerException {
    List<String> databases = new ArrayList<>(queries.table("SHOW DATABASES").firstColumn());
    databases.removeAll(List.of("information_schema", "__audit"));
    TableFilter filter = topic.tableFilter();
    List<String> matched = databases.stream().filter(filter::selectsDatabase).toList();
    if (matched.isEmpty()) {
      return seesAllTablesOf(matched) ? unmatched("database", databases, false) : Optional.empty();
    }

    List<String> tables = new ArrayList<>();
    for (String database : matched) {
      List<String> own =
          queries.table("SHOW TABLES FROM \"" + database.replace("\"", "\"\"") + '"').firstColumn();
      if (own.stream().anyMatch(filter::selectsTable)) {
        return Optional.empty();
      }
      tables.addAll(own);
    }
    return seesAllTablesOf(matched)
        ? unmatched("table", tables, tables.isEmpty())
        : Optional.empty();
  }

  /** An expression that is more than a name may match a database that is hidden. */
  private boolean seesAllTablesOf(List<String> matched) throws NoAnswerException {
    Privileges held = Privileges.ofTableModel(queries).orElse(null);
    return held == null
        || held.has("SELECT", Privileges.ANY_TABLE)
        || (matched.size() == 1
            && matched.get(0).equalsIgnoreCase(attribute("database"))
            && held.has("SELECT", matched.get(0) + ".*"));
  }

  private String attribute(String key) {
    return topic.attributes().getOrDefault(key, ".*");
  }

  private Optional<Unmatched> unmatched(String key, List<String> names, boolean awaitsFirstWrite) {
    String hint = "none exists yet";
    if (!names.isEmpty()) {
      List<String> shown = names.stream().distinct().sorted().limit(NAMES_SHOWN).toList();
      hint =
          "it is a regular expression that must match a whole name, such as "
              + String.join(" or ", shown);
    }
    String cause = "matches no %s with '%s'='%s'; %s".formatted(key, key, attribute(key), hint);
    return Optional.of(new Unmatched(topic.name(), cause, awaitsFirstWrite));
  }
}
