package io.walfeed.it.hosts;

import static io.walfeed.it.support.Errors.assertMentions;
import static io.walfeed.it.support.Errors.assertRefused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assume.assumeTrue;

import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.RawConsumer;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.Sql;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.IotdbInstallation;
import java.util.List;
import java.util.Map;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;

/** A host that has subscriptions switched off serves incremental topics, and nothing more. */
public class SwitchedOffIT {
  @Rule public final Iotdb iotdb = new Iotdb();

  @Before
  public void assumeASwitch() {
    assumeTrue(
        "This IoTDB has subscriptions always on",
        Host.IOTDB.stockTopics() != IotdbInstallation.StockTopics.ALWAYS);
  }

  @Test
  public void iotdbsOwnTopicsStayRefused() {
    for (String attributes : List.of("'mode'='live'", "'mode'='snapshot'", "'path'='root.**'")) {
      assertRefused(() -> iotdb.topic(iotdb.tree(), attributes), "switched off", "incremental");
    }
  }

  @Test
  public void aHandshakeWithoutALoginIsRefused() throws Exception {
    try (RawConsumer raw = new RawConsumer(iotdb.port())) {
      assertMentions(
          raw.handshake(Names.unique("g"), "member", Map.of("username", "root")).getMessage(),
          "log in");
    }
  }

  @Test
  public void anIncrementalTopicTakesEitherNameOfTheRowFormat() throws Exception {
    for (String format : List.of("SessionDataSetsHandler", "SubscriptionRecordHandler")) {
      String db = iotdb.treeDatabase();
      String topic = iotdb.treeTopic("'path'='%s.**', 'format'='%s'".formatted(db, format));
      OfficialConsumer consumer = iotdb.subscribe(Names.unique("g"), topic);

      new Feed().drain(consumer, Rows.write(iotdb.tree(), db + ".d", 0, 10));
      assertEquals(
          List.of(topic), Sql.column(iotdb.tree(), "SHOW SUBSCRIPTIONS ON " + topic, "TopicName"));
    }
  }
}
