package io.walfeed.host.metadata;

import io.walfeed.endpoint.official.StockSubscriptions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.apache.iotdb.commons.subscription.meta.consumer.ConsumerGroupMeta;
import org.apache.iotdb.rpc.subscription.config.ConsumerConfig;
import org.jspecify.annotations.Nullable;

/** What the ConfigNode has stored of the login of each consumer group's members. */
public final class StoredLogins {
  private static final Map<String, StockSubscriptions.StoredLogin> OF_GROUP =
      new ConcurrentHashMap<>();

  private StoredLogins() {}

  public static StockSubscriptions.@Nullable StoredLogin of(String group) {
    return OF_GROUP.get(group);
  }

  static void groupsListed(List<ConsumerGroupMeta> groups) {
    groups.forEach(StoredLogins::groupChanged);
    OF_GROUP
        .keySet()
        .retainAll(
            groups.stream().map(ConsumerGroupMeta::getConsumerGroupId).collect(Collectors.toSet()));
  }

  static void groupChanged(ConsumerGroupMeta group) {
    ConsumerConfig any =
        ConfigNodeRegistry.consumersOf(group).values().stream().findAny().orElse(null);
    if (any == null) {
      OF_GROUP.remove(group.getConsumerGroupId());
    } else {
      Map<String, String> attributes = any.getAttribute();
      OF_GROUP.put(
          group.getConsumerGroupId(),
          new StockSubscriptions.StoredLogin(
              attributes.get("username") != null, attributes.get("password") != null));
    }
  }
}
