package io.walfeed.replay;

import java.sql.SQLException;

/** The layout of the replay's own tables, which docs/replay.md describes. */
final class OwnTables {
  static final int VERSION = 2;

  // First halves of advisory lock keys. The second is the replay's id, or 0.
  static final int NAMING_LOCK = 0x5746_0001;
  static final int OWNER_LOCK = 0x5746_0002;
  static final int WORKER_LOCK = 0x5746_0003;

  /** Layout 1. A new target is migrated from it too, so that both end up the same. */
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
      -- A copy that found nothing may have been made by a user who could see nothing.
      UPDATE _walfeed.replays r SET copied_existing = false WHERE copied_until_ms = 0
        AND NOT EXISTS (SELECT FROM _walfeed.copies WHERE replay = r.id AND source_database = '');
      UPDATE _walfeed.layout SET version = 2;
      """;

  private OwnTables() {}

  /** Creates the tables or migrates them, in one transaction. */
  static void createIfAbsent(Link link) throws SQLException {
    lockNames(link);
    if (!exist(link)) {
      createSchema(link, "_walfeed");
      link.execute(CREATE + "INSERT INTO _walfeed.layout VALUES (1)");
    }
    if (version(link) == 1) {
      Alterations.alter(link, "_walfeed.replays", "ADD COLUMN ttls bytea");
      Alterations.alter(link, "_walfeed.copies", "ADD COLUMN detail bytea");
      link.execute(TO_VERSION_2);
    }
    ReplicaIdentity.giveToOwnTables(link);
    link.commit();
  }

  /** Refuses a layout that this release does not know. */
  static boolean exist(Link link) throws SQLException {
    String lookUp =
        "SELECT count(*) FROM pg_tables WHERE schemaname = '_walfeed' AND tablename = 'layout'";
    if (link.number(lookUp) == 0) {
      return false;
    }
    long version = version(link);
    if (version < 1 || version > VERSION) {
      throw new ReplayException(
          String.format(
              "the tables in schema _walfeed have layout version %d, and this release knows only"
                  + " 1 to %d: use the release that wrote them",
              version, VERSION));
    }
    return true;
  }

  private static long version(Link link) throws SQLException {
    return link.number("SELECT max(version) FROM _walfeed.layout");
  }

  /** Until the end of the transaction, no other replay creates a table. */
  static void lockNames(Link link) throws SQLException {
    link.execute("SELECT pg_advisory_xact_lock(" + NAMING_LOCK + ", 0)");
  }

  /** IF NOT EXISTS would need the right to create it even if it exists. */
  static void createSchema(Link link, String schema) throws SQLException {
    if (link.number("SELECT count(*) FROM pg_namespace WHERE nspname = ?", schema) == 0) {
      link.execute("CREATE SCHEMA " + Names.quote(schema));
    }
  }
}
