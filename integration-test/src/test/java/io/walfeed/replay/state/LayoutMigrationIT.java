package io.walfeed.replay.state;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.it.replay.Database;
import io.walfeed.replay.ReplayAdmin;
import io.walfeed.replay.ReplayStatus;
import io.walfeed.replay.ScriptedStream;
import io.walfeed.replay.TargetFixture;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgTimeouts;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.support.FatalException;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;

/** Schema {@code _walfeed} as the first release wrote it. */
public class LayoutMigrationIT {
  private static final String LAYOUT_1 =
      """
      CREATE SCHEMA _walfeed;
      CREATE TABLE _walfeed.layout (version integer PRIMARY KEY);
      CREATE TABLE _walfeed.replays (
        id serial PRIMARY KEY, name text NOT NULL UNIQUE, run bigint NOT NULL DEFAULT 0,
        cluster_id text, topic text, topic_created_ms bigint, time_precision text,
        target_schema text, narrow boolean, latest boolean NOT NULL DEFAULT false,
        copied_existing boolean NOT NULL DEFAULT false,
        copied_until_ms bigint NOT NULL DEFAULT 0);
      CREATE TABLE _walfeed.progress (
        replay integer REFERENCES _walfeed.replays ON DELETE CASCADE,
        node integer, region integer, incarnation bigint,
        position bigint[] NOT NULL, epoch bigint NOT NULL, arrival_ms bigint NOT NULL,
        PRIMARY KEY (replay, node, region, incarnation));
      CREATE TABLE _walfeed.receipts (
        replay integer NOT NULL, node integer NOT NULL, region integer NOT NULL,
        incarnation bigint NOT NULL, source_database text NOT NULL, source_table text NOT NULL,
        buckets bigint NOT NULL, first_position bigint[] NOT NULL,
        next_position bigint[] NOT NULL, arrival_ms bigint NOT NULL);
      -- It has no key, and a database that publishes all its tables would refuse the deletes.
      ALTER TABLE _walfeed.receipts REPLICA IDENTITY FULL;
      CREATE TABLE _walfeed.tables (
        id serial PRIMARY KEY,
        replay integer NOT NULL REFERENCES _walfeed.replays ON DELETE CASCADE,
        source_database text NOT NULL, source_table text NOT NULL, latest boolean NOT NULL,
        target_schema text NOT NULL, target_table text NOT NULL,
        UNIQUE (replay, source_database, source_table, latest),
        UNIQUE (target_schema, target_table));
      CREATE TABLE _walfeed.columns (
        table_id integer NOT NULL REFERENCES _walfeed.tables ON DELETE CASCADE,
        role text NOT NULL, source_column text NOT NULL, source_type text NOT NULL,
        target_column text NOT NULL, PRIMARY KEY (table_id, target_column));
      CREATE TABLE _walfeed.copies (
        replay integer REFERENCES _walfeed.replays ON DELETE CASCADE,
        kind text, source_database text, source_table text, paths text[] NOT NULL,
        start_time bigint NOT NULL, end_time bigint NOT NULL, pass integer NOT NULL,
        PRIMARY KEY (replay, kind, source_database, source_table));
      CREATE TABLE _walfeed.copy_progress (
        replay integer REFERENCES _walfeed.replays ON DELETE CASCADE,
        device_hash uuid, copied_through bigint NOT NULL, PRIMARY KEY (replay, device_hash));
      CREATE TABLE _walfeed.rejects (
        replay text NOT NULL, rejected_at timestamptz NOT NULL DEFAULT now(),
        source_database text NOT NULL, source_table text NOT NULL, position text,
        cause text NOT NULL, source_row json NOT NULL);
      INSERT INTO _walfeed.layout VALUES (1);
      INSERT INTO _walfeed.replays (name, run, cluster_id, topic, topic_created_ms, time_precision,
        target_schema, narrow, copied_existing, copied_until_ms)
      VALUES ('r', 3, 'cluster', 't', 1, 'ms', 'public', false, true, 77),
        ('blind', 1, 'cluster', 't', 1, 'ms', 'public', false, true, 0);
      INSERT INTO _walfeed.progress VALUES (1, 2, 5, 7, '{3,40,0}', 1, 99);
      INSERT INTO _walfeed.copies VALUES (1, 'SUSPECT', 'root.p', '', '{root.p.a.*}', 1, 9, 0);
      """;

  @Rule public final Database db = new Database();

  @Before
  public void createLayout1() throws SQLException {
    db.prepare(LAYOUT_1);
  }

  @Test
  public void progressAndCopiesOpenWholeAndAnOldCopyErasesNothing() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      StateStore state = fixture.store;
      RegionStream stream = new RegionStream(2, 5, 7);
      assertEquals(
          new TargetState.Applied(
              Map.of(stream, new Checkpoint(Position.of(stream, 3, 40, 0), 1, 99)),
              List.of(),
              Map.of(2, TargetState.NodeState.FOLLOWED)),
          state.applied());
      Backfill.Id id = new Backfill.Id(Backfill.Kind.SUSPECT, "root.p", "");
      assertEquals(
          List.of(new Backfill(id, Set.of("root.p.a.*"), 1, 9, List.of(), 0)), state.backfills());
    }
    db.assertRows("SELECT version FROM _walfeed.layout", "3");
    db.assertRows(
        "SELECT name, copied_existing FROM _walfeed.replays ORDER BY id", "r|t", "blind|f");
  }

  @Test
  public void aMigrationThatFailsChangesNothing() throws Exception {
    db.prepare("CREATE TABLE _walfeed.gaps (in_the_way integer)");
    assertThrows(SQLException.class, () -> new TargetFixture(db.url()));
    db.assertRows("SELECT version, to_regclass('_walfeed.nodes') FROM _walfeed.layout", "1|null");
    db.execute("DROP TABLE _walfeed.gaps");
    new TargetFixture(db.url()).close();
    db.assertRows("SELECT version FROM _walfeed.layout", "3");
  }

  /** Layout 1 does not say who made a column, so none of its columns is widened. */
  @Test
  public void tablesAndRejectsKeepTheirMeaningAndCanBeReadBeforeTheMigration() throws Exception {
    db.prepare(
        """
        CREATE TABLE p (device text, time timestamptz, v integer, _region integer, PRIMARY KEY (device, time));
        INSERT INTO p VALUES ('root.p.a', 'epoch', 1, 5);
        INSERT INTO _walfeed.tables VALUES (DEFAULT, 1, 'root.p', '', false, 'public', 'p');
        INSERT INTO _walfeed.columns VALUES (1, 'KEY', 'device', 'TEXT', 'device'), (1, 'FIELD', 'v', 'INT32', 'v'),
          (1, 'OWN', 'time', 'TIMESTAMP', 'time'), (1, 'OWN', '_region', 'INT32', '_region');
        INSERT INTO _walfeed.rejects VALUES ('r', now(), 'root.p', '', null, 'why', '{"key": {}, "time": 1}')
        """);
    try (PgSession session =
        TargetFixture.connector(db.url(), Map.of(), PgTimeouts.DEFAULTS).connect()) {
      StateStore store = StateStore.find(session, "r");
      TargetCatalog catalog = TargetCatalog.forReading(store, store.replayRow().settings());
      assertEquals(
          List.of(DeviceKey.device("root.p.a")), catalog.devices(session, TableId.tree("root.p")));
    }
    ReplayAdmin admin = new ReplayAdmin(db.url(), Map.of(), line -> {});
    ReplayStatus status = admin.status("r");
    assertEquals(List.of("\"public\".\"p\""), status.tables());
    assertEquals(Instant.ofEpochMilli(99), status.lastChange());
    assertMentions(status.backfills().get(0), "root.p from time 1 to 9");
    assertEquals("why", admin.rejects("r", 5).get(0).cause());
    db.assertRows("SELECT version FROM _walfeed.layout", "1");
    assertMentions(
        assertThrows(
                FatalException.class,
                () -> new TargetFixture(db.url(), s -> s.mapping("root.** as x")))
            .getMessage(),
        "made its tables with no mapping");
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(new ScriptedStream(1).tree("root.p.b", 1, "v", 2L));
    }
    db.assertRows("SELECT v, v_int64 FROM p ORDER BY device", "1|null", "null|2");
    db.assertRows("SELECT id, cause FROM _walfeed.rejects", "1|why");
  }
}
