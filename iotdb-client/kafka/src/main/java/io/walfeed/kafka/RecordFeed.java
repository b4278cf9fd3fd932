package io.walfeed.kafka;

import io.walfeed.client.Change;
import io.walfeed.client.WalfeedException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives a task its batches of records, and decides which failures end the task. */
final class RecordFeed implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RecordFeed.class);

  /** Connect can pause or stop a task only between polls. */
  private static final Duration POLL = Duration.ofMillis(100);

  private static final Duration RECONNECT = Duration.ofSeconds(3);
  private static final Duration HEARTBEAT = Duration.ofSeconds(5);

  private final ConnectorSettings settings;
  private final TaskStreams streams;
  private final TaskShare share;
  private final RecordFactory factory;
  private final int batchRecords;
  private final Deque<Change> waiting = new ArrayDeque<>();
  private @Nullable FeedSession session;
  private long connectAt;
  private long heartbeatAt;

  RecordFeed(ConnectorSettings settings, TaskShare share, TaskStreams streams) {
    this.settings = settings;
    this.streams = streams;
    this.share = share;
    factory = new RecordFactory(settings);
    batchRecords = settings.getInt(ConnectorSettings.BATCH_RECORDS);
    connectAt = System.nanoTime();
    heartbeatAt = connectAt;
  }

  /** If IoTDB is down, a later poll tries again. */
  void connect() {
    try {
      session = FeedSession.open(settings, share, streams);
    } catch (WalfeedException e) {
      handle(e);
    }
  }

  List<SourceRecord> poll() throws InterruptedException {
    if (waiting.isEmpty()) {
      fetch();
    }
    List<SourceRecord> records = new ArrayList<>();
    while (records.size() < batchRecords && !waiting.isEmpty()) {
      Change change = waiting.remove();
      factory.add(change, streams.of(change.stream()), records);
    }
    addHeartbeats(records);
    return records;
  }

  private void fetch() throws InterruptedException {
    FeedSession open = session;
    if (open == null && System.nanoTime() - connectAt >= 0) {
      connect();
    } else if (open == null) {
      Thread.sleep(POLL.toMillis());
    } else if (open.hasLostHistory()) {
      reconnectLater("another consumer has taken a part of history");
    } else {
      try {
        waiting.addAll(open.poll(POLL));
      } catch (WalfeedException e) {
        handle(e);
      }
    }
  }

  /**
   * Being fenced does not end the task. Whoever took the streams may be a zombie, which Kafka
   * stops, and only Kafka knows which of the two that is.
   */
  private void handle(WalfeedException e) {
    if (e.isFenced() || FeedSession.isOutage(e)) {
      reconnectLater(e.getMessage());
      return;
    }
    boolean gap =
        e.kind() == WalfeedException.Kind.OUT_OF_RANGE
            || e.kind() == WalfeedException.Kind.STREAM_FAILED;
    throw new ConnectException(gap ? e.getMessage() + gapRemedy() : e.getMessage(), e);
  }

  private String gapRemedy() {
    return (". Kafka lacks those changes. To start again, stop the connector, delete its offsets"
            + " (DELETE /connectors/%s/offsets), run `walfeed group delete --topic %s --group %s`,"
            + " and resume it with %s=true")
        .formatted(
            settings.connectorName(),
            settings.topic(),
            settings.group(),
            ConnectorSettings.HISTORY);
  }

  private void reconnectLater(String cause) {
    LOG.warn("Joining group {} again in {} s: {}", settings.group(), RECONNECT.toSeconds(), cause);
    close();
    connectAt = System.nanoTime() + RECONNECT.toNanos();
  }

  /** Notes a record that a transformation or a tolerated error has kept from Kafka. */
  void dropped(SourceRecord record) {
    streams.dropped(record.sourcePartition());
  }

  private void addHeartbeats(List<SourceRecord> records) {
    long now = System.nanoTime();
    if (now - heartbeatAt < 0) {
      return;
    }
    for (StreamProgress progress : streams.all()) {
      Offset offset = progress.handedOut;
      if (progress.needsHeartbeat && offset != null && offset.row() == null) {
        progress.needsHeartbeat = false;
        records.add(factory.heartbeat(progress, offset.position()));
        heartbeatAt = now + HEARTBEAT.toNanos();
      }
    }
  }

  @Override
  public void close() {
    if (session != null) {
      session.close();
      session = null;
    }
  }
}
