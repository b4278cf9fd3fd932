package io.walfeed.it.official;

import static io.walfeed.it.support.Errors.assertMentions;
import static io.walfeed.it.support.Errors.assertRefused;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Disk;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.RawConsumer;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.official.Message;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.Sandbox;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.rpc.RpcUtils;
import org.apache.iotdb.rpc.subscription.payload.poll.SubscriptionCommitContext;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;

/** The host checks nothing on its subscription RPC; for incremental topics the agent must. */
public class AccessIT {
  private static final String PASSWORD = "user_password";
  private static final String GROUP_RECORD =
      "org.apache.iotdb.commons.subscription.meta.consumer.ConsumerGroupMeta";

  @Rule public final Iotdb iotdb = new Iotdb();
  private final String group = Names.unique("g");
  private String db;
  private String topic;

  @Before
  public void createTopic() throws Exception {
    db = iotdb.treeDatabase();
    topic = iotdb.treeTopic("'path'='" + db + ".**'");
  }

  @Test
  public void theWholeTopicMustBeReadableAtEveryRequest() throws Exception {
    String user = userWhoReads(db + ".d.**");
    iotdb.assertSubscribeRefused(() -> subscribeAs(user), user, "READ_DATA");

    String privilege = "READ_DATA ON " + db + ".** ";
    iotdb.treeSql("GRANT " + privilege + "TO USER " + user);
    OfficialConsumer consumer = subscribeAs(user);
    Cells written = Rows.write(iotdb.tree(), db + ".d", 0, 10);
    List<Message> held = new Feed().hold(consumer, written);

    iotdb.treeSql("REVOKE " + privilege + "FROM USER " + user);
    written.addAll(Rows.write(iotdb.tree(), db + ".d", 10, 20));
    assertRefused(() -> consumer.poll(Feed.POLL_MS), "READ_DATA");
    assertRefused(() -> consumer.commitSync(held), "READ_DATA");
    consumer.close();

    iotdb.treeSql("GRANT " + privilege + "TO USER " + user);
    new Feed().drain(subscribeAs(user), written);
  }

  @Test
  public void aGroupIsItsCreatorsAndTheAdministrators() throws Exception {
    String owner = userWhoReads(db + ".**");
    String other = userWhoReads(db + ".**");
    OfficialConsumer consumer = subscribeAs(owner);
    Cells written = Rows.write(iotdb.tree(), db + ".d", 0, 10);
    SubscriptionCommitContext held = new Feed().hold(consumer, written).get(0).getCommitContext();

    if (Host.IOTDB.mentions(GROUP_RECORD, "checkAuthorityBeforeJoinConsumerGroup")) {
      // While a member is connected, this host itself turns other users away, at the handshake.
      int logStart = iotdb.node().log().length();
      assertRefused(() -> subscribeAs(other), "no available subscription providers");
      assertMentions(iotdb.node().log().substring(logStart), group, "inconsistent username");
    } else {
      iotdb.assertSubscribeRefused(() -> subscribeAs(other), group, "another user");
    }
    assertCannotActAs(consumer, raw().login(other, PASSWORD), owner, held, group);

    // The host forgets a group with its last member. The owner must be remembered.
    consumer.close();
    try (OfficialConsumer refused =
        iotdb.consumerBuilder(group).login(other, PASSWORD).buildPullConsumer()) {
      refused.open();
      iotdb.assertSubscribeRefused(() -> refused.subscribe(topic), group, "another user");
    }
    OfficialConsumer administrator = iotdb.subscribe(group, topic);
    new Feed().hold(administrator, written);
    administrator.close();
    new Feed().drain(subscribeAs(owner), written);
  }

  @Test
  public void aConnectionWithoutLoginGetsNothing() throws Exception {
    OfficialConsumer consumer = iotdb.subscribe(group, topic);
    Cells written = Rows.write(iotdb.tree(), db + ".d", 0, 10);
    SubscriptionCommitContext held = new Feed().hold(consumer, written).get(0).getCommitContext();

    assertCannotActAs(consumer, raw(), Sandbox.USER, held, "log");

    consumer.close();
    new Feed().drain(iotdb.subscribe(group, topic), written);
  }

  /** Naming a member and its user in the handshake gives a connection none of their rights. */
  private void assertCannotActAs(
      OfficialConsumer member,
      RawConsumer raw,
      String user,
      SubscriptionCommitContext held,
      String cause)
      throws Exception {
    raw.handshake(group, member.getConsumerId(), Map.of("username", user));
    assertRefused(() -> raw.subscribe(topic), cause);
    assertRefused(() -> raw.poll(topic), cause);
    assertRefused(() -> raw.commit(held), cause);
  }

  @Test
  public void passwordsAreNotStoredAndNamesAreNotPaths() throws Exception {
    String secret = Names.unique("secret");
    String stem = Names.unique("name");
    String pathLike = "../../" + stem;
    iotdb.treeSql(
        "CREATE TOPIC `" + pathLike + "` WITH ('mode'='incremental', 'path'='" + db + ".**')");
    iotdb.closeLater(() -> iotdb.treeSql("DROP TOPIC `" + pathLike + "`"));
    RawConsumer raw = raw().login(Sandbox.USER, Sandbox.PASSWORD);
    RpcUtils.verifySuccess(raw.handshake(pathLike, "member", Map.of("password", secret)));
    iotdb.closeLater(raw::leave);
    raw.subscribe(pathLike);
    OfficialConsumer consumer = iotdb.subscribe(group, "`" + pathLike + "`");
    new Feed().drain(consumer, Rows.write(iotdb.tree(), db + ".d", 0, 10));

    Sandbox sandbox = SharedSandbox.get();
    String configNode = contents(sandbox.configNodeDir());
    assertTrue("The search must reach the group's record", configNode.contains(pathLike));
    assertFalse(configNode.contains(secret));
    assertFalse(sandbox.dataNode().log().contains(secret));
    assertFalse(contents(sandbox.dataNode().systemDir().resolve("walfeed")).contains(secret));
    assertEquals(
        List.of(),
        Disk.files(sandbox.dir()).stream().filter(f -> f.toString().contains(stem)).toList());
  }

  private static String contents(Path dir) throws Exception {
    StringBuilder all = new StringBuilder();
    for (Path file : Disk.files(dir)) {
      all.append(new String(Disk.readOrEmpty(file), ISO_8859_1));
    }
    return all.toString();
  }

  private RawConsumer raw() throws Exception {
    return iotdb.closeLater(new RawConsumer(iotdb.port()));
  }

  private OfficialConsumer subscribeAs(String user) {
    return iotdb.subscribe(iotdb.consumerBuilder(group).login(user, PASSWORD), topic);
  }

  private String userWhoReads(String path) throws Exception {
    String user = Names.unique("user");
    iotdb.treeSql("CREATE USER " + user + " '" + PASSWORD + "'");
    iotdb.closeLater(() -> iotdb.treeSql("DROP USER " + user));
    iotdb.treeSql("GRANT READ_DATA ON " + path + " TO USER " + user);
    return user;
  }
}
