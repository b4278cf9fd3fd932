package io.walfeed.host;

import io.walfeed.broker.GroupKey;
import io.walfeed.broker.Registration;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Replies;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.commons.client.exception.ClientManagerException;
import org.apache.iotdb.commons.subscription.meta.consumer.ConsumerGroupMeta;
import org.apache.iotdb.confignode.rpc.thrift.TCloseConsumerReq;
import org.apache.iotdb.confignode.rpc.thrift.TCreateConsumerReq;
import org.apache.iotdb.confignode.rpc.thrift.TGetAllSubscriptionInfoResp;
import org.apache.iotdb.confignode.rpc.thrift.TShowClusterResp;
import org.apache.iotdb.db.protocol.client.ConfigNodeClient;
import org.apache.iotdb.db.protocol.client.ConfigNodeClientManager;
import org.apache.iotdb.db.protocol.client.ConfigNodeInfo;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.iotdb.rpc.subscription.config.ConsumerConfig;
import org.apache.thrift.TException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps each {@link Registration} on the ConfigNode as a consumer group with one consumer, which
 * subscribes to nothing. That consumer's one attribute is a {@link Codec} message in Base64.
 */
final class ConfigNodeRegistry {
  private static final Logger LOG = LoggerFactory.getLogger(ConfigNodeRegistry.class);
  private static final String CONSUMER = "walfeed";
  private static final String ATTRIBUTE = "registration";

  private interface Call<T> {
    T on(ConfigNodeClient client) throws TException;
  }

  private ConfigNodeRegistry() {}

  static Optional<Registration> read(ConsumerGroupMeta group) {
    String id = group.getConsumerGroupId();
    if (!id.startsWith(Registration.GROUP_PREFIX) || !group.containsConsumer(CONSUMER)) {
      return Optional.empty();
    }
    try {
      Map<?, ?> consumers =
          (Map<?, ?>) Fields.read(group, "consumerIdToConsumerMeta", Object.class);
      Object consumer = Objects.requireNonNull(consumers.get(CONSUMER));
      String text =
          Fields.read(consumer, "config", ConsumerConfig.class).getStringOrDefault(ATTRIBUTE, "");
      Registration registration =
          Codec.decode(ByteBuffer.wrap(Base64.getDecoder().decode(text)), Registration.class);
      return Optional.of(registration).filter(found -> idOf(found.key()).equals(id));
    } catch (IllegalArgumentException e) {
      LOG.error("Walfeed: cannot read the ConfigNode's group {}: {}", id, e.getMessage());
      return Optional.empty();
    }
  }

  static void register(Registration registration) throws IOException {
    String text = Base64.getEncoder().encodeToString(Codec.encode(registration).array());
    TCreateConsumerReq request =
        new TCreateConsumerReq()
            .setConsumerId(CONSUMER)
            .setConsumerGroupId(idOf(registration.key()))
            .setConsumerAttributes(Map.of(ATTRIBUTE, text));
    TSStatus status = call(client -> client.createConsumer(request));
    if (!isOk(status) && !isRegistered(registration.key())) {
      throw new IOException("the ConfigNode did not create " + registration.key() + ": " + status);
    }
  }

  static void unregister(GroupKey key) throws IOException {
    if (isRegistered(key)) {
      TCloseConsumerReq request =
          new TCloseConsumerReq().setConsumerId(CONSUMER).setConsumerGroupId(idOf(key));
      TSStatus status = call(client -> client.closeConsumer(request));
      if (!isOk(status) && isRegistered(key)) {
        throw new IOException("the ConfigNode did not delete " + key + ": " + status);
      }
    }
  }

  private static boolean isRegistered(GroupKey key) throws IOException {
    TGetAllSubscriptionInfoResp all = call(ConfigNodeClient::getAllSubscriptionInfo);
    requireOk(all.getStatus());
    return all.getAllSubscriptionInfo().stream()
        .map(ConsumerGroupMeta::deserialize)
        .anyMatch(group -> group.getConsumerGroupId().equals(idOf(key)) && !group.isEmpty());
  }

  static List<Replies.Node> nodes() throws IOException {
    TShowClusterResp all = call(ConfigNodeClient::showCluster);
    requireOk(all.getStatus());
    return all.getDataNodeList().stream()
        .map(
            node ->
                new Replies.Node(
                    node.getDataNodeId(),
                    Peers.clientHost(
                        node.getClientRpcEndPoint().getIp(), node.getInternalEndPoint().getIp()),
                    node.getClientRpcEndPoint().getPort(),
                    all.getNodeStatus().getOrDefault(node.getDataNodeId(), "Unknown")))
        .toList();
  }

  private static String idOf(GroupKey key) {
    return Registration.GROUP_PREFIX + key.digest();
  }

  private static boolean isOk(TSStatus status) {
    return status.getCode() == TSStatusCode.SUCCESS_STATUS.getStatusCode();
  }

  private static void requireOk(TSStatus status) throws IOException {
    if (!isOk(status)) {
      throw new IOException("the ConfigNode answered " + status);
    }
  }

  private static <T> T call(Call<T> call) throws IOException {
    try (ConfigNodeClient client =
        ConfigNodeClientManager.getInstance().borrowClient(ConfigNodeInfo.CONFIG_REGION_ID)) {
      return call.on(client);
    } catch (ClientManagerException | TException e) {
      throw new IOException("cannot reach the ConfigNode: " + e.getMessage(), e);
    }
  }
}
