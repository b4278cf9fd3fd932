package io.walfeed.replay.state;

import io.walfeed.replay.model.Identifiers;
import io.walfeed.replay.postgres.AlterTable;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.ReplicaIdentity;
import io.walfeed.replay.support.FatalException;
import java.sql.SQLException;

/** Creates and migrates schema {@code _walfeed}, which docs/replay.md describes. */
public final class StateSchema {
  private static final int VERSION = 2;

  /** Layout 1. A new target starts with it and is migrated, so that old and new end up the same. */
  private static final String CREATE =
      """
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
      -- Receipts have no key, so a database that publishes all tables would refuse to delete them.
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
      """;

  private static final String TO_VERSION_2 =
      """
      CREATE TABLE _walfeed.nodes (
        replay integer REFERENCES _walfeed.replays ON DELETE CASCADE,
        node integer, state text NOT NULL, PRIMARY KEY (replay, node));
      CREATE TABLE _walfeed.gaps (
        id serial PRIMARY KEY,
        replay integer NOT NULL REFERENCES _walfeed.replays ON DELETE CASCADE,
        found_at timestamptz NOT NULL DEFAULT now(),
        detail bytea NOT NULL);
      INSERT INTO _walfeed.nodes SELECT DISTINCT replay, node, 'FOLLOWED' FROM _walfeed.progress;
      -- A backfill that found no rows may have run as a user from whom IoTDB hid them all.
      UPDATE _walfeed.replays r SET copied_existing = false WHERE copied_until_ms = 0
        AND NOT EXISTS (SELECT FROM _walfeed.copies WHERE replay = r.id AND source_database = '');
      UPDATE _walfeed.layout SET version = 2;
      """;

  private StateSchema() {}

  /** Creates the tables or migrates them, in one transaction. */
  static void createOrMigrate(PgSession session) throws SQLException {
    ReplayLocks.lockNames(session);
    if (!exists(session)) {
      createSchema(session, "_walfeed");
      session.execute(CREATE + "INSERT INTO _walfeed.layout VALUES (1)");
    }
    if (version(session) == 1) {
      AlterTable.alter(session, "_walfeed.replays", "ADD COLUMN ttls bytea");
      AlterTable.alter(session, "_walfeed.copies", "ADD COLUMN detail bytea");
      session.execute(TO_VERSION_2);
    }
    ReplicaIdentity.setOnStateTables(session);
    session.commit();
  }

  /** Throws if the schema has a layout version that this release does not know. */
  public static boolean exists(PgSession session) throws SQLException {
    String lookUp =
        "SELECT count(*) FROM pg_tables WHERE schemaname = '_walfeed' AND tablename = 'layout'";
    if (session.queryLong(lookUp) == 0) {
      return false;
    }
    long version = version(session);
    if (version < 1 || version > VERSION) {
      String message =
          "the tables in schema _walfeed have layout version %d, and this release knows only"
              + " 1 to %d: use the release that wrote them";
      throw new FatalException(message.formatted(version, VERSION));
    }
    return true;
  }

  private static long version(PgSession session) throws SQLException {
    return session.queryLong("SELECT max(version) FROM _walfeed.layout");
  }

  /** CREATE SCHEMA IF NOT EXISTS would need the CREATE privilege even if the schema exists. */
  public static void createSchema(PgSession session, String schema) throws SQLException {
    if (session.queryLong("SELECT count(*) FROM pg_namespace WHERE nspname = ?", schema) == 0) {
      session.execute("CREATE SCHEMA " + Identifiers.quote(schema));
    }
  }
}
