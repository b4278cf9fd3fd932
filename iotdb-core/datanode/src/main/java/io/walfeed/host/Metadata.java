package io.walfeed.host;

import com.google.common.util.concurrent.SettableFuture;
import io.walfeed.broker.Broker;
import io.walfeed.broker.Registration;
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
public final class Metadata {
  private Metadata() {}

  /** Null if the host may go on, with the attributes as they are to be stored. */
  public static @Nullable SettableFuture<ConfigTaskResult> refusalOf(
      CreateTopicStatement statement) {
    Broker broker = Lifecycle.broker();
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
    Lifecycle.withBroker(
        "learn of a topic",
        broker ->
            broker
                .events()
                .topicAnnounced(
                    topic.getTopicName(),
                    topic.getCreationTime(),
                    topic.getConfig().getAttribute()));
  }

  public static void topicDropped(String name) {
    Lifecycle.withBroker("drop a topic", broker -> broker.events().topicDropped(name));
  }

  public static void groupChanged(ConsumerGroupMeta group) {
    String id = group.getConsumerGroupId();
    Lifecycle.withBroker(
        "follow a consumer group",
        broker -> {
          if (!id.startsWith(Registration.GROUP_PREFIX)) {
            StoredLogins.groupChanged(group);
            broker.events().groupChanged(id, !group.isEmpty(), group::getConsumersSubscribingTopic);
          } else if (group.isEmpty()) {
            broker.events().unregistered(id.substring(Registration.GROUP_PREFIX.length()));
          } else {
            ConfigNodeRegistry.readRemoval(group).ifPresent(broker.events()::nodeRemoved);
            Registration registration = ConfigNodeRegistry.read(group).orElse(null);
            if (registration != null) {
              broker.events().registered(registration);
            }
          }
        });
  }

  public static void groupsListed(List<ConsumerGroupMeta> groups) {
    Lifecycle.withBroker(
        "read the consumer groups",
        broker -> {
          StoredLogins.groupsListed(groups);
          groups.forEach(
              group ->
                  ConfigNodeRegistry.readRemoval(group).ifPresent(broker.events()::nodeRemoved));
          broker
              .events()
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

  static final class CreateTopic {
    @Advice.OnMethodEnter(skipOn = Advice.OnNonDefaultValue.class, suppress = Throwable.class)
    static @Nullable SettableFuture<ConfigTaskResult> enter(
        @Advice.Argument(0) CreateTopicStatement statement) {
      return refusalOf(statement);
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

  static final class TopicChanged {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(@Advice.Argument(0) TopicMeta topic) {
      topicChanged(topic);
    }
  }

  static final class TopicDropped {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(@Advice.Argument(0) String name) {
      topicDropped(name);
    }
  }

  static final class GroupChanged {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(@Advice.Argument(0) ConsumerGroupMeta group) {
      groupChanged(group);
    }
  }

  static final class GroupsListed {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(@Advice.Argument(0) List<ConsumerGroupMeta> groups) {
      groupsListed(groups);
    }
  }
}
