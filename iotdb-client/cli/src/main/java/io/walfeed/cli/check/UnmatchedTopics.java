package io.walfeed.cli.check;

import io.walfeed.cli.check.SchemaQueries.NoAnswerException;
import io.walfeed.client.IotdbRelease;
import io.walfeed.client.Source;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds the topics that match no series or table. The result is only a warning, so the search has a
 * deadline, and skips a topic where it cannot be sure.
 */
public final class UnmatchedTopics {
  private static final Logger LOG = LoggerFactory.getLogger(UnmatchedTopics.class);
  private static final long DEADLINE_MS = 10_000;

  /**
   * A topic that matches nothing.
   *
   * @param awaitsFirstWrite its database exists and is still empty, which suggests no mistake
   */
  public record Unmatched(String topic, String cause, boolean awaitsFirstWrite) {
    public String message() {
      return "topic " + topic + " " + cause;
    }
  }

  private final SchemaQueries queries;
  private final List<Unmatched> found = new CopyOnWriteArrayList<>();

  private UnmatchedTopics(SchemaQueries queries) {
    this.queries = queries;
  }

  public static List<Unmatched> of(Source source, TopicInfo topic) {
    return search(source, search -> search.check(topic));
  }

  public static List<Unmatched> among(
      Source source, WalfeedAdmin admin, Collection<String> topics) {
    return search(source, search -> search.check(admin, topics));
  }

  /** All the topics or, for a user who may not list them, those of the user's groups. */
  public static List<Unmatched> all(Source source, WalfeedAdmin admin) {
    return search(source, search -> search.check(admin, search.topicNames(admin)));
  }

  private static List<Unmatched> search(Source source, Consumer<UnmatchedTopics> work) {
    UnmatchedTopics search = new UnmatchedTopics(new SchemaQueries(source, DEADLINE_MS));
    Runnable task =
        () -> {
          try (search.queries) {
            work.accept(search);
          } catch (RuntimeException e) {
            LOG.debug("Could not check what the topics match", e);
          }
        };
    Thread thread = new Thread(task, "walfeed-topic-check");
    thread.setDaemon(true);
    thread.start();
    try {
      thread.join(DEADLINE_MS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return List.copyOf(search.found);
  }

  private List<String> topicNames(WalfeedAdmin admin) {
    try {
      Set<String> names = new TreeSet<>(queries.tree("SHOW TOPICS").firstColumn());
      // From 2.0.4 each dialect lists only its own topics.
      if (admin.releases().values().stream().allMatch(IotdbRelease::hasTableModel)) {
        names.addAll(tableTopicNames(admin));
      }
      return List.copyOf(names);
    } catch (NoAnswerException e) {
      return topicsOfGroups(admin);
    }
  }

  private List<String> tableTopicNames(WalfeedAdmin admin) {
    try {
      return queries.table("SHOW TOPICS").firstColumn();
    } catch (NoAnswerException e) {
      return topicsOfGroups(admin);
    }
  }

  private static List<String> topicsOfGroups(WalfeedAdmin admin) {
    return admin.status().groups().stream().map(group -> group.topic()).distinct().toList();
  }

  private void check(WalfeedAdmin admin, Collection<String> topics) {
    for (String name : topics) {
      try {
        check(admin.describe(name));
      } catch (WalfeedException e) {
        LOG.debug("Topic {} is not incremental, or not this user's to read", name, e);
      }
    }
  }

  private void check(TopicInfo topic) {
    if (!topic.missingNodes().isEmpty()) {
      // The schema that such a node holds may be just what the topic matches.
      return;
    }
    try {
      (topic.tableModel()
              ? new TableTopicCheck(queries, topic).run()
              : new TreeTopicCheck(queries, topic).run())
          .ifPresent(found::add);
    } catch (NoAnswerException | RuntimeException e) {
      LOG.debug("Could not check what topic {} matches", topic.name(), e);
    }
  }
}
