package io.walfeed.connect;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Reads the committed records of a Kafka topic from its beginning, and creates it if need be. */
public final class TopicReader implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);

  private final KafkaConsumer<String, String> consumer;
  private final String topic;

  public TopicReader(KafkaSandbox kafka, String topic) {
    this.topic = topic;
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            kafka.address(),
            "isolation.level",
            "read_committed",
            "auto.offset.reset",
            "earliest",
            "fetch.max.wait.ms",
            50,
            "max.poll.records",
            10_000);
    consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }

  /** The next records, or none after a short wait. */
  public List<ConsumerRecord<String, String>> poll() {
    List<ConsumerRecord<String, String>> records = new ArrayList<>();
    if (isAssigned()) {
      consumer.poll(POLL).forEach(records::add);
    }
    return records;
  }

  /** How many offsets are committed, without reading them. Each transaction takes some too. */
  public long committedOffsets() {
    return isAssigned()
        ? consumer.endOffsets(consumer.assignment()).values().stream().mapToLong(end -> end).sum()
        : 0;
  }

  private boolean isAssigned() {
    if (consumer.assignment().isEmpty()) {
      consumer.assign(
          consumer.partitionsFor(topic).stream()
              .map(partition -> new TopicPartition(topic, partition.partition()))
              .toList());
    }
    return !consumer.assignment().isEmpty();
  }

  @Override
  public void close() {
    consumer.close();
  }
}
