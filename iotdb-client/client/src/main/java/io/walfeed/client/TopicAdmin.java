package io.walfeed.client;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.common.Identifiers;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;

/** The part of {@link WalfeedAdmin} that lists, creates, alters and drops topics. */
record TopicAdmin(ClusterConnections cluster) {
  /** Whether each is of the table model, by name. */
  SortedMap<String, Boolean> list() {
    SortedMap<String, Boolean> topics = new TreeMap<>();
    askOne(RequestType.LIST_TOPICS, new Requests.Empty(), Replies.Topics.class, "list topics")
        .topics()
        .forEach(topic -> topics.put(topic.name(), topic.tableModel()));
    return topics;
  }

  void create(String name, boolean tableModel, Map<String, String> attributes) {
    Map<String, String> all = new TreeMap<>(attributes);
    String mode = "incremental";
    for (String key : attributes.keySet()) {
      mode = key.strip().equalsIgnoreCase("mode") ? requireNonNull(all.remove(key)) : mode;
    }
    if (!mode.strip().matches("(?i)incremental|consensus")) {
      throw new WalfeedException(
          Kind.REFUSED, "Walfeed creates only incremental topics, not '" + mode + "' ones");
    }
    all.put("mode", mode);
    String with =
        all.entrySet().stream()
            .map(one -> literal(one.getKey()) + "=" + literal(one.getValue()))
            .collect(joining(", "));
    execute("CREATE TOPIC %s WITH (%s)".formatted(quote(name, tableModel), with), tableModel);
  }

  /** From 2.0.4 a topic is seen only in its own dialect. */
  void drop(String name, boolean tableModel) {
    execute("DROP TOPIC " + quote(name, tableModel), tableModel);
  }

  private static String quote(String name, boolean tableModel) {
    return tableModel ? Identifiers.quote(name) : Identifiers.backquote(name);
  }

  private static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }

  private void execute(String sql, boolean tableModel) {
    withConnection(
        tableModel,
        connection -> {
          connection.execute(sql);
          return true;
        });
  }

  void alter(String name, Map<String, String> set, Collection<String> unset) {
    Requests.AlterTopic request = new Requests.AlterTopic(name, set, List.copyOf(unset));
    int revision =
        askOne(RequestType.ALTER_TOPIC, request, Replies.Altered.class, "alter a topic").revision();
    // The ConfigNode does not fail a change that a DataNode has missed; it tells that one later.
    Requests.Describe describe = new Requests.Describe(name, null);
    Set<Integer> behind = new TreeSet<>(cluster.nodes());
    cluster
        .onEach(
            behind,
            node -> cluster.call(node, RequestType.DESCRIBE, describe, Replies.Description.class))
        .answers()
        .entrySet()
        .stream()
        .filter(answer -> revisionOf(answer.getValue()) >= revision)
        .forEach(answer -> behind.remove(answer.getKey()));
    if (!behind.isEmpty()) {
      throw new WalfeedException(
          Kind.UNAVAILABLE,
          ("the change of topic %s is stored, but DataNodes %s have not confirmed it; they apply it"
                  + " when the ConfigNode next reaches them. Repeat the change to check")
              .formatted(name, behind));
    }
  }

  static int revisionOf(Replies.Description description) {
    return Objects.requireNonNullElse(description.revision(), 0);
  }

  long countMatches(TopicSelection selection) {
    return withConnection(
        selection.tableModel(),
        connection -> {
          HistoryReader reader = new HistoryReader(connection, selection);
          reader.requireReadAccess();
          LongAdder count = new LongAdder();
          for (String database : reader.databases()) {
            if (selection.tableModel()) {
              count.add(reader.tables(database).size());
            } else {
              reader.schema.scanSeriesIn(
                  database, (device, series) -> count.add(series.delivered() ? 1 : 0));
            }
          }
          return count.sum();
        });
  }

  private <T> T withConnection(boolean tableModel, Function<SqlConnection, T> work) {
    try (SqlConnection connection =
        new SqlConnector(cluster.source()).open(cluster.runningAddresses(), tableModel)) {
      return work.apply(connection);
    } catch (QueryException e) {
      throw e.asWalfeedException();
    }
  }

  /** Asks the first DataNode that answers. */
  private <T> T askOne(RequestType type, Object request, Class<T> reply, String purpose) {
    FanOut.Results<Replies.Hello> up = cluster.onEach(cluster.refreshNodes(), cluster::hello);
    if (up.answers().isEmpty()) {
      up.throwAnyFailure();
    }
    int node = Collections.min(up.answers().keySet());
    if (!Feature.parse(requireNonNull(up.answers().get(node)).features())
        .contains(Feature.TOPICS)) {
      throw new WalfeedException(
          Kind.REFUSED,
          "the Walfeed agent of DataNode %d is too old to %s; upgrade it".formatted(node, purpose));
    }
    if (type == RequestType.ALTER_TOPIC) {
      cluster.requireNoneFrozen(up.failures().keySet(), purpose);
    }
    return cluster.call(node, type, request, reply);
  }
}
