package io.walfeed.replay.source;

import static org.junit.Assert.assertEquals;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.Test;

public class SourcePrivilegesTest {
  /** Each grant is a privilege, a space and its scope as IoTDB lists it. */
  private static String lacking(Map<String, String> topic, String... grants) {
    boolean tableModel = !topic.containsKey("path");
    TopicSelection selection =
        new TopicSelection(FakeSource.topic(tableModel, topic, List.of(), Set.of()), false);
    List<SourcePrivileges.Grant> held =
        Stream.of(grants)
            .map(grant -> grant.split(" ", -1))
            .map(parts -> new SourcePrivileges.Grant(parts[1], parts[0]))
            .toList();
    return String.join("; ", SourcePrivileges.missingGrants(selection, held, "u"))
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
}
