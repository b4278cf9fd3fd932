package io.walfeed.it.conformance;

import io.walfeed.official.Message;
import io.walfeed.official.OfficialConsumer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A pull or a push consumer of any {@link ClientRelease}, which commits all that it reads. */
public final class Subscriber implements AutoCloseable {
  /** The shortest interval that the clients accept. */
  private static final long ENDPOINT_SYNC_MS = 5_000;

  private static final long HEARTBEAT_MS = 1_000;
  private static final long POLL_MS = 500;

  /**
   * How to connect.
   *
   * @param table use the table consumer, if the release has one
   * @param files where TsFiles are saved
   */
  public record Options(
      int port,
      String user,
      String password,
      String group,
      String topic,
      boolean table,
      boolean push,
      Path files) {}

  /** Something that a DataNode has sent. */
  public sealed interface Received {}

  /** A tablet as the client has decoded it. */
  public record Rows(int node, Message.DataSet dataSet) implements Received {}

  /** A TsFile that the client has saved. */
  public record TsFile(Path path) implements Received {}

  private final BlockingQueue<Received> pushed = new LinkedBlockingQueue<>();
  private final OfficialConsumer consumer;
  private final boolean push;

  /** Opens the consumer and subscribes. */
  public Subscriber(ClientRelease release, Options options) {
    push = options.push();
    OfficialConsumer.Builder builder =
        release
            .client()
            .consumer(options.port())
            .table(options.table())
            .login(options.user(), options.password())
            .consumerGroupId(options.group())
            .set("heartbeatIntervalMs", HEARTBEAT_MS)
            .set("endpointsSyncIntervalMs", ENDPOINT_SYNC_MS)
            .set("fileSaveDir", options.files().toString());
    consumer =
        push
            ? builder.set("autoPollTimeoutMs", 1_000L).buildPushConsumer(this::accept)
            : builder.buildPullConsumer();
    try {
      consumer.open();
      consumer.subscribe(options.topic());
    } catch (RuntimeException e) {
      consumer.close();
      throw e;
    }
  }

  private boolean accept(Message message) {
    pushed.addAll(unpack(message));
    return true;
  }

  /** See {@link OfficialConsumer#runTimers}. */
  void runTimers() {
    consumer.runTimers();
  }

  /** What has come since the last call. It is committed, or about to be. */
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
    List<Message> messages = consumer.poll(POLL_MS);
    messages.forEach(message -> received.addAll(unpack(message)));
    if (!messages.isEmpty()) {
      consumer.commitSync(messages);
    }
    return received;
  }

  private static List<Received> unpack(Message message) {
    if (message.isTsFile()) {
      return List.of(new TsFile(message.tsFile()));
    }
    int node = message.getCommitContext().getDataNodeId();
    return message.dataSets().stream().<Received>map(rows -> new Rows(node, rows)).toList();
  }

  @Override
  public void close() {
    consumer.close();
  }
}
