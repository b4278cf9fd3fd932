package io.walfeed.it.cluster;

import io.walfeed.client.Change;
import io.walfeed.client.Delete;
import io.walfeed.client.Insert;
import io.walfeed.client.RegionStream;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.conformance.ClientRelease;
import io.walfeed.it.support.BackgroundWrites;
import io.walfeed.official.Message;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.official.OfficialException;
import io.walfeed.sandbox.DataNode;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.tsfile.write.record.Tablet;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** A group that is read on a thread of its own, and notes each write and delete that it gets. */
abstract class FeedRecorder implements AutoCloseable {
  final String group;

  /** How often each write has come, by its value. */
  final Map<Long, Integer> writes = new ConcurrentHashMap<>();

  private @Nullable BackgroundWrites thread;

  FeedRecorder(String group) {
    this.group = group;
  }

  abstract void connect();

  abstract void pollAndCommit() throws Exception;

  abstract void disconnect();

  final void start() {
    connect();
    thread = new BackgroundWrites(Duration.ofMillis(1), this::pollAndCommit);
  }

  final long repeats() {
    return writes.values().stream().mapToLong(count -> count - 1).sum();
  }

  @Override
  public final void close() throws InterruptedException {
    BackgroundWrites running = thread;
    thread = null;
    if (running != null) {
      try {
        running.close();
      } finally {
        disconnect();
      }
    }
  }

  /** With Walfeed's client. */
  static final class OfClient extends FeedRecorder {
    final Set<ChangeLoad.Deletion> deletions = ConcurrentHashMap.newKeySet();
    final AtomicLong marked = new AtomicLong();

    /** The writes that have come from two streams, and both times without a mark. */
    final Set<Long> unmarkedRepeats = ConcurrentHashMap.newKeySet();

    private final Map<Long, RegionStream> unmarked = new HashMap<>();
    private final Source source;
    private final String topic;
    private WalfeedConsumer consumer;

    OfClient(Source source, String topic, String group) {
      super(group);
      this.source = source;
      this.topic = topic;
    }

    @Override
    void connect() {
      consumer = WalfeedConsumer.builder(source).group(group).build();
      consumer.subscribe(topic);
    }

    @Override
    void pollAndCommit() {
      for (Change change : consumer.poll(Duration.ofMillis(200))) {
        marked.addAndGet(change.isPossibleRepeat() ? 1 : 0);
        if (change instanceof Insert insert) {
          Tablet tablet = insert.toTablet();
          for (int row = 0; row < tablet.getRowSize(); row++) {
            note((Long) tablet.getValue(row, 0), insert);
          }
        } else if (change instanceof Delete delete) {
          delete
              .paths()
              .forEach(
                  path ->
                      deletions.add(
                          new ChangeLoad.Deletion(path, delete.startTime(), delete.endTime())));
        }
      }
      consumer.commit();
    }

    private void note(long value, Insert insert) {
      writes.merge(value, 1, Integer::sum);
      if (!insert.isPossibleRepeat()
          && !unmarked.computeIfAbsent(value, any -> insert.stream()).equals(insert.stream())) {
        unmarkedRepeats.add(value);
      }
    }

    @Override
    void disconnect() {
      consumer.close();
    }
  }

  /** With IoTDB's pull consumer of the server's own release. */
  static final class OfOfficial extends FeedRecorder {
    private final OfficialConsumer.Builder builder;
    private final String topic;
    private OfficialConsumer consumer;

    OfOfficial(DataNode seed, String topic, String group) {
      super(group);
      this.topic = topic;
      builder =
          ClusterIT.hostsOwnOr(ClientRelease.V2_0_7)
              .client()
              .consumer(seed.port())
              .consumerGroupId(group)
              // The heartbeat keeps its default: IoTDB 2.0.10 unsubscribes a consumer that has
              // missed three.
              .set("endpointsSyncIntervalMs", 5_000L);
    }

    @Override
    void connect() {
      consumer = builder.buildPullConsumer();
      consumer.open();
      consumer.subscribe(topic);
    }

    @Override
    void pollAndCommit() throws InterruptedException {
      try {
        List<Message> messages = consumer.poll(500);
        for (Message message : messages) {
          for (Tablet tablet : message.tablets()) {
            for (int row = 0; row < tablet.getRowSize(); row++) {
              writes.merge((Long) tablet.getValue(row, 0), 1, Integer::sum);
            }
          }
        }
        if (!messages.isEmpty()) {
          consumer.commitSync(messages);
        }
      } catch (OfficialException e) {
        // It throws for a DataNode that has just gone, and goes on with the others.
        LoggerFactory.getLogger(FeedRecorder.class).warn("{}: {}", group, e.getMessage());
        Thread.sleep(200);
      }
    }

    @Override
    void disconnect() {
      consumer.close();
    }
  }
}
