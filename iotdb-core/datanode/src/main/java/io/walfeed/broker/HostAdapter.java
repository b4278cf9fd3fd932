package io.walfeed.broker;

import io.walfeed.cluster.ClusterClient;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.endpoint.official.StockSubscriptions;
import io.walfeed.group.Authorizer;
import io.walfeed.group.ConfigNodeStore;
import io.walfeed.topic.HostSyntax;

/** All that the agent needs of IoTDB. Each class is given only the interface that it uses. */
public interface HostAdapter
    extends Authorizer, ClusterClient, ConfigNodeStore, StockSubscriptions {
  NodeFacts facts();

  HostSyntax syntax();

  @Override
  default boolean servesStockTopics() {
    return facts().release().stockTopics();
  }
}
