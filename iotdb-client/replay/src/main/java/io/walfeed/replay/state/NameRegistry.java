package io.walfeed.replay.state;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgEncoding;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgSession.RowReader;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What each source name became in the target: {@code _walfeed.tables} and {@code .columns}. */
public record NameRegistry(PgSession session, int replayId) {
  /** A row of {@code _walfeed.tables}. */
  public record TableName(int id, String name) {}

  /** A row of {@code _walfeed.columns}, with the type that the column was created for. */
  public record SourceColumn(ColumnId id, DataType type) {}

  public List<TableId> tables() throws SQLException {
    return session.query(
        "SELECT source_database, source_table FROM _walfeed.tables WHERE replay = ? AND NOT latest",
        row -> PgEncoding.readTableId(row, 1),
        replayId);
  }

  public @Nullable TableName findTable(TableId id, boolean latest) throws SQLException {
    String sql =
        "SELECT id, target_table FROM _walfeed.tables"
            + " WHERE (replay, latest, source_database, source_table) = (?, ?, ?, ?)";
    RowReader<TableName> reader = row -> new TableName(row.getInt(1), row.getString(2));
    return session.queryFirst(sql, reader, replayId, latest, session.encoding.escape(id));
  }

  /** The name of another replay that keeps this source table in the schema, if there is one. */
  public @Nullable String findOtherReplay(TableId id, String schema) throws SQLException {
    String sql =
        "SELECT r.name FROM _walfeed.tables t JOIN _walfeed.replays r ON r.id = t.replay WHERE"
            + " r.id <> ? AND (t.target_schema, source_database, source_table) = (?, ?, ?)";
    List<String> source = session.encoding.escape(id);
    return session.queryFirst(sql, row -> row.getString(1), replayId, schema, source);
  }

  public boolean isRecorded(String schema, String table) throws SQLException {
    String sql =
        "SELECT count(*) FROM _walfeed.tables WHERE target_schema = ? AND target_table = ?";
    return session.queryLong(sql, schema, table) > 0;
  }

  public TableName addTable(TableId id, boolean latest, String schema, String name)
      throws SQLException {
    String sql = "INSERT INTO _walfeed.tables VALUES (DEFAULT, ?, ?, ?, ?, ?, ?) RETURNING id";
    long key = session.queryLong(sql, replayId, session.encoding.escape(id), latest, schema, name);
    return new TableName((int) key, name);
  }

  /** By their names in the target. */
  public Map<String, SourceColumn> columns(TableName table) throws SQLException {
    Map<String, SourceColumn> columns = new LinkedHashMap<>();
    session.scan(
        "SELECT target_column, role, source_column, source_type FROM _walfeed.columns"
            + " WHERE table_id = ? ORDER BY target_column",
        row -> {
          ColumnId id = new ColumnId(ColumnId.Role.valueOf(row.getString(2)), row.getString(3));
          columns.put(row.getString(1), new SourceColumn(id, DataType.valueOf(row.getString(4))));
        },
        table.id);
    return columns;
  }

  public void saveColumn(TableName table, String name, SourceColumn column) throws SQLException {
    session.update(
        "INSERT INTO _walfeed.columns VALUES (?, ?, ?, ?, ?) ON CONFLICT (table_id, target_column)"
            + " DO UPDATE SET source_type = excluded.source_type",
        List.of(table.id, column.id.role().name(), column.id.name(), column.type.name(), name));
  }
}
