package io.walfeed.it.official;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.official.Message;
import io.walfeed.official.OfficialConsumer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;

/** Who gets which rows, and in what order. */
public class ConsumersIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  private final String group = Names.unique("g");
  private String db;
  private String topic;

  @Before
  public void createTopic() throws Exception {
    db = iotdb.treeDatabase();
    topic = iotdb.treeTopic("'pattern'='" + db + "'");
  }

  @Test
  public void eachGroupGetsInOrderWhatFollowsItsFirstSubscribe() throws Exception {
    // Not flushed: these rows are still in IoTDB's WAL buffer when the first group starts.
    Rows.write(iotdb.tree(), db + ".d", 0, 100);
    OfficialConsumer early = iotdb.subscribe(group, topic);
    Cells middle = new Cells();
    for (int time = 100; time < 300; time++) {
      middle.addAll(Rows.write(iotdb.tree(), db + ".d", time, time + 1));
    }
    OfficialConsumer late = iotdb.subscribe(Names.unique("g"), topic);
    Cells last = Rows.write(iotdb.tree(), db + ".d", 300, 400);
    String laterDb = db + "_later";
    iotdb.treeSql("CREATE DATABASE " + laterDb);
    iotdb.closeLater(() -> iotdb.treeSql("DROP DATABASE " + laterDb));
    last.addAll(Rows.write(iotdb.tree(), laterDb + ".d", 0, 10));

    new Feed().drain(late, last).assertNoRepeats();
    Feed feed = new Feed().drain(early, middle.addAll(last));
    assertEquals(Rows.times(100, 400), feed.times(db + ".d"));
  }

  @Test
  public void membersShareTheWork() throws Exception {
    List<OfficialConsumer> members =
        List.of(iotdb.subscribe(group, topic), iotdb.subscribe(group, topic));
    Feed feed = new Feed();
    Cells written = new Cells();
    List<Message> first = new ArrayList<>();

    for (int round = 0; round < 4; round++) {
      written.addAll(Rows.write(iotdb.tree(), db + ".d", round * 10, round * 10 + 10));
      List<Message> held = feed.hold(members.get(round % 2), written);
      if (round == 0) {
        first.addAll(held);
      } else {
        members.get(round % 2).commitSync(held);
      }
    }
    members.get(0).commitSync(first);

    feed.drain(members.get(1), Cells.selectTree(iotdb.tree(), db)).assertNoRepeats();
  }

  @Test
  public void aRegionWithABacklogStarvesNoOther() throws Exception {
    String quietDb = db + "_quiet";
    iotdb.treeSql("CREATE DATABASE " + quietDb);
    iotdb.closeLater(() -> iotdb.treeSql("DROP DATABASE " + quietDb));
    int frameBytes = 1 << 20;
    OfficialConsumer consumer =
        iotdb.subscribe(iotdb.consumerBuilder(group).set("thriftMaxFrameSize", frameBytes), topic);
    int backlog = 200;
    for (int time = 0; time < backlog; time++) {
      iotdb.tree().insertTablet(Rows.blobs(db + ".d", time, time + 1, frameBytes / 4));
    }
    Cells quiet = Rows.write(iotdb.tree(), quietDb + ".d", 0, 1);

    Feed feed = new Feed();
    Await.until(
        "the quiet region is served", () -> feed.pollAndCommit(consumer) && feed.has(quiet));
    assertTrue(feed.times(db + ".d").size() < backlog);
  }

  @Test
  public void autoCommitMovesTheGroupOn() throws Exception {
    OfficialConsumer automatic =
        iotdb.subscribe(
            iotdb.consumerBuilder(group).set("autoCommit", true).set("autoCommitIntervalMs", 500L),
            topic);
    for (int device = 0; device < 4; device++) {
      Rows.write(iotdb.tree(), db + ".d" + device, 0, 50);
    }
    new Feed().hold(automatic, Cells.selectTree(iotdb.tree(), db));
    automatic.close();

    Cells later = Rows.write(iotdb.tree(), db + ".d0", 50, 60);
    new Feed().drain(iotdb.subscribe(group, topic), later);
  }

  @Test
  public void aPushConsumerGetsARefusedMessageAgainUntilItAccepts() throws Exception {
    int failures = 4;
    AtomicInteger deliveries = new AtomicInteger();
    Feed feed = new Feed();
    OfficialConsumer consumer =
        iotdb.closeLater(
            iotdb
                .consumerBuilder(group)
                .set("autoPollIntervalMs", 10L)
                .set("autoPollTimeoutMs", 1000L)
                .buildPushConsumer(
                    message -> {
                      boolean isFirst = message.tablets().get(0).getTimestamp(0) == 0;
                      if (isFirst && deliveries.incrementAndGet() <= failures) {
                        return false;
                      }
                      feed.add(message);
                      return true;
                    }));
    consumer.open();
    consumer.subscribe(topic);

    Cells written = Rows.write(iotdb.tree(), db + ".d", 0, 10);
    Await.until("the message has failed", () -> deliveries.get() >= 2);
    written.addAll(Rows.write(iotdb.tree(), db + ".d", 10, 20));
    Await.until("both writes are accepted", () -> feed.has(written));

    assertEquals(failures + 1, deliveries.get());
    feed.assertNoRepeats();
  }
}
