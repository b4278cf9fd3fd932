package io.walfeed.official;

import static io.walfeed.official.Reflection.call;
import static io.walfeed.official.Reflection.get;

import io.walfeed.sandbox.Sandbox;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.lang3.reflect.MethodUtils;

/**
 * One of IoTDB's own consumers, of any release. The releases renamed the consumers and their
 * builders but kept the methods, whose names these have too. A refusal is an {@link
 * OfficialException}.
 */
public final class OfficialConsumer implements AutoCloseable {
  private final Object consumer;

  private OfficialConsumer(Object consumer) {
    this.consumer = consumer;
  }

  public void open() {
    call(consumer, "open");
  }

  public void subscribe(String... topics) {
    subscribe(Set.of(topics));
  }

  public void subscribe(Set<String> topics) {
    call(consumer, "subscribe", topics);
  }

  public void unsubscribe(String topic) {
    call(consumer, "unsubscribe", topic);
  }

  public List<Message> poll(Duration timeout) {
    return poll(timeout.toMillis());
  }

  public List<Message> poll(long timeoutMs) {
    return ((List<?>) get(consumer, "poll", timeoutMs)).stream().map(Message::new).toList();
  }

  public void commitSync(List<Message> messages) {
    call(consumer, "commitSync", messages.stream().map(Message::original).toList());
  }

  /**
   * Sends the heartbeat and syncs the endpoints now, as the consumer's own timers do at intervals.
   */
  public void runTimers() {
    Object providers = Reflection.field(consumer, "providers").orElseThrow();
    for (String timer : List.of("heartbeat", "sync")) {
      try {
        MethodUtils.invokeMethod(providers, true, timer, consumer);
      } catch (ReflectiveOperationException e) {
        throw new IllegalStateException("Cannot run the consumer's " + timer, e);
      }
    }
  }

  public String getConsumerId() {
    return (String) get(consumer, "getConsumerId");
  }

  public String getConsumerGroupId() {
    return (String) get(consumer, "getConsumerGroupId");
  }

  @Override
  public void close() {
    call(consumer, "close");
  }

  /** Collects the calls for the release's own builder. */
  public static final class Builder {
    private final OfficialClient client;
    private final Map<String, Object> options = new LinkedHashMap<>();
    private boolean table;

    Builder(OfficialClient client, int port) {
      this.client = client;
      set("host", Sandbox.HOST).set("port", port).login(Sandbox.USER, Sandbox.PASSWORD);
    }

    public Builder login(String user, String password) {
      return set("username", user).set("password", password);
    }

    public Builder consumerGroupId(String group) {
      return set("consumerGroupId", group);
    }

    public Builder consumerId(String id) {
      return set("consumerId", id);
    }

    /** Chooses the table consumer, if the release has one. */
    public Builder table(boolean table) {
      this.table = table;
      return this;
    }

    /** Calls any other method of the release's builder, such as {@code thriftMaxFrameSize}. */
    public Builder set(String method, Object value) {
      options.put(method, value);
      return this;
    }

    /** It commits by hand, unless {@code autoCommit} is set. */
    public OfficialConsumer buildPullConsumer() {
      return build("PullConsumer", Map.of("autoCommit", false));
    }

    /** It commits the messages that the listener accepts, and returns the others. */
    public OfficialConsumer buildPushConsumer(Predicate<Message> listener) {
      Class<?> type = client.load(OfficialClient.CONSUMERS + "ConsumeListener");
      Object proxy =
          Proxy.newProxyInstance(
              type.getClassLoader(),
              new Class<?>[] {type},
              (self, method, arguments) ->
                  method.getDeclaringClass() == Object.class
                      ? method.invoke(listener, arguments)
                      : constant(
                          "ConsumeResult",
                          listener.test(new Message(arguments[0])) ? "SUCCESS" : "FAILURE"));
      return build(
          "PushConsumer",
          Map.of(
              "consumeListener", proxy, "ackStrategy", constant("AckStrategy", "AFTER_CONSUME")));
    }

    private Object constant(String type, String name) {
      return Stream.of(client.load(OfficialClient.CONSUMERS + type).getEnumConstants())
          .filter(constant -> ((Enum<?>) constant).name().equals(name))
          .findFirst()
          .orElseThrow();
    }

    private OfficialConsumer build(String kind, Map<String, Object> defaults) {
      boolean dialects = client.hasDialects();
      String dialect = table ? "table.SubscriptionTable" : "tree.SubscriptionTree";
      String name = dialects ? dialect + kind + "Builder" : "Subscription" + kind + "$Builder";
      Object builder;
      try {
        builder = client.load(OfficialClient.CONSUMERS + name).getConstructor().newInstance();
      } catch (ReflectiveOperationException e) {
        throw new IllegalStateException("Cannot make a " + name, e);
      }
      defaults.forEach((method, value) -> call(builder, method, value));
      options.forEach((method, value) -> call(builder, method, value));
      String longName = (dialects && table ? "buildTable" : "build") + kind;
      return new OfficialConsumer(
          get(builder, Reflection.hasMethod(builder, "build") ? "build" : longName));
    }
  }
}
