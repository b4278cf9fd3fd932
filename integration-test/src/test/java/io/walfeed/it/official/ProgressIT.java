package io.walfeed.it.official;

import static org.junit.Assert.assertEquals;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.official.Message;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.IotdbInstallation;
import java.util.List;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;

/** What a group remembers while its members come and go. */
public class ProgressIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  private final String group = Names.unique("g");
  private String db;
  private String topic;
  private long next;

  @Before
  public void createTopic() throws Exception {
    db = iotdb.treeDatabase();
    topic = iotdb.treeTopic("'path'='" + db + ".**'");
  }

  @Test
  public void progressOutlivesMembersAndGoesWithTheTopic() throws Exception {
    OfficialConsumer consumer = iotdb.subscribe(group, topic);
    new Feed().drain(consumer, write());

    consumer.unsubscribe(topic);
    Cells whileUnsubscribed = write();
    consumer.subscribe(topic);
    new Feed().drain(consumer, whileUnsubscribed);

    Cells uncommitted = write();
    new Feed().hold(consumer, uncommitted);
    consumer.close();
    Cells whileClosed = write();
    consumer = iotdb.subscribe(group, topic);
    Feed resumed = new Feed().drain(consumer, uncommitted.addAll(whileClosed));
    assertEquals(Rows.times(20, 40), resumed.times(db + ".d"));

    consumer.close();
    write();
    iotdb.treeSql("DROP TOPIC " + topic);
    iotdb.treeSql("CREATE TOPIC " + topic + " WITH ('mode'='incremental', 'path'='" + db + ".**')");
    write();
    new Feed().drain(iotdb.subscribe(group, topic), write());
  }

  @Test
  public void aLaterCommitDoesNotCoverAnEarlierMessage() throws Exception {
    OfficialConsumer consumer = iotdb.subscribe(group, topic);
    Cells first = write();
    new Feed().hold(consumer, first);
    consumer.commitSync(new Feed().hold(consumer, write()));
    consumer.close();

    Feed feed = new Feed();
    OfficialConsumer successor = iotdb.subscribe(group, topic);
    Await.until(
        "the first message is back", () -> feed.pollAndCommit(successor) && feed.has(first));
  }

  @Test
  public void aGroupWithAGeneratedIdIsForgottenAtClose() throws Exception {
    OfficialConsumer anonymous = iotdb.subscribe(iotdb.consumerBuilder(), topic);
    new Feed().hold(anonymous, write());
    String generated = anonymous.getConsumerGroupId();
    anonymous.close();
    write();

    new Feed().drain(iotdb.subscribe("`" + generated + "`", topic), write());
  }

  @Test
  public void uncommittedMessagesGoToAnotherMember() throws Exception {
    OfficialConsumer heir = iotdb.subscribe(group, topic);

    OfficialConsumer leaving = iotdb.subscribe(group, topic);
    Cells beforeUnsubscribe = write();
    List<Message> stale = new Feed().hold(leaving, beforeUnsubscribe);
    leaving.unsubscribe(topic);
    new Feed().hold(heir, beforeUnsubscribe);

    // The old owner's late commit must not count for the new owner, who leaves without one.
    leaving.subscribe(topic);
    leaving.commitSync(stale);
    heir.close();
    new Feed().drain(leaving, beforeUnsubscribe);

    Cells beforeKill = write();
    Process holder = startHoldingConsumer();
    assertEquals(HoldingConsumer.HOLDING, holder.inputReader().readLine());
    holder.destroyForcibly().waitFor();
    new Feed().drain(leaving, beforeKill).assertNoRepeats();

    // The host still lists the dead member as a subscriber, which would keep the topic alive.
    iotdb.subscribe(iotdb.consumerBuilder(group).consumerId("holder"), topic).close();
  }

  private Process startHoldingConsumer() throws Exception {
    Process process =
        new ProcessBuilder(
                Checkout.java().toString(),
                "-XX:TieredStopAtLevel=1",
                "-D"
                    + IotdbInstallation.HOME_PROPERTY
                    + "="
                    + System.getProperty(IotdbInstallation.HOME_PROPERTY, ""),
                "-cp",
                System.getProperty("java.class.path"),
                HoldingConsumer.class.getName(),
                Integer.toString(iotdb.port()),
                group,
                topic)
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    iotdb.closeLater(process::destroyForcibly);
    return process;
  }

  private Cells write() throws Exception {
    next += 10;
    return Rows.write(iotdb.tree(), db + ".d", next - 10, next);
  }
}
