package io.walfeed.host.support;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.common.DataType;
import io.walfeed.filter.Match;
import io.walfeed.filter.SeriesPattern;
import io.walfeed.log.RegionName;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.protocol.Event;
import io.walfeed.topic.RowFilter;
import io.walfeed.topic.Topic;
import io.walfeed.topic.TopicAttributes;
import io.walfeed.topic.TopicRevision;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.commons.pipe.datastructure.pattern.PrefixTreePattern;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.junit.Test;

/** Topics with the host's own reading of paths and times. */
public class TopicFiltersTest {
  private static final String[] TABLE_DIALECT = {"__system.sql-dialect", "table"};

  private static TopicRevision topic(String... attributes) {
    return whole(attributes).current();
  }

  private static Topic whole(String... attributes) {
    Map<String, String> typed = new HashMap<>(Map.of("MODE", " Incremental"));
    for (int i = 0; i < attributes.length; i += 2) {
      typed.put(attributes[i], attributes[i + 1]);
    }
    return new Topic("t", 1, typed, new IotdbSyntax("ms", false));
  }

  private static void assertRefused(String cause, String... attributes) {
    String message =
        assertThrows(IllegalArgumentException.class, () -> topic(attributes)).getMessage();
    assertTrue(message, message.contains(cause));
  }

  private static Event delete(long from, long to, String... paths) {
    return new Event(Event.Kind.DELETE, List.of(paths), null, List.of(), List.of(), from, to);
  }

  @Test
  public void keysAndTheModeIgnoreLetterCase() {
    assertEquals(
        Map.of("mode", "incremental", "path", "root.A.**", "end-time", "now"),
        topic("Path", "root.A.**", "END-TIME", "NOW").attributes());
    assertTrue(TopicAttributes.isIncremental(Map.of("Mode", "CONSENSUS")));
    assertFalse(TopicAttributes.isIncremental(Map.of("mode", "live")));
  }

  @Test
  public void aWrongAttributeIsRefusedByName() {
    assertRefused("unknown attribute 'paht'", "paht", "root.**");
    assertRefused("not 'TsFileHandler'", "format", "TsFileHandler");
    assertRefused("no processor", "Processor.rule", "x");
    assertRefused("'table' does not apply", "table", "x");
    assertRefused("'path' does not apply", TABLE_DIALECT[0], TABLE_DIALECT[1], "path", "root.**");
    assertRefused("table must be a regular", TABLE_DIALECT[0], TABLE_DIALECT[1], "table", "(");
    assertRefused("path must be a path", "path", "plant.**");
    assertRefused("path must be a path", "path", "root..a");
    assertRefused("start-time must be a timestamp", "start-time", "yesterday");
    assertRefused("order must be region or device", "order", "time");
    assertRefused("is after end-time", "start-time", "2", "end-time", "1");
    assertRefused("retention.bytes must be a size", "retention.bytes", "lots");
    assertRefused("'path' is given twice", "path", "root.a", "PATH", "root.b");
    assertThrows(
        IllegalArgumentException.class,
        () -> TopicAttributes.requireKnownMode(Map.of("mode", "incremntal")));
  }

  @Test
  public void aPathSelectsDevicesOrSomeOfTheirColumns() {
    RowFilter rows = topic("path", "root.db.*.temperature").rowsOf("root.db");
    assertEquals(Match.SOME_COLUMNS, rows.match("root.db.boiler"));
    assertEquals(Match.NONE, rows.match("root.other.boiler"));
    assertTrue(
        rows.selectsColumn(
            "root.db.boiler", "temperature", DataType.DOUBLE.code(), ChangeLayout.FIELD));
    assertFalse(
        rows.selectsColumn(
            "root.db.boiler", "pressure", DataType.DOUBLE.code(), ChangeLayout.FIELD));
    assertFalse(
        rows.selectsColumn(
            "root.db.boiler.valve", "temperature", DataType.DOUBLE.code(), ChangeLayout.FIELD));
    assertEquals(
        Match.ALL, topic("path", "root.db.`a.b`.*").rowsOf("root.db").match("root.db.`a.b`"));
  }

  @Test
  public void aPatternIsAPrefixThatWinsOverAPathAndNeedsPrivilegesOnItsParent() {
    TopicRevision topic = topic("pattern", "root.db.d1", "path", "root.other.**");
    assertEquals(Match.ALL, topic.rowsOf("root.db").match("root.db.d12"));
    assertEquals(Match.NONE, topic.rowsOf("root.db").match("root.db.d2"));
    assertEquals(List.of("root.db.**"), topic.selector().series().enclosingPaths());
    assertEquals(
        List.of("root.db.**"), topic("pattern", "root.db.").selector().series().enclosingPaths());
    assertEquals(
        List.of("root.db.**"),
        topic("pattern", "root.db.`a.b`").selector().series().enclosingPaths());
  }

  @Test
  public void treeAndTableDataNeverCross() {
    Topic tables = whole(TABLE_DIALECT[0], TABLE_DIALECT[1], "database", "pl.*", "table", "t[12]");
    assertTrue(tables.mayOverlap(new RegionName("plant", 1, 1)));
    assertFalse(tables.mayOverlap(new RegionName("splat", 1, 1)));
    assertEquals(Match.NONE, tables.current().rowsOf("plant").match("t12"));
    assertFalse(whole(TABLE_DIALECT).mayOverlap(new RegionName("root.plant", 1, 1)));
    assertFalse(whole().mayOverlap(new RegionName("plant", 1, 1)));
  }

  @Test
  public void anEventIsCutToTheTopicsPathsAndTimes() {
    TopicRevision topic = topic("path", "root.db.a.**", "start-time", "10", "end-time", "20");
    assertEquals(
        delete(10, 15, "root.db.a.s"),
        topic.select(delete(0, 15, "root.db.*.s", "root.db.b.s"), "root.db"));
    assertNull(topic.select(delete(21, 30, "root.db.**"), "root.db"));
    assertNull(topic("pattern", "root.db.a").select(delete(0, 1, "root.db.b.s"), "root.db"));
    assertNotNull(topic("pattern", "root.db.ab").select(delete(0, 1, "root.db.a*.s"), "root.db"));
    assertNotNull(topic("pattern", "root.db.ab").select(delete(0, 1, "root.**"), "root.db"));
  }

  @Test
  public void theAuditDatabasesAreInNoTopicWhereTheHostGuardsThem() {
    IotdbSyntax guarded = new IotdbSyntax("ms", true);
    Topic tree = new Topic("t", 1, Map.of("mode", "incremental"), guarded);
    Topic tables =
        new Topic(
            "t", 1, Map.of("mode", "incremental", TABLE_DIALECT[0], TABLE_DIALECT[1]), guarded);

    assertFalse(tree.mayOverlap(new RegionName("root.__audit", 1, 1)));
    assertFalse(tables.mayOverlap(new RegionName("__audit", 1, 1)));
    assertTrue(tree.mayOverlap(new RegionName("root.__auditors", 1, 1)));
    assertTrue(whole().mayOverlap(new RegionName("root.__audit", 1, 1)));
  }

  @Test
  public void aPrefixMeansWhatItMeansOnAStockTopic() {
    List<String> prefixes =
        List.of(
            "root",
            "root.",
            "roo",
            "root.d",
            "root.db.",
            "root.db.d1",
            "root.db.d1.",
            "root.db.d1.s",
            "root.db.1",
            "root.db.1.5",
            "root.db.`a.b`",
            "root.db.`a",
            "root..a",
            "root.db.a-b",
            "plant.db",
            "rootless",
            "root.db.*");
    for (String prefix : prefixes) {
      PrefixTreePattern stock = new PrefixTreePattern(prefix);
      if (!stock.isLegal()) {
        assertRefused("pattern must be a path", "pattern", prefix);
        continue;
      }
      SeriesPattern ours = topic("pattern", prefix).selector().series();
      assertEquals(prefix, stock.coversDb("root.db"), ours.coversDatabase("root.db"));
      assertEquals(prefix, stock.mayOverlapWithDb("root.db"), ours.mayOverlapDatabase("root.db"));
      for (String device :
          List.of("root.db", "root.db.d1", "root.db.d12", "root.db.`a.b`", "root.other.d1")) {
        IDeviceID id = IDeviceID.Factory.DEFAULT_FACTORY.create(device);
        for (String measurement : List.of("s1", "t", "d1")) {
          boolean selected =
              stock.mayOverlapWithDevice(id) && stock.matchesMeasurement(id, measurement);
          assertEquals(
              prefix + " " + device + " " + measurement,
              selected,
              ours.matches(device, measurement));
        }
        assertEquals(prefix, stock.coversDevice(id), ours.match(device) == Match.ALL);
        assertEquals(prefix, stock.mayOverlapWithDevice(id), ours.match(device) != Match.NONE);
      }
    }
  }
}
