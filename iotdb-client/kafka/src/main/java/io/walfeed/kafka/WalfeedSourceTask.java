package io.walfeed.kafka;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;
import org.jspecify.annotations.Nullable;

/** The task of {@link WalfeedSourceConnector}. */
public final class WalfeedSourceTask extends SourceTask {
  private volatile @Nullable RecordFeed feed;

  @Override
  public String version() {
    return WalfeedSourceConnector.VERSION;
  }

  @Override
  public void start(Map<String, String> properties) {
    ConnectorSettings settings = new ConnectorSettings(properties);

    TaskStreams streams = new TaskStreams(settings.topic(), context.offsetStorageReader());
    RecordFeed started = new RecordFeed(settings, TaskShare.of(properties), streams);
    feed = started;
    // Now, so that a task which shows as running has its group, and misses no later write.
    started.connect();
  }

  @Override
  public @Nullable List<SourceRecord> poll() throws InterruptedException {
    List<SourceRecord> records = Objects.requireNonNull(feed).poll();
    return records.isEmpty() ? null : records;
  }

  @Override
  public void commitRecord(SourceRecord record, @Nullable RecordMetadata metadata) {
    if (metadata == null) {
      Objects.requireNonNull(feed).dropped(record);
    }
  }

  @Override
  public void stop() {
    RecordFeed running = feed;
    if (running != null) {
      running.close();
    }
  }
}
