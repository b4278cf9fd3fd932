package io.walfeed.group;

import io.walfeed.protocol.Failure;
import io.walfeed.topic.Topic;
import io.walfeed.topic.TopicRevision;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Checks each request against IoTDB's privileges and the group's owner. Nothing is cached. */
public final class AccessControl {
  private final Authorizer authorizer;
  private final int nodeId;
  private final TopicRegistry topics;
  private final SubscriptionRegistry subscriptions;
  private final List<String> problems;

  /** While there are problems, no topic is served. The caller may add to that list later. */
  public AccessControl(
      Authorizer authorizer,
      int nodeId,
      TopicRegistry topics,
      SubscriptionRegistry subscriptions,
      List<String> problems) {
    this.authorizer = authorizer;
    this.nodeId = nodeId;
    this.topics = topics;
    this.subscriptions = subscriptions;
    this.problems = problems;
  }

  public String requireUser() {
    String user = authorizer.currentUser();
    if (user == null) {
      throw new RequestRefusedException(
          Failure.Code.DENIED, "log in before using an incremental topic");
    }
    return user;
  }

  /** It throws for anything but a missing privilege. */
  public boolean mayRead(Topic topic) {
    try {
      requireRead(topic);
      return true;
    } catch (RequestRefusedException e) {
      if (e.code() != Failure.Code.DENIED) {
        throw e;
      }
      return false;
    }
  }

  public void requireRead(Topic topic) {
    requireRead(topic, topic.current());
  }

  void requireRead(Topic topic, TopicRevision revision) {
    String user = requireUser();
    if (!problems.isEmpty()) {
      throw new RequestRefusedException(
          Failure.Code.MISCONFIGURED,
          "DataNode %d serves no incremental topic until this is fixed and it is restarted: %s"
              .formatted(nodeId, String.join("; ", problems)));
    }
    if (authorizer.isAdministrator()) {
      return;
    }
    if (revision.tableModel()) {
      requireSelectOnExistingTables(user, topic, revision);
    }
    for (String path : revision.selector().pathsToRead()) {
      if (!authorizer.mayRead(user, path)) {
        throw new RequestRefusedException(
            Failure.Code.DENIED,
            "user %s needs the privilege READ_DATA on %s for topic %s"
                .formatted(user, path, topic.name()));
      }
    }
  }

  private void requireSelectOnExistingTables(String user, Topic topic, TopicRevision revision) {
    for (String database : authorizer.tableDatabases()) {
      if (revision.mayOverlap(database) && !authorizer.maySelect(user, database, null)) {
        for (String table : authorizer.tablesOf(database)) {
          if (revision.maySelectTable(table)) {
            requireSelect(user, topic, database, table);
          }
        }
      }
    }
  }

  private void requireSelect(String user, Topic topic, String database, String table) {
    if (!authorizer.maySelect(user, database, table)) {
      throw new RequestRefusedException(
          Failure.Code.DENIED,
          ("user %s needs the privilege SELECT on %s.%s for topic %s; a grant on the database also covers tables"
                  + " that are created later")
              .formatted(user, database, table, topic.name()));
    }
  }

  /**
   * Checks a batch just before it is sent. While the poll waited, a privilege may have been revoked
   * or a table created; and the WAL also has the rows of tables that were dropped, and of what an
   * earlier revision of the topic selected.
   */
  public void requireDeliverable(
      Topic topic, TopicRevision inForce, String database, Collection<String> tables) {
    if (!topic.tableModel()) {
      requireRead(topic);
      if (inForce != topic.current()) {
        requireRead(topic, inForce);
      }
    }
    for (String table : tables) {
      requireSelect(requireUser(), topic, database, table);
    }
  }

  /** See {@link Authorizer#currentAddress}. */
  public @Nullable String currentAddress() {
    return authorizer.currentAddress();
  }

  public boolean isAdministrator() {
    return authorizer.isAdministrator();
  }

  /** Whether the user owns the group, or is the administrator. */
  public boolean mayControl(Subscription subscription) {
    String user = authorizer.currentUser();
    return user != null
        && (user.equals(subscription.registration().owner()) || authorizer.isAdministrator());
  }

  public void requireControl(Subscription subscription) {
    if (!mayControl(subscription)) {
      throw new RequestRefusedException(
          Failure.Code.DENIED,
          "group %s belongs to another user than %s; use another group"
              .formatted(subscription.key().group(), requireUser()));
    }
  }

  /** Finds a subscription that the user may read and control. It may have expired. */
  public Subscription open(String topicName, String group) {
    Topic topic = topics.requireIncremental(topicName);
    requireRead(topic);
    Subscription subscription = subscriptions.find(GroupKey.of(topic, group));
    if (subscription == null) {
      throw new RequestRefusedException(
          Failure.Code.UNKNOWN_GROUP,
          "DataNode %d knows no group %s of topic %s: it was deleted, or never subscribed through a DataNode that has the Walfeed agent"
              .formatted(nodeId, group, topic.name()));
    }
    requireControl(subscription);
    return subscription;
  }

  public Subscription openUnexpired(String topic, String group) {
    Subscription subscription = open(topic, group);
    if (subscription.isExpired()) {
      throw new RequestRefusedException(
          Failure.Code.UNKNOWN_GROUP, String.valueOf(subscription.failure()));
    }
    return subscription;
  }
}
