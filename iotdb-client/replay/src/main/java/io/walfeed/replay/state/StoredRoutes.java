package io.walfeed.replay.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgEncoding;
import io.walfeed.replay.postgres.PgSession;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** What a replay with a mapping must remember to find a device's rows again. The caller commits. */
public record StoredRoutes(PgSession session, int replayId) {
  /** The tree model databases whose devices have gone to any table. */
  public List<TableId> databases() throws SQLException {
    String sql = "SELECT source_database, '' FROM _walfeed.mapped_databases WHERE replay = ?";
    return session.query(sql, row -> PgEncoding.readTableId(row, 1), replayId);
  }

  public void addDatabase(TableId database) throws SQLException {
    String sql = "INSERT INTO _walfeed.mapped_databases VALUES (?, ?) ON CONFLICT DO NOTHING";
    session.update(sql, replayId, session.encoding.escape(database.database()));
  }

  /** A path may be too long for an index. */
  public static UUID hash(String device) {
    return UUID.nameUUIDFromBytes(device.getBytes(UTF_8));
  }

  /** The template that each device had when the replay first met it, by its {@link #hash}. */
  public Map<UUID, String> templates() throws SQLException {
    Map<UUID, String> templates = new HashMap<>();
    session.scan(
        "SELECT device_hash, template FROM _walfeed.templates WHERE replay = ?",
        row ->
            templates.put(
                row.getObject(1, UUID.class), PgEncoding.unescape(row.getString(2)).intern()),
        replayId);
    return templates;
  }

  public void addTemplates(Map<UUID, String> templates) throws SQLException {
    session.update(
        "INSERT INTO _walfeed.templates SELECT ?, * FROM unnest(?::uuid[], ?::text[])",
        replayId,
        templates.keySet().stream().map(UUID::toString).toArray(String[]::new),
        templates.values().stream().map(session.encoding::escape).toArray(String[]::new));
  }
}
