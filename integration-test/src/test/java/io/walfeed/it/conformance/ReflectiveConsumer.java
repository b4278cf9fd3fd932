package io.walfeed.it.conformance;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.commons.lang3.ClassUtils;
import org.apache.iotdb.session.subscription.consumer.AckStrategy;
import org.apache.iotdb.session.subscription.consumer.ConsumeListener;
import org.apache.iotdb.session.subscription.consumer.ConsumeResult;
import org.apache.iotdb.session.subscription.payload.SubscriptionMessage;
import org.apache.iotdb.session.subscription.payload.SubscriptionMessageType;
import org.apache.iotdb.session.subscription.payload.SubscriptionSessionDataSet;

/**
 * Runs inside a {@link ClientRelease}'s class loader. The releases renamed the consumers and their
 * builders but kept the methods, so those are called by name.
 */
public final class ReflectiveConsumer implements OfficialConsumer {
  private static final String PACKAGE = "org.apache.iotdb.session.subscription.consumer.";
  private static final long POLL_MS = 500;

  private final boolean hasDialects;
  private final BlockingQueue<Received> pushed = new LinkedBlockingQueue<>();
  private Object consumer;
  private boolean push;

  public ReflectiveConsumer(boolean hasDialects) {
    this.hasDialects = hasDialects;
  }

  @Override
  public void open(Options options) throws ReflectiveOperationException {
    push = options.push();
    String kind = push ? "PushConsumer" : "PullConsumer";
    String dialect = options.table() ? "table.SubscriptionTable" : "tree.SubscriptionTree";
    String builderName =
        hasDialects ? dialect + kind + "Builder" : "Subscription" + kind + "$Builder";
    Object builder = Class.forName(PACKAGE + builderName).getConstructor().newInstance();
    call(builder, "host", "127.0.0.1");
    call(builder, "port", options.port());
    call(builder, "username", options.user());
    call(builder, "password", options.password());
    call(builder, "consumerGroupId", options.group());
    call(builder, "heartbeatIntervalMs", HEARTBEAT_MS);
    call(builder, "endpointsSyncIntervalMs", ENDPOINT_SYNC_MS);
    call(builder, "fileSaveDir", options.files().toString());
    if (push) {
      ConsumeListener listener =
          message -> {
            pushed.addAll(unpack(message));
            return ConsumeResult.SUCCESS;
          };
      call(builder, "consumeListener", listener);
      call(builder, "ackStrategy", AckStrategy.AFTER_CONSUME);
      call(builder, "autoPollTimeoutMs", 1_000L);
    } else {
      call(builder, "autoCommit", false);
    }
    consumer = call(builder, hasDialects ? "build" : "build" + kind);
    call(consumer, "open");
    call(consumer, "subscribe", options.topic());
  }

  @Override
  public List<Received> poll() throws InterruptedException {
    List<Received> received = new ArrayList<>();
    if (push) {
      Received first = pushed.poll(POLL_MS, TimeUnit.MILLISECONDS);
      if (first != null) {
        received.add(first);
        pushed.drainTo(received);
      }
      return received;
    }
    List<?> messages = (List<?>) call(consumer, "poll", POLL_MS);
    messages.forEach(message -> received.addAll(unpack((SubscriptionMessage) message)));
    if (!messages.isEmpty()) {
      call(consumer, "commitSync", messages);
    }
    return received;
  }

  private List<Received> unpack(SubscriptionMessage message) {
    if (message.getMessageType() == SubscriptionMessageType.TS_FILE_HANDLER.getType()) {
      return List.of(new TsFile(message.getTsFileHandler().getPath()));
    }
    List<Received> received = new ArrayList<>();
    for (SubscriptionSessionDataSet dataSet : message.getSessionDataSetsHandler()) {
      int rows = 0;
      for (; dataSet.hasNext(); dataSet.next()) {
        rows++;
      }
      String database = hasDialects ? (String) call(dataSet, "getDatabaseName") : null;
      int node = message.getCommitContext().getDataNodeId();
      received.add(new Rows(node, database, rows, serialize(dataSet)));
    }
    return received;
  }

  private static byte[] serialize(SubscriptionSessionDataSet dataSet) {
    try {
      ByteBuffer buffer = dataSet.getTablet().serialize();
      byte[] bytes = new byte[buffer.remaining()];
      buffer.get(bytes);
      return bytes;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    if (consumer != null) {
      call(consumer, "close");
    }
  }

  private static Object call(Object target, String name, Object... arguments) {
    for (Method method : target.getClass().getMethods()) {
      if (method.getName().equals(name)
          && ClassUtils.isAssignable(ClassUtils.toClass(arguments), method.getParameterTypes())) {
        try {
          return method.invoke(target, arguments);
        } catch (InvocationTargetException | IllegalAccessException e) {
          Throwable cause = e.getCause() == null ? e : e.getCause();
          throw new IllegalStateException(name + " failed: " + cause, cause);
        }
      }
    }
    throw new IllegalStateException(target.getClass() + " has no fitting method " + name);
  }
}
