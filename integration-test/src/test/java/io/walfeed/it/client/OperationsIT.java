package io.walfeed.it.client;

import static io.walfeed.it.client.Clients.assertFails;
import static io.walfeed.it.client.Clients.assertPollFails;
import static io.walfeed.it.client.Clients.drain;
import static io.walfeed.it.client.Clients.times;
import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Change;
import io.walfeed.client.Notice;
import io.walfeed.client.Position;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Ports;
import io.walfeed.sandbox.Sandbox;
import java.nio.file.Files;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.AfterClass;
import org.junit.Before;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** What programs and operators see of a node with metrics on, little retention, and outages. */
public class OperationsIT {
  @ClassRule public static final TemporaryFolder PORT_OWNER = new TemporaryFolder();

  private static Sandbox sandbox;
  private static int metricsPort;

  @Rule public final Iotdb iotdb = new Iotdb(() -> sandbox);

  private final Clients clients = new Clients(iotdb);
  private final String group = Names.unique("group");
  private String device;
  private String topic;

  @BeforeClass
  public static void start() {
    metricsPort = Ports.claim(PORT_OWNER.getRoot().toPath());
    sandbox =
        SharedSandbox.builder("operations")
            .set("dn_metric_reporter_list", "PROMETHEUS")
            .set("dn_metric_prometheus_reporter_port", "" + metricsPort)
            .set("default_data_region_group_num_per_database", "1")
            .set("wal_file_size_threshold_in_byte", "500000")
            .set("subscription_consensus_retention_max_size_in_bytes", "3MB")
            .start();
  }

  @AfterClass
  public static void stop() {
    if (sandbox != null) {
      sandbox.close();
    }
  }

  @Before
  public void createTopic() throws Exception {
    device = iotdb.treeDatabase() + ".d";
    topic = iotdb.treeTopic("'path'='" + device + ".**'");
  }

  private static Prometheus scrape() throws Exception {
    return Prometheus.scrape(metricsPort);
  }

  @Test
  public void metricsFollowAGroupFromItsFirstWriteToItsDeletion() throws Exception {
    clients.subscribe(group, topic).close();
    Rows.write(iotdb.tree(), device, 0, 1_000);
    Await.untilAsserted(
        () -> {
          Prometheus now = scrape();
          assertTrue(now.sum("walfeed_lag_bytes", group) >= 16_000);
          assertTrue(now.sum("walfeed_lag_seconds", group) >= 1);
          assertEquals(0, now.sum("walfeed_group_members", group));
          assertEquals(0, now.sum("walfeed_problems"));
          assertEquals(3 << 20, now.sum("walfeed_retention_cap_bytes"));
          assertTrue(now.sum("walfeed_retained_bytes") > 0);
        });
    Prometheus all = scrape();
    String page = Files.readString(Checkout.root().resolve("docs/reference/metrics.md"));
    // A single DataNode has no takeover.
    List<String> documented =
        Pattern.compile("`(walfeed_\\w+)` \\|")
            .matcher(page.substring(0, page.indexOf("## Of a takeover")))
            .results()
            .map(name -> name.group(1))
            .toList();
    assertFalse(documented.isEmpty());
    documented.forEach(name -> assertFalse(name, all.values(name).isEmpty()));

    try (WalfeedConsumer quitter = clients.subscribe(group, topic)) {
      drain(quitter);
    }
    WalfeedConsumer consumer = clients.subscribe(group, topic);
    drain(consumer);
    Await.until(
        "a batch is in flight", () -> scrape().sum("walfeed_in_flight_batches", group) == 1);
    consumer.commit();
    Await.untilAsserted(
        () -> {
          Prometheus now = scrape();
          assertEquals(0, now.sum("walfeed_lag_bytes", group));
          assertEquals(0, now.sum("walfeed_in_flight_batches", group));
          assertEquals(1, now.sum("walfeed_group_members", group));
          assertEquals(1, now.sum("walfeed_redeliveries_total", group));
          assertTrue(now.sum("walfeed_delivered_bytes_total", group) >= 32_000);
        });

    consumer.close();
    clients.admin().deleteGroup(topic, group);
    Await.until(
        "its series go", () -> scrape().samples().stream().noneMatch(s -> s.contains(group)));
  }

  @Test
  public void aQuoteInAGroupsNameDoesNotSpoilTheScrape() throws Exception {
    clients.subscribe("a\"b\\c", topic);
    Await.until(
        "the group shows",
        () -> scrape().values("walfeed_group_members", "group=\"a\\\"b\\\\c\"").contains(1L));
  }

  @Test
  public void lostDataShowsEverywhereUntilTheGroupIsMovedPastIt() throws Exception {
    clients.subscribe(group, topic).close();
    Instant before = Instant.now();
    String name = " --topic " + topic + " --group " + group;
    long[] written = {0};
    Await.until(
        "the cap drops unread WAL",
        () -> {
          iotdb.tree().insertTablet(Rows.blobs(device, written[0], ++written[0], 600_000));
          return clients.run(0, "status" + name).contains("failed");
        });
    assertMentions(clients.run(0, "status" + name), "group reset");
    Await.until("the metrics show it", () -> scrape().sum("walfeed_queue_failed", group) == 1);
    assertEquals(1, scrape().sum("walfeed_failed_queues"));
    assertMentions(clients.run(6, "tail" + name), "group reset");

    WalfeedConsumer consumer = clients.subscribe(group, topic);
    assertMentions(assertPollFails(Kind.STREAM_FAILED, consumer), "group reset");
    assertMentions(assertFails(Kind.OUT_OF_RANGE, () -> consumer.seekToTime(before)), "retain");
    Await.untilAsserted(
        () -> {
          // The cap may take one more file after the move.
          clients.run(0, "group reset" + name + " --to beginning --execute");
          List<Long> rest = times(drain(consumer));
          assertTrue(rest.get(0) > 0);
          assertEquals(Rows.times(rest.get(0), written[0]), rest);
        });
  }

  @Test
  public void aConsumerRidesOutACrashAndARunWithoutTheAgent() throws Exception {
    WalfeedConsumer consumer = clients.subscribe(group, topic);
    Rows.write(iotdb.tree(), device, 0, 3);
    Position read = drain(consumer).get(0).nextPosition();
    DataNode node = iotdb.node();
    try {
      node.kill();
      Await.until("the node is missed", () -> consumer.missingNodes().equals(Set.of(node.id())));
      assertFalse(consumer.commit());
      assertEquals(List.of(), consumer.poll(Clients.POLL));
      assertMentions(clients.run(3, "status"), clients.address());

      node.agent(false).start();
      assertMentions(
          assertPollFails(Kind.NO_AGENT, consumer), clients.address(), "walfeed install");
      String doctor = clients.run(1, "doctor --probe");
      assertMentions(doctor, "failed", "without the Walfeed agent", "no DataNode was proved");
      assertTrue(doctor, Pattern.compile("source +IoTDB \\d").matcher(doctor).find());
      assertFalse(doctor, doctor.contains("subscription_enabled"));
      assertMentions(clients.run(1, "tail --topic " + topic), "without the Walfeed agent");
    } finally {
      node.kill();
      node.agent(true).start();
      iotdb.reconnect();
    }
    Await.untilAsserted(() -> Rows.write(iotdb.tree(), device, 3, 5));
    Await.until(
        "the commit is made", () -> !consumer.committed().get(read.stream()).isBefore(read));
    Await.until("the node is read", () -> consumer.missingNodes().isEmpty());
    List<Change> changes = drain(consumer);
    assertEquals(Rows.times(3, 5), times(changes));
    assertEquals(Notice.Kind.UNOBSERVED, ((Notice) changes.get(0)).kind());
  }
}
