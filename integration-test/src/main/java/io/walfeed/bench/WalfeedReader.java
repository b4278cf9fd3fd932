package io.walfeed.bench;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.time.Duration;
import java.util.List;

/** Our client, doing what {@link OfficialReader} does: sum every value, commit after each poll. */
final class WalfeedReader implements AutoCloseable {
  private final WalfeedConsumer consumer;

  WalfeedReader(DataNode node, String group, String topic) {
    consumer = WalfeedConsumer.builder(source(node)).group(group).build();
    consumer.subscribe(topic);
  }

  static Source source(DataNode node) {
    return Source.of(Sandbox.HOST + ":" + node.port(), Sandbox.USER, Sandbox.PASSWORD);
  }

  /** Rewinds, reads what was written, checks it, and returns its points. */
  long reread(Checksum written) {
    consumer.seekToBeginning();
    Checksum read = new Checksum();
    StallTimeout patience = new StallTimeout();
    while (read.points() < written.points()) {
      List<Change> changes = consumer.poll(Duration.ofSeconds(1));
      changes.forEach(change -> add((Insert) change, read));
      consumer.commit();
      patience.check(!changes.isEmpty(), read, written);
    }
    read.mustEqual(written);
    return read.points();
  }

  private static void add(Insert insert, Checksum read) {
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
      long values = 0;
      for (int row = 0; row < rows; row++) {
        values += Checksum.bits(column.getDouble(row));
      }
      read.addColumn(insert.target(), column.name(), rows, times + values);
    }
  }

  @Override
  public void close() {
    consumer.close();
  }
}
