package io.walfeed.it.kafka;

import static io.walfeed.it.kafka.SharedIotdb.DATABASE;
import static io.walfeed.it.kafka.TaskDriver.poll;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;
import org.apache.kafka.connect.storage.Converter;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.utils.Binary;
import org.junit.Rule;
import org.junit.Test;

/** The documented forms of records, from real writes and through Connect's JSON converter. */
public class RecordsIT {
  @Rule public final Iotdb iotdb = new Iotdb(SharedIotdb::get);

  private final String path = DATABASE + "." + Names.unique("r");

  /** Nulls and the region are left out of the comparison. */
  private static void assertValue(String expected, SourceRecord record) throws Exception {
    Converter converter = new JsonConverter();
    converter.configure(Map.of("schemas.enable", "false"), false);
    byte[] json = converter.fromConnectData(record.topic(), record.valueSchema(), record.value());
    JsonObject value = JsonParser.parseString(new String(json, UTF_8)).getAsJsonObject();
    value
        .entrySet()
        .removeIf(field -> field.getValue().isJsonNull() || field.getKey().equals("region"));
    assertEquals(JsonParser.parseString(expected), value);
  }

  @Test
  public void tableRowsAreKeyedByTheirTagsInBothFormats() throws Exception {
    String db = iotdb.tableDatabase();
    iotdb.tableSql(
        "CREATE TABLE t (site STRING TAG, line STRING TAG, b BOOLEAN FIELD, i INT32 FIELD, l INT64 FIELD,"
            + " f FLOAT FIELD, d DOUBLE FIELD, s TEXT FIELD, bin BLOB FIELD, born DATE FIELD, ts TIMESTAMP FIELD)");
    String topic = iotdb.tableTopic("'database'='" + db + "'");
    TaskDriver structs = iotdb.closeLater(new TaskDriver(topic));
    structs.config.put("kafka.topic", "{database}.{target}");
    TaskDriver maps = iotdb.closeLater(new TaskDriver(topic));
    maps.config.putAll(Map.of("name", "flat", "record.format", "flat"));
    SourceTask typed = structs.start();
    SourceTask flat = maps.start();

    long before = System.currentTimeMillis();
    iotdb.tableSql(
        "INSERT INTO t(time, site, line, b, i, l, f, d, s, bin, born, ts)"
            + " VALUES (1, 'a,b', 'x', true, 2, 9007199254740993, 1.5, 2.5, 'é', X'00ff', '1970-01-11', 5)");
    String key = db + ".t,line=x,site=a\\,b";
    String row =
        "{_device:'%s', _time:1, site:'a,b', line:'x', b:true, i:2, l:9007199254740993, f:1.5, d:2.5, s:'é', bin:'AP8=', born:%s, ts:5}";
    SourceRecord record = poll(typed, 1).get(0);
    assertEquals(List.of(db + ".t", key), List.of(record.topic(), record.key()));
    assertTrue(
        record.timestamp() >= before - 1 && record.timestamp() <= System.currentTimeMillis());
    assertValue(row.formatted(key.replace("\\", "\\\\"), 10), record);
    assertValue(row.formatted(key.replace("\\", "\\\\"), "'1970-01-11'"), poll(flat, 1).get(0));

    iotdb.tableSql("INSERT INTO t(time, line, site, i) VALUES (2, 'x', 'a,b', 3)");
    iotdb.tableSql("INSERT INTO t(time, site, line, i) VALUES (3, null, 'y', 4)");

    List<SourceRecord> next = poll(typed, 2);
    assertEquals(
        List.of(key, db + ".t,line=y"),
        next.stream().map(one -> (String) one.key()).sorted().toList());
    assertEquals(record.valueSchema(), next.get(0).valueSchema());

    iotdb.tableSql("DELETE FROM t WHERE line = 'y' AND time >= 3");
    SourceRecord delete = poll(typed, 1).get(0);
    assertEquals(List.of(topic + "-events", db), List.of(delete.topic(), delete.key()));
    assertValue(
        "{_type:'delete', database:'%s', table:'t', tags:{line:'y'}, start_time:3}".formatted(db),
        delete);
  }

  @Test
  public void oddNamesTypesAndBytesLoseNothing() throws Exception {
    SourceTask task =
        iotdb.closeLater(new TaskDriver(iotdb.treeTopic("'path'='" + path + ".**'"))).start();
    iotdb.treeSql("INSERT INTO " + path + ".a(time, `x-y`) VALUES (1, 1.5)");
    assertValue("{_device:'%s.a', _time:1, x_x002d_y:1.5}".formatted(path), poll(task, 1).get(0));

    iotdb.treeSql("INSERT INTO " + path + ".b(time, `x-y`) VALUES (1, true)");
    SourceRecord other = poll(task, 1).get(0);
    assertEquals(Schema.OPTIONAL_BOOLEAN_SCHEMA, other.valueSchema().field("x_x002d_y").schema());

    Binary notUtf8 = new Binary(new byte[] {0, (byte) 0xff});
    iotdb
        .tree()
        .insertRecord(path + ".b", 2, List.of("s"), List.of(TSDataType.TEXT), List.of(notUtf8));
    SourceRecord raw = poll(task, 1).get(0);
    assertValue("{_device:'%s.b', _time:2, _raw_s:'AP8='}".formatted(path), raw);
    assertNotNull(raw.valueSchema().field("x_x002d_y"));
  }

  @Test
  public void anAlteredTopicGivesANoticeAndWhatItHasGained() throws Exception {
    iotdb.treeSql("INSERT INTO " + path + ".gained(time, v) VALUES (1, 1.5)");
    String topic = iotdb.treeTopic("'path'='" + path + ".first.*'");
    TaskDriver driver = iotdb.closeLater(new TaskDriver(topic));
    driver.config.put("answer.notices", "true");
    SourceTask task = driver.start();
    try (WalfeedAdmin admin = SharedIotdb.admin()) {
      admin.alterTopic(topic, Map.of("path", path + ".first.*," + path + ".gained.*"), List.of());
    }
    List<SourceRecord> records = poll(task, 2);
    assertValue(
        "{_type:'topic_change', database:'%s', paths:['%s.gained.*']}".formatted(DATABASE, path),
        records.get(0));
    assertValue("{_device:'%s.gained', _time:1, v:1.5}".formatted(path), records.get(1));
    assertNotNull(records.get(1).headers().lastWithName("walfeed.history"));
  }
}
