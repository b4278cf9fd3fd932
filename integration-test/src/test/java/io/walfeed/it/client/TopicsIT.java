package io.walfeed.it.client;

import static io.walfeed.it.client.Clients.assertFails;
import static io.walfeed.it.client.Clients.drain;
import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.client.Change;
import io.walfeed.client.Notice;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.official.OfficialConsumer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.Rule;
import org.junit.Test;

/** The command {@code topic}, and what consumers see of a change. */
public class TopicsIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  private final Clients clients = new Clients(iotdb);

  private String topic(int code, String... arguments) {
    List<String> line = new ArrayList<>(List.of("topic"));
    line.addAll(List.of(arguments));
    line.addAll(List.of("--source", clients.address()));
    return clients.run(code, Map.of(), line.toArray(String[]::new));
  }

  private JsonObject describe(String name) {
    return JsonParser.parseString(topic(0, "describe", "--topic", name, "--json"))
        .getAsJsonObject();
  }

  @Test
  public void aTreeTopicIsCreatedAlteredAndDroppedWhileItsGroupsReadOn() throws Exception {
    String db = iotdb.treeDatabase();
    String added = iotdb.treeDatabase();
    String name = Names.unique("Plant");
    topic(0, "create", "--topic", name, "--set", "path=" + db + ".a.*");
    iotdb.closeLater(() -> iotdb.treeSql("DROP TOPIC IF EXISTS " + name));
    WalfeedConsumer ours = clients.subscribe(Names.unique("g"), name);
    OfficialConsumer official = iotdb.subscribe(Names.unique("g"), name);
    Cells expected = Rows.write(iotdb.tree(), db + ".a", 0, 3);
    Rows.write(iotdb.tree(), db + ".b", 0, 3);
    Rows.write(iotdb.tree(), added + ".c", 0, 3);
    assertEquals(1, describe(name).get("series").getAsInt());

    topic(0, "alter", "--topic", name, "--set", "path=" + db + ".b.*," + added + ".**");
    Rows.write(iotdb.tree(), db + ".a", 3, 6);
    expected.addAll(Rows.write(iotdb.tree(), db + ".b", 3, 6));
    expected.addAll(Rows.write(iotdb.tree(), added + ".c", 3, 6));

    List<Change> changes = drain(ours);
    Clients.cells(changes).assertEquals(expected);
    assertEquals(
        Set.of(
            "topic altered, adding from " + db + ".b.*",
            "topic altered, adding from " + added + ".**"),
        changes.stream()
            .filter(Notice.class::isInstance)
            .map(Change::toString)
            .collect(Collectors.toSet()));
    new Feed().drain(official, expected);
    assertMentions(topic(0, "describe", "--topic", name), "2 series", db + ".b.*,");
    assertMentions(topic(0, "list"), name, "path=" + db + ".b.*,");

    assertMentions(
        topic(1, "alter", "--topic", name, "--set", "value-filter=v >"), "at character 4");
    assertMentions(topic(2, "alter", "--topic", name, "--set", "path"), "KEY=VALUE");
    official.close();
    assertMentions(topic(1, "drop", "--topic", name), "--with-groups");
    topic(0, "drop", "--topic", name, "--with-groups");
    assertFalse(topic(0, "list", "--json").contains(name));
  }

  @Test
  public void aTableTopicIsToldByItsAttributesAndKeepsItsQuotes() throws Exception {
    String db = iotdb.tableDatabase();
    iotdb.tableSql("CREATE TABLE a (site STRING TAG, v INT32 FIELD)");
    iotdb.tableSql("CREATE TABLE b (site STRING TAG, v INT32 FIELD)");
    String name = Names.unique("meters");
    String filter = "site IN ('it''s', 'a\\b')";
    topic(
        0,
        "create",
        "--topic",
        name,
        "--set",
        "database=" + db,
        "--set",
        "table=a",
        "--set",
        "tag-filter=" + filter);
    iotdb.closeLater(() -> iotdb.tableSql("DROP TOPIC IF EXISTS " + name));
    assertEquals(
        filter, describe(name).getAsJsonObject("attributes").get("tag-filter").getAsString());
    assertEquals(1, describe(name).get("tables").getAsInt());
    assertMentions(topic(1, "create", "--topic", name, "--model", "table"), name);

    topic(0, "alter", "--topic", name, "--unset", "table");
    assertEquals(2, describe(name).get("tables").getAsInt());
    topic(0, "drop", "--topic", name);
    assertMentions(topic(5, "describe", "--topic", name), "does not exist");
  }

  @Test
  public void aMemberWhoMayNotReadWhatIsAddedIsRefusedFromThenOn() throws Exception {
    String db = iotdb.treeDatabase();
    String name = iotdb.treeTopic("'path'='" + db + ".open.*'");
    String user = Names.unique("u");
    iotdb.treeSql("CREATE USER " + user + " 'Reader_pass_1'");
    iotdb.closeLater(() -> iotdb.treeSql("DROP USER " + user));
    iotdb.treeSql("GRANT READ_DATA ON " + db + ".open.** TO USER " + user);
    Source source = Source.of(clients.address(), user, "Reader_pass_1");
    WalfeedAdmin own = iotdb.closeLater(WalfeedAdmin.connect(source));
    WalfeedConsumer member =
        clients.subscribe(WalfeedConsumer.builder(source).group(Names.unique("g")), name);
    Map<String, String> wider = Map.of("path", db + ".**");

    assertMentions(
        assertFails(WalfeedException.Kind.DENIED, () -> own.alterTopic(name, wider, List.of())),
        db + ".**");
    assertEquals(List.of(name), own.listTopics());
    assertMentions(
        assertFails(WalfeedException.Kind.DENIED, () -> own.countMatches(own.describe(name))),
        "READ_SCHEMA");

    clients.admin().alterTopic(name, wider, List.of());
    Rows.write(iotdb.tree(), db + ".secret", 0, 3);
    assertMentions(Clients.assertPollFails(WalfeedException.Kind.DENIED, member), "READ_DATA");
    assertEquals(List.of(), own.listTopics());
  }
}
