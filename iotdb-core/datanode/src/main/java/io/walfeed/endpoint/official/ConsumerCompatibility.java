package io.walfeed.endpoint.official;

import io.walfeed.endpoint.official.OfficialSession.ConsumerIdentity;
import io.walfeed.group.AccessControl;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.group.TopicRegistry;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Lets a consumer of one IoTDB release work with a DataNode of another, or refuses it. The agent
 * writes an incremental topic's messages in any dialect. But IoTDB keeps track of the consumers,
 * and writes a stock topic's messages in its own dialect only.
 */
final class ConsumerCompatibility {
  private static final String SQL_DIALECT = "sql-dialect";
  private static final String HEARTBEAT_INTERVAL = "heartbeat-interval-ms";
  private static final String USER = "username";
  private static final String TABLE = "table";

  private final StockSubscriptions stock;
  private final AccessControl access;
  private final TopicRegistry topics;

  ConsumerCompatibility(StockSubscriptions stock, AccessControl access, TopicRegistry topics) {
    this.stock = stock;
    this.access = access;
    this.topics = topics;
  }

  /**
   * Every request needs a login if IoTDB stores a user with each consumer, or has its own
   * subscriptions switched off.
   */
  boolean needsLogin() {
    return hostStoresUsers() || !stock.servesStockTopics();
  }

  private boolean hostStoresUsers() {
    return stock.dialect() == ConsumerDialect.CURRENT;
  }

  /** Identifies the consumer, and changes its attributes to those that IoTDB should get. */
  ConsumerIdentity admit(String group, String consumer, Map<String, @Nullable String> attributes) {
    String loginDialect = stock.loginDialect();
    ConsumerDialect dialect = dialectOf(attributes, loginDialect);
    StockSubscriptions.StoredLogin stored = hostStoresUsers() ? stock.storedLogin(group) : null;
    // IoTDB would log a password, and store it in clear on the ConfigNode, so it is removed. But
    // IoTDB admits a consumer to a group only with the same login as its members, which may have
    // been stored before the agent was installed or IoTDB was upgraded.
    if (stored == null || !stored.password()) {
      attributes.keySet().removeIf(key -> key.toLowerCase(Locale.ROOT).contains("password"));
    }
    if (hostStoresUsers()) {
      attributes.keySet().removeIf(key -> key.toLowerCase(Locale.ROOT).endsWith(USER));
      if (stored == null || stored.user()) {
        // A stock topic's Pipe runs with this user's privileges, so the consumer must not choose
        // it.
        attributes.put(USER, access.requireUser());
      }
      attributes.putIfAbsent(SQL_DIALECT, Objects.requireNonNullElse(loginDialect, "tree"));
    }
    if (stock.dialect() != ConsumerDialect.LEGACY) {
      // 2.0.10 drops a consumer that is silent for three heartbeats, and never sees the polls that
      // the agent answers. An earlier client does not send its heartbeat interval.
      attributes.putIfAbsent(HEARTBEAT_INTERVAL, Long.toString(TimeUnit.DAYS.toMillis(1)));
    }
    return new ConsumerIdentity(
        group, consumer, dialect, TABLE.equals(attributes.get(SQL_DIALECT)));
  }

  /** A consumer of 2.0.3 sends its user name, and one of 2.0.4 also its SQL dialect. */
  private static ConsumerDialect dialectOf(
      Map<String, @Nullable String> attributes, @Nullable String loginDialect) {
    if (attributes.containsKey(SQL_DIALECT)) {
      return ConsumerDialect.CURRENT;
    }
    if (loginDialect == null) {
      return ConsumerDialect.TREE_ONLY;
    }
    return attributes.containsKey(USER) ? ConsumerDialect.CURRENT : ConsumerDialect.LEGACY;
  }

  /** Throws if the consumer cannot read the topic. IoTDB itself reports an unknown topic. */
  void requireServable(ConsumerIdentity who, String topic) {
    if (!topics.exists(topic)) {
      return;
    }
    if (!topics.isIncremental(topic)) {
      requireStockServable(who, topic);
    }
    boolean tableTopic = topics.isTableModel(topic);
    if (tableTopic && who.dialect() == ConsumerDialect.TREE_ONLY) {
      throw RequestRefusedException.badRequest(
          "topic %s is of the table model, which a consumer of IoTDB 1.3 cannot read; use a client of 2.0"
              .formatted(topic));
    }
    if (hostStoresUsers() && tableTopic != who.tableModel()) {
      throw RequestRefusedException.badRequest(
          "this IoTDB shows topic %s only to a consumer of the %s model; use one, from a client of 2.0.3 or later"
              .formatted(topic, tableTopic ? TABLE : "tree"));
    }
  }

  private void requireStockServable(ConsumerIdentity who, String topic) {
    if (!stock.servesStockTopics()) {
      throw RequestRefusedException.badRequest(
          "no consumer can read topic " + topic + ": " + TopicRegistry.STOCK_TOPICS_OFF);
    }
    ConsumerDialect ofHost = stock.dialect();
    if (who.dialect() != ofHost && !upgradesStockMessages(who)) {
      throw RequestRefusedException.badRequest(
          ("topic %s is not incremental, so IoTDB writes its messages itself, and a consumer of %s would misread them;"
                  + " use a client of %s, or an incremental topic")
              .formatted(topic, who.dialect().releases(), ofHost.releases()));
    }
  }

  /** The only case in which the agent converts IoTDB's own messages to another dialect. */
  boolean upgradesStockMessages(ConsumerIdentity who) {
    return stock.dialect() == ConsumerDialect.LEGACY && who.dialect() == ConsumerDialect.CURRENT;
  }
}
