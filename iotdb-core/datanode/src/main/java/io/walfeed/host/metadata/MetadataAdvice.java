package io.walfeed.host.metadata;

import com.google.common.util.concurrent.SettableFuture;
import io.walfeed.broker.Broker;
import io.walfeed.group.Registration;
import io.walfeed.group.StoredRevision;
import io.walfeed.host.support.RunningAgent;
import java.util.HashMap;
import java.util.List;
import java.util.stream.Collectors;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.commons.exception.IoTDBException;
import org.apache.iotdb.commons.subscription.meta.consumer.ConsumerGroupMeta;
import org.apache.iotdb.commons.subscription.meta.topic.TopicMeta;
import org.apache.iotdb.db.queryengine.plan.execution.config.ConfigTaskResult;
import org.apache.iotdb.db.queryengine.plan.statement.metadata.subscription.CreateTopicStatement;
import org.apache.iotdb.rpc.TSStatusCode;
import org.jspecify.annotations.Nullable;

/** Follows the topics and consumer groups that the ConfigNode announces. */
public final class MetadataAdvice {
  private MetadataAdvice() {}

  /**
   * Checks CREATE TOPIC, and normalizes its attributes. Returns a failed result, or null to let
   * IoTDB go on.
   */
  public static @Nullable SettableFuture<ConfigTaskResult> checkCreateTopic(
      CreateTopicStatement statement) {
    Broker broker = RunningAgent.broker();
    try {
      if (broker != null) {
        statement.setTopicAttributes(
            new HashMap<>(
                broker.checkNewTopic(statement.getTopicName(), statement.getTopicAttributes())));
      }
      return null;
    } catch (IllegalArgumentException e) {
      SettableFuture<ConfigTaskResult> refusal = SettableFuture.create();
      refusal.setException(
          new IoTDBException(
              "Cannot create topic " + statement.getTopicName() + ": " + e.getMessage(),
              TSStatusCode.CREATE_TOPIC_ERROR.getStatusCode()));
      return refusal;
    }
  }

  public static void topicChanged(TopicMeta topic) {
    RunningAgent.withBroker(
        "learn of a topic",
        broker ->
            broker
                .metadata()
                .topicAnnounced(
                    topic.getTopicName(),
                    topic.getCreationTime(),
                    topic.getConfig().getAttribute()));
  }

  public static void topicDropped(String name) {
    RunningAgent.withBroker("drop a topic", broker -> broker.metadata().topicDropped(name));
  }

  public static void groupChanged(ConsumerGroupMeta group) {
    String id = group.getConsumerGroupId();
    RunningAgent.withBroker(
        "follow a consumer group",
        broker -> {
          if (!id.startsWith(Registration.GROUP_PREFIX)) {
            StoredLogins.groupChanged(group);
            broker
                .metadata()
                .groupChanged(id, !group.isEmpty(), group::getConsumersSubscribingTopic);
          } else if (group.isEmpty()) {
            broker.metadata().unregistered(id.substring(Registration.GROUP_PREFIX.length()));
          } else {
            ConfigNodeRegistry.readRemoval(group).ifPresent(broker.metadata()::nodeRemoved);
            StoredRevision revision = ConfigNodeRegistry.readRevision(group).orElse(null);
            if (revision != null) {
              broker.metadata().topicAltered(revision);
            }
            Registration registration = ConfigNodeRegistry.read(group).orElse(null);
            if (registration != null) {
              broker.metadata().registered(registration);
            }
          }
        });
  }

  public static void groupsListed(List<ConsumerGroupMeta> groups) {
    RunningAgent.withBroker(
        "read the consumer groups",
        broker -> {
          StoredLogins.groupsListed(groups);
          groups.forEach(
              group ->
                  ConfigNodeRegistry.readRevision(group)
                      .ifPresent(broker.metadata()::revisionListed));
          groups.forEach(
              group ->
                  ConfigNodeRegistry.readRemoval(group).ifPresent(broker.metadata()::nodeRemoved));
          broker
              .metadata()
              .groupsListed(
                  groups.stream()
                      .flatMap(group -> ConfigNodeRegistry.read(group).stream())
                      .toList(),
                  groups.stream()
                      .filter(group -> !group.isEmpty())
                      .map(ConsumerGroupMeta::getConsumerGroupId)
                      .collect(Collectors.toSet()));
        });
  }

  public static final class CreateTopic {
    @Advice.OnMethodEnter(skipOn = Advice.OnNonDefaultValue.class, suppress = Throwable.class)
    static @Nullable SettableFuture<ConfigTaskResult> enter(
        @Advice.Argument(0) CreateTopicStatement statement) {
      return checkCreateTopic(statement);
    }

    @Advice.OnMethodExit
    @SuppressWarnings("UnusedVariable") // Assigning it changes what the host returns.
    static void exit(
        @Advice.Enter @Nullable SettableFuture<ConfigTaskResult> refusal,
        @Advice.Return(readOnly = false) SettableFuture<ConfigTaskResult> result) {
      if (refusal != null) {
        result = refusal;
      }
    }
  }

  public static final class TopicChanged {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(@Advice.Argument(0) TopicMeta topic) {
      topicChanged(topic);
    }
  }

  public static final class TopicDropped {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(@Advice.Argument(0) String name) {
      topicDropped(name);
    }
  }

  public static final class GroupChanged {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(@Advice.Argument(0) ConsumerGroupMeta group) {
      groupChanged(group);
    }
  }

  public static final class GroupsListed {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(@Advice.Argument(0) List<ConsumerGroupMeta> groups) {
      groupsListed(groups);
    }
  }
}
