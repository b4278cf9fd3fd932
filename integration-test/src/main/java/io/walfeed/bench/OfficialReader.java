package io.walfeed.bench;

import io.walfeed.official.Message;
import io.walfeed.official.OfficialClient;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.IotdbInstallation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.DoubleConsumer;
import org.apache.tsfile.write.record.Tablet;

/** IoTDB's own pull consumer, alone in its group. Both sides of a comparison use this one loop. */
final class OfficialReader implements AutoCloseable {
  private static final Duration POLL = Duration.ofSeconds(1);

  private final OfficialConsumer consumer;
  private final String group;
  private Checksum read = new Checksum();
  private DoubleConsumer commitMillis = millis -> {};

  OfficialReader(DataNode node, String group, boolean tableModel) {
    this(node.port(), group, tableModel);
  }

  OfficialReader(int port, String group, boolean tableModel) {
    this(IotdbInstallation.chosen(), port, group, tableModel);
  }

  OfficialReader(IotdbInstallation host, int port, String group, boolean tableModel) {
    this.group = group;
    consumer =
        OfficialClient.of(host)
            .consumer(port)
            .table(tableModel)
            .consumerGroupId(group)
            .consumerId(group + "_reader")
            .buildPullConsumer();
    consumer.open();
  }

  String group() {
    return group;
  }

  OfficialReader subscribe(String topic) {
    consumer.subscribe(topic);
    return this;
  }

  void onCommit(DoubleConsumer millis) {
    commitMillis = millis;
  }

  /** Polls once, hands over each tablet, and commits. Returns whether there were any. */
  boolean poll(Consumer<Tablet> tablets) {
    return poll(POLL, tablets);
  }

  private boolean poll(Duration timeout, Consumer<Tablet> tablets) {
    List<Message> messages = consumer.poll(timeout.toMillis());
    if (messages.isEmpty()) {
      return false;
    }
    for (Message message : messages) {
      message.tablets().forEach(tablets);
    }
    long start = System.nanoTime();
    consumer.commitSync(messages);
    commitMillis.accept((System.nanoTime() - start) / 1e6);
    return true;
  }

  /** Reads what was written, checks it, and returns its points. */
  long drain(Checksum written) {
    return drainTogether(List.of(this), written);
  }

  /** The same for several groups, which stay at about one position: the last always goes next. */
  static long drainTogether(List<OfficialReader> readers, Checksum written) {
    List<OfficialReader> behind = new ArrayList<>(readers);
    behind.forEach(reader -> reader.read = new Checksum());
    StallTimeout patience = new StallTimeout();
    while (!behind.isEmpty()) {
      behind.sort(Comparator.comparingLong(reader -> reader.read.points()));
      OfficialReader last = behind.get(0);
      // A stock message comes in pieces, and the client rejects it if the poll ends among them.
      patience.check(last.poll(StallTimeout.LIMIT, last.read::add), last.read, written);
      if (last.read.points() >= written.points()) {
        last.read.mustEqual(written);
        behind.remove(0);
      }
    }
    return written.points();
  }

  @Override
  public void close() {
    consumer.close();
  }
}
