package io.walfeed.client;

import static java.util.stream.Collectors.joining;
import static org.junit.Assert.assertEquals;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.Test;

public class ReadPrivilegesTest {
  /** Each grant is a privilege, a space and its scope as IoTDB lists it. */
  private static String lacking(Map<String, String> topic, String... grants) {
    boolean tableModel = !topic.containsKey("path") && !topic.containsKey("pattern");
    TopicSelection selection = TopicSelectionTest.of(tableModel, topic);
    List<ReadPrivileges.Grant> held =
        Stream.of(grants)
            .map(grant -> grant.split(" ", -1))
            .map(parts -> new ReadPrivileges.Grant(parts[1], parts[0]))
            .toList();
    return String.join("; ", ReadPrivileges.missingGrants(selection, held, "u"))
        .replaceAll("GRANT | TO USER u", "");
  }

  @Test
  public void aPrivilegeWithoutAPathCoversNoSeries() {
    Map<String, String> topic = Map.of("path", "root.p.**");
    assertEquals("READ_DATA, READ_SCHEMA ON root.p.**", lacking(topic, "SYSTEM ", "SELECT *.*"));
    assertEquals("", lacking(topic, "SYSTEM ", "READ_DATA root.p.**", "WRITE_SCHEMA root.**"));
  }

  @Test
  public void anExpressionThatMayMatchAHiddenDatabaseNeedsAny() {
    assertEquals("SELECT ON ANY", lacking(Map.of(), "SELECT p.*", "INSERT *.*"));
    assertEquals("SELECT ON ANY", lacking(Map.of("database", "p.", "table", "t"), "SELECT p..t"));
    assertEquals("SELECT ON ANY", lacking(Map.of("database", "(p)|(q.)"), "SELECT p.*"));
    assertEquals("", lacking(Map.of("database", "p.*"), "SELECT *.*"));
  }

  @Test
  public void namedDatabasesNeedAGrantEach() {
    Map<String, String> topic = Map.of("database", "(P|q)", "table", "t.*");
    assertEquals("SELECT ON DATABASE q", lacking(topic, "SELECT p.*", "SELECT q.t1"));
    assertEquals("", lacking(topic, "SELECT p.*", "SELECT q.*"));
  }

  @Test
  public void namedTablesNeedAGrantEach() {
    Map<String, String> topic = Map.of("database", "p", "table", "a|b");
    assertEquals("SELECT ON TABLE p.b", lacking(topic, "SELECT p.a", "INSERT p.b"));
    assertEquals("", lacking(topic, "SELECT p.a", "SELECT p.b"));
    assertEquals("", lacking(topic, "SELECT p.*"));
  }

  private static String covering(String key, String value) {
    return Stream.of("root.** root.p.** root.p.d.** root.p.d.v root.p.d.v.** root.pp.**".split(" "))
        .filter(
            path ->
                lacking(Map.of(key, value), "READ_DATA " + path, "READ_SCHEMA " + path).isEmpty())
        .collect(joining(" "));
  }

  @Test
  public void aGrantMustCoverAllThatTheTopicCanSelect() {
    assertEquals("root.** root.p.**", covering("path", "root.p.*.v"));
    assertEquals("root.** root.p.**", covering("pattern", "root.p.d"));
    assertEquals("root.**", covering("pattern", "root"));
    assertEquals("root.** root.p.** root.p.d.** root.p.d.v", covering("path", "root.p.d.v"));
    assertEquals("READ_DATA, READ_SCHEMA ON root.p.**", lacking(Map.of("path", "root.p.in*.v")));
    assertEquals("READ_DATA, READ_SCHEMA ON root.p.d.v", lacking(Map.of("path", "root.p.d.v")));
  }

  @Test
  public void eachPathOfAListAndTheSeriesThatAValueFilterTestsNeedAGrant() {
    String[] held = {"READ_DATA root.p.d.v", "READ_SCHEMA root.**"};
    assertEquals("READ_DATA ON root.q.**", lacking(Map.of("path", "root.p.d.v, root.q.*.v"), held));
    assertEquals(
        "READ_DATA ON root.p.d.**",
        lacking(Map.of("path", "root.p.d.v", "value-filter", "w > 1"), held));
  }
}
