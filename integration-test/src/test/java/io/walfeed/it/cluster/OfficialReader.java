package io.walfeed.it.cluster;

import io.walfeed.it.conformance.ClientRelease;
import io.walfeed.it.conformance.Subscriber;
import io.walfeed.it.support.Cells;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;

/**
 * One of IoTDB's own pull consumers. It fetches only while it is being read. It gets no order
 * between nodes, so of two values for a point it keeps the greater, which the writer wrote later.
 */
final class OfficialReader implements Reader {
  /** A tablet, and the DataNode that sent it. */
  record Delivery(int node, Tablet tablet) {}

  private final ClientRelease release;
  private final Subscriber.Options options;
  private final Cells cells = new Cells();
  private final List<Delivery> deliveries = new ArrayList<>();
  private final Map<Cells.Key, Long> greatest = new HashMap<>();
  private Subscriber consumer;

  OfficialReader(ClientRelease release, Subscriber.Options options) {
    this.release = release;
    this.options = options;
  }

  List<Delivery> deliveries() {
    return deliveries;
  }

  Cells sentBy(int node) {
    Cells sent = new Cells();
    deliveries.stream().filter(d -> d.node == node).forEach(d -> sent.add(d.tablet));
    return sent;
  }

  @Override
  public String group() {
    return options.group();
  }

  @Override
  public void connect() throws Exception {
    consumer = new Subscriber(release, options);
  }

  @Override
  public Cells read() throws Exception {
    for (Subscriber.Received received : consumer.poll()) {
      Subscriber.Rows rows = (Subscriber.Rows) received;
      Tablet tablet = rows.dataSet().tablet();
      deliveries.add(new Delivery(rows.node(), tablet));
      for (int row = 0; row < tablet.getRowSize(); row++) {
        Cells.Key key = new Cells.Key(tablet.getDeviceId() + ".v", tablet.getTimestamp(row));
        long value = greatest.merge(key, (Long) tablet.getValue(row, 0), Math::max);
        cells.put(key.series(), key.time(), TSDataType.INT64, value);
      }
    }
    return cells;
  }

  @Override
  public long points() {
    return cells.written();
  }

  @Override
  public void disconnect() {
    if (consumer != null) {
      consumer.close();
      consumer = null;
    }
  }
}
