package io.walfeed.replay.state;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.walfeed.client.Delete.TagMatch;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.it.replay.Database;
import io.walfeed.it.support.Errors;
import io.walfeed.replay.ScriptedStream;
import io.walfeed.replay.TargetFixture;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedGap;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.Mapping;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.model.Receipt;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TableOptions;
import io.walfeed.replay.model.TimeRange;
import io.walfeed.replay.model.TtlHistory;
import io.walfeed.replay.support.FatalException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;

/** Pins what the replay stores. Later releases read it, so no literal here may change. */
public class StoredFormatIT {
  private static final RegionStream STREAM = new RegionStream(2, 5, -7);
  private static final TableId PUMPS = new TableId("db", "pumps");

  private static final String GAP_JSON = "{\"database\":\"db\",\"description\":\"<why> é\"}";
  private static final FeedGap GAP = new FeedGap("db", "<why> é");

  private static final String TTLS_JSON =
      "{\"ttls\":{\"root.p\":{\"ttlMs\":9223372036854775807,\"expiredThroughMs\":-1}}}";
  private static final Map<String, TtlHistory.Ttl> TTLS =
      Map.of("root.p", new TtlHistory.Ttl(Long.MAX_VALUE, -1));

  private static final String BACKFILL_JSON =
      """
      {"paths":["root.p.a.*"],"erasable":[{"paths":["root.p.a.x"],\
      "tags":[{"index":1,"name":"温度\\u0000","value":"a='b'"},{"index":2,"name":"line"}],\
      "columns":["v"],"startTime":-9223372036854775808,"endTime":5,"times":[3,5]}]}""";
  private static final Backfill BACKFILL =
      new Backfill(
          new Backfill.Id(Backfill.Kind.CROSSED, "db", "pumps"),
          Set.of("root.p.a.*"),
          -1,
          9,
          List.of(
              new PointSet(
                  List.of("root.p.a.x"),
                  List.of(new TagMatch(1, "温度\0", "a='b'"), new TagMatch(2, "line", null)),
                  List.of("v"),
                  Long.MIN_VALUE,
                  5,
                  List.of(3L, 5L))),
          2);

  private static final Checkpoint CHECKPOINT = new Checkpoint(at(3, 40, 1), 6, 99);
  private static final Receipt RECEIPT =
      new Receipt(PUMPS, -2, at(3, 40, 1L << 32), at(4, 0, 0), 100);

  @Rule public final Database db = new Database();
  private TargetFixture fixture;
  private StateStore state;

  private static Position at(long file, long offset, long item) {
    return Position.of(STREAM, file, offset, item);
  }

  @Before
  public void createSchema() throws Exception {
    fixture =
        new TargetFixture(
            db.url(), setup -> setup.withLatest().withRejects().precision = TimeUnit.MICROSECONDS);
    state = fixture.store;
  }

  @After
  public void disconnect() {
    fixture.close();
  }

  /** SQL for the version byte and the JSON. */
  private static String message(int version, String json) {
    return "'\\x0%d'::bytea || convert_to($json$%s$json$, 'UTF8')".formatted(version, json);
  }

  private void assertMessage(String column, String table, String json) throws Exception {
    db.assertRows(
        "SELECT get_byte(%1$s, 0), convert_from(substr(%1$s, 2), 'UTF8') FROM _walfeed.%2$s"
            .formatted(column, table),
        "1|" + json);
  }

  @Test
  public void theStateIsWrittenInThePinnedForm() throws Exception {
    state.addGap(GAP);
    state.saveTtls(TTLS);
    state.saveBackfill(BACKFILL);
    state.saveCheckpoint(CHECKPOINT);
    state.addReceipt(RECEIPT);
    state.commit();
    assertMessage("detail", "gaps", GAP_JSON);
    assertMessage("ttls", "replays", TTLS_JSON);
    assertMessage("detail", "copies", BACKFILL_JSON);
    db.assertRows(
        "SELECT kind, source_database, source_table, paths, start_time, end_time, pass"
            + " FROM _walfeed.copies",
        "CROSSED|db|pumps|{}|-1|9|2");
    db.assertRows("TABLE _walfeed.progress", "1|2|5|-7|{3,40,1}|6|99");
    db.assertRows("TABLE _walfeed.receipts", "1|2|5|-7|db|pumps|-2|{3,40,4294967296}|{4,0,0}|100");
    db.assertRows(
        "SELECT name, run, cluster_id, topic, topic_created_ms, time_precision, target_schema,"
            + " narrow FROM _walfeed.replays",
        "r|1|cluster|t|1|us|public|f");
  }

  @Test
  public void thePinnedFormIsRead() throws Exception {
    db.execute(
        """
        INSERT INTO _walfeed.gaps (replay, detail) VALUES (1, %s);
        UPDATE _walfeed.replays SET ttls = %s;
        INSERT INTO _walfeed.copies VALUES (1, 'CROSSED', 'db', 'pumps', '{}', -1, 9, 2, %s);
        INSERT INTO _walfeed.progress VALUES (1, 2, 5, -7, '{3,40,1}', 6, 99);
        INSERT INTO _walfeed.receipts
          VALUES (1, 2, 5, -7, 'db', 'pumps', -2, '{3,40,4294967296}', '{4,0,0}', 100);
        INSERT INTO _walfeed.nodes VALUES (1, 1, 'UNREAD'), (1, 2, 'FOLLOWED'), (1, 3, 'LEFT')
        """
            .formatted(message(1, GAP_JSON), message(1, TTLS_JSON), message(1, BACKFILL_JSON)));
    assertEquals(List.of(GAP), state.gaps());
    assertEquals(TTLS, state.ttls());
    assertEquals(List.of(BACKFILL), state.backfills());
    assertEquals(
        new TargetState.Applied(
            Map.of(STREAM, CHECKPOINT),
            List.of(RECEIPT),
            Map.of(
                1, TargetState.NodeState.UNREAD,
                2, TargetState.NodeState.FOLLOWED,
                3, TargetState.NodeState.LEFT)),
        state.applied());
  }

  /** The first release kept the paths in a column of their own, and wrote no JSON. */
  @Test
  public void everyKindOfBackfillIsReadInTheFirstReleasesForm() throws Exception {
    db.execute(
        """
        INSERT INTO _walfeed.copies SELECT 1, kind, 'root.p', '', '{root.p.a.*}', 1, 9, 0
        FROM unnest('{EXISTING,LOADED,GAP,SUSPECT,CROSSED}'::text[]) kind
        """);
    assertEquals(
        Stream.of(Backfill.Kind.values())
            .filter(kind -> !kind.isRequest())
            .map(kind -> new Backfill.Id(kind, "root.p", ""))
            .map(id -> new Backfill(id, Set.of("root.p.a.*"), 1, 9, List.of(), 0))
            .toList(),
        state.backfills());
  }

  @Test
  public void optionsTemplatesAndRequestsKeepTheirForm() throws Exception {
    String json =
        "{\"maps\":[\"template t as x\"],\"renames\":[\"a as b\"],\"lowerCase\":true,\"partitionMs\":3600000,"
            + "\"timeIndex\":\"brin\",\"keepDeleted\":true,\"rejects\":false}";
    Mapping mapping = new Mapping(List.of("template t as x"), List.of("a as b"), true);
    TableOptions options = new TableOptions(mapping, 3_600_000, "brin", true, false);
    state.saveOptions(options);
    new StoredRoutes(fixture.owner, state.id())
        .addTemplates(Map.of(StoredRoutes.hash("root.p.d"), "t"));
    state.addRequest(Backfill.ofDatabase(Backfill.Kind.REJECTS, ""));
    state.addRequest(Backfill.requested(false, "root.p", new TimeRange(1, 9), false));
    state.commit();
    assertMessage("options", "replays", json);
    assertEquals(options, state.options());
    db.assertRows(
        "SELECT left(device_hash::text, 8) = left(md5('root.p.d'), 8) FROM _walfeed.templates",
        "t");
    db.assertRows("SELECT kind FROM _walfeed.requests ORDER BY id", "REJECTS", "REQUESTED");
  }

  @Test
  public void anUnknownKeyIsIgnoredAndAnUnknownVersionIsRefused() throws Exception {
    String insert = "INSERT INTO _walfeed.gaps (replay, detail) VALUES (1, %s)";
    db.execute(insert.formatted(message(1, GAP_JSON.replace("}", ",\"later\":[1]}"))));
    assertEquals(List.of(GAP), state.gaps());
    db.execute(insert.formatted(message(2, GAP_JSON)));
    Errors.assertMentions(
        assertThrows(FatalException.class, state::gaps).getMessage(), "_walfeed", "version 2");
  }

  @Test
  public void aDeviceInABackfillKeepsItsHash() {
    DeviceKey device = new DeviceKey(Map.of(ColumnId.tag("site"), "é'", ColumnId.tag("line"), "2"));
    assertEquals(
        UUID.fromString("925c4173-8ae5-367f-8ef4-958ac669a608"),
        StoredFormat.deviceHash(BACKFILL, PUMPS, device));
  }

  @Test
  public void rowsAreRecordedWithThePinnedNamesAndPositions() throws Exception {
    ScriptedStream script = new ScriptedStream(1);
    SourceRows good = script.table("pumps", "site=a", 1, "v", 1).rows();
    SourceRows bad = script.table("pumps", "site=a", 2, "s", "\0").rows();
    long row = 1L << 32;
    fixture.apply(
        new FeedItem.Write(new ChangeOrigin(at(3, 40, row), at(3, 40, row + 2), 1), PUMPS, good),
        new FeedItem.Write(new ChangeOrigin(at(3, 40, row + 2), at(4, 0, 0), 1), PUMPS, bad));
    db.assertRows(
        "SELECT _stream, _position FROM pumps_latest",
        "2-5-fffffffffffffff9|0000000000000003-0000000000000028-0000000100000000");
    db.assertRows(
        "SELECT position, source_row FROM _walfeed.rejects",
        "DataNode 2 region 5 file 3 offset 40 row 2|{\"key\":{\"site\":\"a\"},\"time\":2,"
            + "\"values\":{\"s\":{\"type\":\"TEXT\",\"hex\":\"00\"}}}");
    db.assertRows(
        """
        SELECT string_agg(concat_ws(' ', role, target_column, source_type), ', ' ORDER BY attnum)
        FROM _walfeed.columns JOIN _walfeed.tables t ON t.id = table_id
        JOIN pg_attribute ON (attrelid, attname) = (target_table::regclass, target_column)
        GROUP BY latest ORDER BY latest
        """,
        "TAG site TEXT, OWN time TIMESTAMP, FIELD v INT32, FIELD s TEXT, OWN _region INT32",
        """
        TAG site TEXT, KEY measurement TEXT, OWN time TIMESTAMP, FIELD value_boolean BOOLEAN, \
        FIELD value_int32 INT32, FIELD value_int64 INT64, FIELD value_float FLOAT, \
        FIELD value_double DOUBLE, FIELD value_text TEXT, FIELD value_timestamp TIMESTAMP, \
        FIELD value_date DATE, FIELD value_blob BLOB, OWN _stream TEXT, OWN _position TEXT""");
  }
}
