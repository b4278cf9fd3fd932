package io.walfeed.broker;

import io.walfeed.protocol.Failure;
import io.walfeed.transcode.ConsumerDialect;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Fits one release's consumer to another release's host. The agent writes an incremental topic's
 * messages in any dialect, but the host keeps the consumers, and writes a stock topic's in its own.
 */
final class ConsumerPairing {
  private static final String DIALECT = "sql-dialect";
  private static final String HEARTBEAT_INTERVAL = "heartbeat-interval-ms";
  private static final String USER = "username";
  private static final String TABLE = "table";

  private final Host host;
  private final Topics topics;

  ConsumerPairing(Host host, Topics topics) {
    this.host = host;
    this.topics = topics;
  }

  /** Where the host keeps a user with each consumer, or serves none, nobody may go unnamed. */
  boolean needsLogin() {
    return hostKeepsUsers() || !host.facts().iotdb().stockTopics();
  }

  private boolean hostKeepsUsers() {
    return host.facts().consumers() == ConsumerDialect.CURRENT;
  }

  /** Tells who the consumer is, and changes its attributes to those that the host should get. */
  ClientSession.Identity admit(
      String group, String consumer, Map<String, @Nullable String> attributes) {
    String loginDialect = host.loginDialect();
    ConsumerDialect generation = generationOf(attributes, loginDialect);
    Host.StoredLogin stored = hostKeepsUsers() ? host.storedLogin(group) : null;
    // The host would log a password, and store it in clear on the ConfigNode. But it admits to a
    // group only the login that the members have, which may be from before the agent or an upgrade.
    if (stored == null || !stored.password()) {
      attributes.keySet().removeIf(key -> key.toLowerCase(Locale.ROOT).contains("password"));
    }
    if (hostKeepsUsers()) {
      attributes.keySet().removeIf(key -> key.toLowerCase(Locale.ROOT).endsWith(USER));
      if (stored == null || stored.user()) {
        // A stock topic's Pipe runs with this user's privileges, so it is not the consumer's to
        // say.
        attributes.put(USER, host.currentUser());
      }
      attributes.putIfAbsent(DIALECT, Objects.requireNonNullElse(loginDialect, "tree"));
    }
    if (host.facts().consumers() != ConsumerDialect.LEGACY) {
      // 2.0.10 drops a consumer that it has not heard from for three heartbeats, and it does not
      // hear our polls. An earlier client does not say how far apart its heartbeats are.
      attributes.putIfAbsent(HEARTBEAT_INTERVAL, Long.toString(TimeUnit.DAYS.toMillis(1)));
    }
    return new ClientSession.Identity(
        group, consumer, generation, TABLE.equals(attributes.get(DIALECT)));
  }

  /** 2.0.3 names its user, and 2.0.4 also its dialect. */
  private static ConsumerDialect generationOf(
      Map<String, @Nullable String> attributes, @Nullable String loginDialect) {
    if (attributes.containsKey(DIALECT)) {
      return ConsumerDialect.CURRENT;
    }
    if (loginDialect == null) {
      return ConsumerDialect.TREE_ONLY;
    }
    return attributes.containsKey(USER) ? ConsumerDialect.CURRENT : ConsumerDialect.LEGACY;
  }

  /** A topic that does not exist is left for the host to report. */
  void requireServable(ClientSession.Identity who, String topic) {
    if (!topics.exists(topic)) {
      return;
    }
    if (!topics.isIncremental(topic)) {
      requireStockServable(who, topic);
    }
    boolean tableTopic = topics.isTableModel(topic);
    if (tableTopic && who.generation() == ConsumerDialect.TREE_ONLY) {
      throw refusal(
          "topic %s is of the table model, which a consumer of IoTDB 1.3 cannot read; use a client of 2.0"
              .formatted(topic));
    }
    if (hostKeepsUsers() && tableTopic != who.tableDialect()) {
      throw refusal(
          "this IoTDB shows topic %s only to a consumer of the %s model; use one, from a client of 2.0.3 or later"
              .formatted(topic, tableTopic ? TABLE : "tree"));
    }
  }

  private void requireStockServable(ClientSession.Identity who, String topic) {
    if (!host.facts().iotdb().stockTopics()) {
      throw refusal("no consumer can read topic " + topic + ": " + Topics.STOCK_TOPICS_OFF);
    }
    ConsumerDialect hosts = host.facts().consumers();
    if (who.generation() != hosts && !upgradesStockMessages(who)) {
      throw refusal(
          ("topic %s is not incremental, so IoTDB writes its messages itself, and a consumer of %s would misread them;"
                  + " use a client of %s, or an incremental topic")
              .formatted(topic, who.generation().releases(), hosts.releases()));
    }
  }

  /** The one case in which the agent converts what the host has written. */
  boolean upgradesStockMessages(ClientSession.Identity who) {
    return host.facts().consumers() == ConsumerDialect.LEGACY
        && who.generation() == ConsumerDialect.CURRENT;
  }

  private static Refusal refusal(String reason) {
    return new Refusal(Failure.Code.BAD_REQUEST, reason);
  }
}
