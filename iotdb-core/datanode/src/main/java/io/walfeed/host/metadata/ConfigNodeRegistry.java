package io.walfeed.host.metadata;

import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.common.VersionedJson;
import io.walfeed.group.GroupKey;
import io.walfeed.group.NodeRemoval;
import io.walfeed.group.Registration;
import io.walfeed.group.StoredRegistration;
import io.walfeed.group.StoredRemoval;
import io.walfeed.group.StoredRevision;
import io.walfeed.host.support.PrivateFields;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.commons.client.exception.ClientManagerException;
import org.apache.iotdb.commons.subscription.meta.consumer.ConsumerGroupMeta;
import org.apache.iotdb.commons.subscription.meta.topic.TopicMeta;
import org.apache.iotdb.confignode.rpc.thrift.TCloseConsumerReq;
import org.apache.iotdb.confignode.rpc.thrift.TCreateConsumerReq;
import org.apache.iotdb.confignode.rpc.thrift.TGetAllSubscriptionInfoResp;
import org.apache.iotdb.confignode.rpc.thrift.TGetAllTopicInfoResp;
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
 * Keeps each {@link Registration}, {@link NodeRemoval} and {@link StoredRevision} on the ConfigNode
 * as a consumer group with one consumer, which subscribes to nothing. That consumer's one attribute
 * is a {@link VersionedJson} message in Base64.
 */
public final class ConfigNodeRegistry {
  private static final Logger LOG = LoggerFactory.getLogger(ConfigNodeRegistry.class);
  private static final VersionedJson JSON = VersionedJson.forStorage(1);

  /** Each kind has its own consumer id. The first release ignores any but {@code walfeed}. */
  private record RecordKind<T>(String consumer, String attribute, Class<T> type) {}

  private static final RecordKind<StoredRegistration> REGISTRATION =
      new RecordKind<>("walfeed", "registration", StoredRegistration.class);
  private static final RecordKind<StoredRemoval> REMOVAL =
      new RecordKind<>("walfeed-removal", "removal", StoredRemoval.class);

  private static final RecordKind<StoredRevision> REVISION =
      new RecordKind<>("walfeed-revision", "revision", StoredRevision.class);

  private interface ConfigNodeCall<T> {
    T on(ConfigNodeClient client) throws TException;
  }

  private ConfigNodeRegistry() {}

  static Optional<Registration> read(ConsumerGroupMeta group) {
    return read(group, REGISTRATION)
        .map(StoredRegistration::toRegistration)
        .filter(found -> idOf(found.key()).equals(group.getConsumerGroupId()));
  }

  static Optional<NodeRemoval> readRemoval(ConsumerGroupMeta group) {
    return read(group, REMOVAL).map(StoredRemoval::toRemoval);
  }

  static Optional<StoredRevision> readRevision(ConsumerGroupMeta group) {
    return read(group, REVISION).filter(found -> idOf(found).equals(group.getConsumerGroupId()));
  }

  private static <T> Optional<T> read(ConsumerGroupMeta group, RecordKind<T> kind) {
    String id = group.getConsumerGroupId();
    if (!id.startsWith(Registration.GROUP_PREFIX) || !group.containsConsumer(kind.consumer)) {
      return Optional.empty();
    }
    try {
      String text =
          Objects.requireNonNull(consumersOf(group).get(kind.consumer))
              .getStringOrDefault(kind.attribute, "");
      return Optional.of(JSON.decode(ByteBuffer.wrap(Base64.getDecoder().decode(text)), kind.type));
    } catch (IllegalArgumentException e) {
      LOG.error("Walfeed: cannot read the ConfigNode's group {}: {}", id, e.getMessage());
      return Optional.empty();
    }
  }

  /** The attributes of each consumer, by its id. */
  static Map<String, ConsumerConfig> consumersOf(ConsumerGroupMeta group) {
    Map<String, ConsumerConfig> configs = new HashMap<>();
    ((Map<?, ?>) PrivateFields.read(group, "consumerIdToConsumerMeta", Object.class))
        .forEach(
            (id, consumer) ->
                configs.put(
                    (String) id, PrivateFields.read(consumer, "config", ConsumerConfig.class)));
    return configs;
  }

  public static void register(Registration registration) throws IOException {
    TSStatus status = call(client -> client.createConsumer(requestFor(registration)));
    if (!isOk(status) && find(idOf(registration.key())).isEmpty()) {
      throw new IOException("the ConfigNode did not create " + registration.key() + ": " + status);
    }
  }

  public static void recordRemoval(NodeRemoval removal) throws IOException {
    requireOk(call(client -> client.createConsumer(requestFor(removal))));
  }

  /** The ConfigNode takes one consumer of an id, so the first of two rival changes stays. */
  public static StoredRevision recordRevision(StoredRevision revision) throws IOException {
    TSStatus status = call(client -> client.createConsumer(requestFor(revision)));
    return find(idOf(revision))
        .flatMap(ConfigNodeRegistry::readRevision)
        .orElseThrow(() -> new IOException("the ConfigNode did not store the change: " + status));
  }

  public static void forgetRevision(StoredRevision revision) throws IOException {
    remove(idOf(revision), REVISION, "a revision of topic " + revision.topic());
  }

  static TCreateConsumerReq requestFor(StoredRevision revision) {
    return request(idOf(revision), REVISION, revision);
  }

  static TCreateConsumerReq requestFor(Registration registration) {
    return request(idOf(registration.key()), REGISTRATION, StoredRegistration.of(registration));
  }

  static TCreateConsumerReq requestFor(NodeRemoval removal) {
    return request(
        Registration.GROUP_PREFIX + "removed." + removal.node(),
        REMOVAL,
        StoredRemoval.of(removal));
  }

  private static <T> TCreateConsumerReq request(String id, RecordKind<T> kind, T value) {
    String text = Base64.getEncoder().encodeToString(JSON.encode(value).array());
    return new TCreateConsumerReq()
        .setConsumerId(kind.consumer)
        .setConsumerGroupId(id)
        .setConsumerAttributes(Map.of(kind.attribute, text));
  }

  public static boolean hasTopic(String name, long createdMs) throws IOException {
    TGetAllTopicInfoResp all = call(ConfigNodeClient::getAllTopicInfo);
    requireOk(all.getStatus());
    return all.getAllTopicInfo().stream()
        .map(TopicMeta::deserialize)
        .anyMatch(
            topic -> topic.getTopicName().equals(name) && topic.getCreationTime() == createdMs);
  }

  public static void unregister(GroupKey key) throws IOException {
    remove(idOf(key), REGISTRATION, key.toString());
  }

  private static void remove(String id, RecordKind<?> kind, String what) throws IOException {
    if (find(id).isPresent()) {
      TCloseConsumerReq request =
          new TCloseConsumerReq().setConsumerId(kind.consumer).setConsumerGroupId(id);
      TSStatus status = call(client -> client.closeConsumer(request));
      if (!isOk(status) && find(id).isPresent()) {
        throw new IOException("the ConfigNode did not delete " + what + ": " + status);
      }
    }
  }

  private static Optional<ConsumerGroupMeta> find(String id) throws IOException {
    TGetAllSubscriptionInfoResp all = call(ConfigNodeClient::getAllSubscriptionInfo);
    requireOk(all.getStatus());
    return all.getAllSubscriptionInfo().stream()
        .map(ConsumerGroupMeta::deserialize)
        .filter(group -> group.getConsumerGroupId().equals(id) && !group.isEmpty())
        .findAny();
  }

  public static List<DataNodeInfo> nodes() throws IOException {
    TShowClusterResp all = call(ConfigNodeClient::showCluster);
    requireOk(all.getStatus());
    return all.getDataNodeList().stream()
        .map(
            node ->
                new DataNodeInfo(
                    node.getDataNodeId(),
                    PeerNodes.clientHost(
                        node.getClientRpcEndPoint().getIp(), node.getInternalEndPoint().getIp()),
                    node.getClientRpcEndPoint().getPort(),
                    all.getNodeStatus().getOrDefault(node.getDataNodeId(), "Unknown")))
        .toList();
  }

  private static String idOf(GroupKey key) {
    return Registration.GROUP_PREFIX + key.digest();
  }

  private static String idOf(StoredRevision revision) {
    return Registration.GROUP_PREFIX + "topic." + revision.topicDigest() + "." + revision.number();
  }

  private static boolean isOk(TSStatus status) {
    return status.getCode() == TSStatusCode.SUCCESS_STATUS.getStatusCode();
  }

  private static void requireOk(TSStatus status) throws IOException {
    if (!isOk(status)) {
      throw new IOException("the ConfigNode answered " + status);
    }
  }

  private static <T> T call(ConfigNodeCall<T> call) throws IOException {
    try (ConfigNodeClient client =
        ConfigNodeClientManager.getInstance().borrowClient(ConfigNodeInfo.CONFIG_REGION_ID)) {
      return call.on(client);
    } catch (ClientManagerException | TException e) {
      throw new IOException("cannot reach the ConfigNode: " + e.getMessage(), e);
    }
  }
}
