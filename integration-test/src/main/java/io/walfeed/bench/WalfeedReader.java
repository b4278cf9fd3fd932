package io.walfeed.bench;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.apache.tsfile.enums.TSDataType;

/** Our client, doing what {@link OfficialReader} does: sum every value, commit after each poll. */
final class WalfeedReader implements AutoCloseable {
  private final WalfeedConsumer consumer;

  WalfeedReader(DataNode node, String group, String topic) {
    this(source(node), group, topic);
  }

  WalfeedReader(Source source, String group, String topic) {
    consumer = WalfeedConsumer.builder(source).group(group).build();
    consumer.subscribe(topic);
  }

  static Source source(DataNode node) {
    return source(node.port());
  }

  static Source source(int port) {
    return Source.of(Sandbox.HOST + ":" + port, Sandbox.USER, Sandbox.PASSWORD);
  }

  /** Rewinds, reads what was written, checks it, and returns its points. */
  long reread(Checksum written) {
    consumer.seekToBeginning();
    Checksum read = new Checksum();
    StallTimeout patience = new StallTimeout();
    while (read.points() < written.points()) {
      patience.check(poll(insert -> add(insert, read)), read, written);
    }
    read.mustEqual(written);
    return read.points();
  }

  /** Polls once, hands over each insert, and commits. Returns whether there were any. */
  boolean poll(Consumer<Insert> inserts) {
    List<Change> changes = consumer.poll(Duration.ofSeconds(1));
    changes.forEach(change -> inserts.accept((Insert) change));
    consumer.commit();
    return !changes.isEmpty();
  }

  static void add(Insert insert, Checksum read) {
    int rows = insert.rowCount();
    long times = 0;
    for (int row = 0; row < rows; row++) {
      times += insert.time(row);
    }
    for (Column column : insert.columns()) {
      for (int row = 0; column.mayHaveNulls() && row < rows; row++) {
        if (column.isNull(row)) {
          throw new IllegalStateException(insert.target() + " has nulls that nobody wrote");
        }
      }
      read.addColumn(insert.target(), column.name(), rows, times + sum(column, rows));
    }
  }

  private static long sum(Column column, int rows) {
    long total = 0;
    if (column.type() == TSDataType.DOUBLE) {
      for (int row = 0; row < rows; row++) {
        total += Checksum.bits(column.getDouble(row));
      }
    } else {
      for (int row = 0; row < rows; row++) {
        total += Arrays.hashCode(column.getBytes(row));
      }
    }
    return total;
  }

  @Override
  public void close() {
    consumer.close();
  }
}
