package io.walfeed.broker;

import io.walfeed.protocol.Failure;
import io.walfeed.topic.SeriesPattern;
import io.walfeed.topic.Topic;
import java.util.List;

/** Who may do what. The user comes from the connection, and is asked about on every request. */
final class Access {
  private final Host host;
  private final Subscriptions subscriptions;
  private final List<String> problems;

  Access(Host host, Subscriptions subscriptions, List<String> problems) {
    this.host = host;
    this.subscriptions = subscriptions;
    this.problems = problems;
  }

  String user() {
    String user = host.currentUser();
    if (user == null) {
      throw new Refusal(Failure.Code.DENIED, "log in before using an incremental topic");
    }
    return user;
  }

  void requireRead(Topic topic) {
    String user = user();
    if (!problems.isEmpty()) {
      throw new Refusal(
          Failure.Code.MISCONFIGURED,
          "DataNode %d serves no incremental topic until this is mended and it is restarted: %s"
              .formatted(host.facts().nodeId(), String.join("; ", problems)));
    }
    if (host.isAdministrator()) {
      return;
    }
    SeriesPattern series = topic.series();
    if (series == null) {
      requireExistingTables(user, topic);
    } else if (!host.mayRead(user, series.enclosingPath())) {
      throw new Refusal(
          Failure.Code.DENIED,
          "user %s needs the privilege READ_DATA on %s for topic %s"
              .formatted(user, series.enclosingPath(), topic.name()));
    }
  }

  private void requireExistingTables(String user, Topic topic) {
    for (String database : host.tableDatabases()) {
      if (topic.mayOverlap(database) && !host.maySelect(user, database, null)) {
        for (String table : host.tablesOf(database)) {
          if (topic.maySelectTable(table)) {
            requireSelect(user, topic, database, table);
          }
        }
      }
    }
  }

  private void requireSelect(String user, Topic topic, String database, String table) {
    if (!host.maySelect(user, database, table)) {
      throw new Refusal(
          Failure.Code.DENIED,
          ("user %s needs the privilege SELECT on %s.%s for topic %s; a grant on the database also covers tables"
                  + " that are created later")
              .formatted(user, database, table, topic.name()));
    }
  }

  /**
   * Asks again about what a poll is about to send. While it waited, a privilege may have been
   * revoked or a table created; and the WAL has the rows of tables that were dropped. On a refusal
   * the batches go back to their queues, so nothing is skipped.
   */
  void requireDeliverable(Member member, List<Poller.Gathered> batches) {
    if (batches.isEmpty() || host.isAdministrator()) {
      return;
    }
    try {
      for (Poller.Gathered batch : batches) {
        Topic topic = batch.source().subscription().topic;
        if (!topic.tableModel()) {
          requireRead(topic);
        }
        for (String table : batch.delivery().payload().tables()) {
          requireSelect(user(), topic, batch.source().queue().log().name().database(), table);
        }
      }
    } catch (RuntimeException refused) {
      batches.forEach(batch -> batch.source().queue().release(member));
      throw refused;
    }
  }

  boolean controls(Subscription subscription) {
    String user = host.currentUser();
    return user != null
        && (user.equals(subscription.registration.owner()) || host.isAdministrator());
  }

  void requireControl(Subscription subscription) {
    if (!controls(subscription)) {
      throw new Refusal(
          Failure.Code.DENIED,
          "group %s belongs to another user than %s; use another group"
              .formatted(subscription.key().group(), user()));
    }
  }

  /** The user's subscription, which may have expired. */
  Subscription open(Topic topic, String group) {
    requireRead(topic);
    Subscription subscription = subscriptions.find(GroupKey.of(topic, group));
    if (subscription == null) {
      throw new Refusal(
          Failure.Code.UNKNOWN_GROUP,
          "DataNode %d knows no group %s of topic %s: it was deleted, or never subscribed through a DataNode that has the Walfeed agent"
              .formatted(host.facts().nodeId(), group, topic.name()));
    }
    requireControl(subscription);
    return subscription;
  }

  Subscription openLive(Topic topic, String group) {
    Subscription subscription = open(topic, group);
    if (subscription.isExpired()) {
      throw new Refusal(Failure.Code.UNKNOWN_GROUP, String.valueOf(subscription.failure()));
    }
    return subscription;
  }
}
