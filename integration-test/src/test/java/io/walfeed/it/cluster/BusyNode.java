package io.walfeed.it.cluster;

import static org.junit.Assert.assertEquals;

import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import io.walfeed.client.RegionStream;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Rows;
import io.walfeed.official.Message;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.DataNode;
import java.time.Duration;
import java.util.List;

/** A topic of its own with a backlog on one DataNode, for an official consumer and for ours. */
final class BusyNode {
  private static final int BACKLOG_MB = 24;

  private static final int ROW_BYTES = 4096;
  private static final int ROWS_PER_MB = (1 << 20) / ROW_BYTES;
  private static final int ROWS = BACKLOG_MB * ROWS_PER_MB;

  private final Topology topology;
  private final OfficialConsumer official;
  private final WalfeedConsumer ours;
  private int officialRows;
  private int emptyPolls;
  private int ourRows;
  private RegionStream stream;

  BusyNode(Iotdb iotdb, Topology topology) throws Exception {
    this.topology = topology;
    String database = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + database + ".**'");
    official = iotdb.subscribe("busy_official", topic);
    // Far less than the backlog, so that most of it is still on the DataNode.
    ours =
        iotdb.closeLater(
            WalfeedConsumer.builder(topology.source())
                .group("busy_client")
                .fetchAheadBytes(4 << 20)
                .build());
    ours.subscribe(topic);
    for (int row = 0; row < ROWS; row += ROWS_PER_MB) {
      iotdb.tree().insertTablet(Rows.blobs(database + ".d", row, row + ROWS_PER_MB, ROW_BYTES));
    }
    Await.until("the first rows show where they are", () -> pollOurs() > 0);
  }

  DataNode idleReplica() throws Exception {
    return topology.otherReplica(stream.region(), stream.node());
  }

  /** Reads the backlog, and returns how many polls came back empty. Each asks one DataNode. */
  int drainWithOfficialConsumer() throws Exception {
    Await.until("the official consumer has the backlog", () -> pollOfficial() >= ROWS);
    assertEquals(ROWS, officialRows);
    return emptyPolls;
  }

  private int pollOfficial() {
    List<Message> messages = official.poll(250);
    for (Message message : messages) {
      message.tablets().forEach(tablet -> officialRows += tablet.getRowSize());
    }
    if (messages.isEmpty()) {
      emptyPolls++;
    } else {
      official.commitSync(messages);
    }
    return officialRows;
  }

  void drainWithOurClient() throws Exception {
    Await.until("our client has the backlog", () -> pollOurs() >= ROWS);
    assertEquals(ROWS, ourRows);
  }

  private int pollOurs() {
    for (Change change : ours.poll(Duration.ofMillis(100))) {
      ourRows += ((Insert) change).rowCount();
      stream = change.stream();
    }
    return ourRows;
  }
}
