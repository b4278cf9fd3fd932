package io.walfeed.topic;

import static java.util.stream.Collectors.joining;
import static org.junit.Assert.assertEquals;

import com.google.common.base.Splitter;
import io.walfeed.host.support.IotdbSyntax;
import io.walfeed.protocol.Event;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.Test;

public class TopicGainsTest {
  private static final Event.TopicChange CHANGE = new Event.TopicChange("t", 1, 0, 1);

  /** Attributes are written as {@code key=value;key=value}. */
  private static String gains(String database, String before, String after) {
    return new TopicGains(revision(database, before), revision(database, after), database)
        .marks(CHANGE, List.of("fans", "pumps", "valves")).stream()
            .map(
                one ->
                    one.startTime() > one.endTime()
                        ? "nothing"
                        : one.table() != null ? one.table() : one.paths().toString())
            .collect(joining(" "));
  }

  private static TopicRevision revision(String database, String text) {
    Map<String, String> attributes =
        new HashMap<>(
            Splitter.on(';').withKeyValueSeparator(Splitter.on('=').limit(2)).split(text));
    attributes.put("__system.sql-dialect", database.startsWith("root") ? "tree" : "table");
    return new TopicRevision(0, attributes, new IotdbSyntax("ms", false));
  }

  @Test
  public void aTreeTopicGainsThePathsThatItDidNotCover() {
    String db = "root.db";
    assertEquals(
        "[root.db.b.*]",
        gains(db, "path=root.db.a.**", "path=root.db.a.x,root.db.b.*,root.other.**"));
    assertEquals("nothing", gains(db, "path=root.**", "path=root.db.a.**"));
    assertEquals("nothing", gains(db, "path=root.**", "path=root.other.**"));
    assertEquals(
        "nothing",
        gains(db, "exclude-path=root.db.a.*", "exclude-path=root.db.a.*;retention.ms=1"));
    assertEquals("nothing", gains(db, "pattern=root.db.a", "pattern=root.db.a;value-filter=v > 1"));
    assertEquals("[root.db.**]", gains(db, "pattern=root.db.ab", "pattern=root.db.a"));
    assertEquals("[root.db.**]", gains(db, "exclude-path=root.db.a.*", "exclude-path=root.db.b.*"));
    assertEquals(
        "[root.db.a.*]",
        gains(db, "path=root.db.a.*;start-time=5", "path=root.db.a.*;start-time=4"));
    assertEquals(
        "[root.db.a.*]", gains(db, "path=root.db.a.*;value-filter=v > 1", "path=root.db.a.*"));
  }

  @Test
  public void aTableTopicGainsTablesOrElseTheWholeDatabase() {
    assertEquals("fans valves", gains("db", "table=pumps", "table=.*s"));
    assertEquals("nothing", gains("db", "database=db", "database=db|other;tag-filter=site = 'n'"));
    assertEquals("[]", gains("other", "database=db", "database=db|other"));
    assertEquals("[]", gains("db", "tag-filter=site = 'n'", "tag-filter=site = 's'"));
  }
}
