package io.walfeed.group;

import static io.walfeed.broker.RawClient.TOPIC;
import static io.walfeed.broker.RawClient.assertRefused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.broker.BrokerTestBase;
import io.walfeed.broker.FakeHost;
import io.walfeed.protocol.Failure;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.Test;

/** What the ConfigNode's lists of topics and groups do to this DataNode's. */
public class GroupCoordinatorTest extends BrokerTestBase {
  private GroupKey register(String topic, String group) {
    GroupKey key = new GroupKey(topic, 7, group);
    rig.host.registrations.put(key, new Registration(key, "root", rig.wall.millis()));
    return key;
  }

  private void sync(String... groupsWithConsumers) {
    rig.broker()
        .metadata()
        .groupsListed(List.copyOf(rig.host.registrations.values()), Set.of(groupsWithConsumers));
    settle();
  }

  private void restartWithTopic(Map<String, String> attributes) throws IOException {
    rig.stop();
    rig.host.topics.put(TOPIC, new FakeHost.Announced(7, attributes));
    rig.restart();
  }

  @Test
  public void aTopicOfALaterReleaseIsNotServedAndKeepsItsGroupsAndWal() throws IOException {
    Map<String, String> known = rig.host.topics.get(TOPIC).attributes();
    join("g").disconnect();
    for (Map<String, String> later :
        List.of(
            Map.of("mode", "incremental", "path", "root.db.in", "sample-rate", "1s"),
            Map.of("mode", "incremental", "path", "root.db.in", "order", "later"),
            Map.of("mode", "later", "path", "root.db.in"))) {
      restartWithTopic(later);
      writeFile(SELECTED);
      rig.advance(EXPIRY_MS);
      sync();
      assertEquals(1, rig.host.registrations.size());
      assertTrue(
          rig.broker()
              .metrics()
              .groups()
              .get(0)
              .failure()
              .contains("cannot be served by this DataNode"));
    }
    restartWithTopic(Map.of("mode", "incremental", "sample-rate", "1s"));
    assertRefused(Failure.Code.MISCONFIGURED, () -> join("g"), "value-filter", "Upgrade");

    restartWithTopic(known);
    settle();
    assertEquals(List.of("INSERT", "INSERT", "INSERT"), join("g").drain());
  }

  @Test
  public void aListedGroupIsAdopted() throws IOException {
    register(TOPIC, "elsewhere");
    sync();
    writeFile(SELECTED);
    assertEquals(List.of("INSERT"), join("elsewhere").drain());
  }

  @Test
  public void aGroupIsUnregisteredOnlyIfTheConfigNodeHasNoSuchTopic() {
    register("dropped", "g");
    GroupKey early = register("unannounced", "g");
    rig.host.topics.put("unannounced", new FakeHost.Announced(7, Map.of("mode", "incremental")));
    sync();
    assertEquals(Set.of(early), rig.host.registrations.keySet());
    assertEquals(List.of(), groups());
  }

  @Test
  public void aGeneratedGroupLivesOnlyWhileItHasConsumers() {
    String generated = GeneratedGroupIds.next();
    register(TOPIC, generated);
    sync(generated);
    assertEquals(List.of(generated), groups());
    sync();
    assertEquals(List.of(), groups());
    assertEquals(Map.of(), rig.host.registrations);
  }

  @Test
  public void aDroppedOrReplacedTopicTakesItsGroupsAlong() {
    join("g");
    rig.host.topics.clear();
    rig.broker().metadata().topicAnnounced(TOPIC, 8, Map.of("mode", "incremental"));
    settle();
    assertEquals(List.of(), groups());
    assertEquals(Map.of(), rig.host.registrations);
  }
}
