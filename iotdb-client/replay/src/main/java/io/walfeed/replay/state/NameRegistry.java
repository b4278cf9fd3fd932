package io.walfeed.replay.state;

import io.walfeed.common.DataType;
import io.walfeed.common.Identifiers;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgEncoding;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgSession.RowReader;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What each source name became in the target: {@code _walfeed.tables} and {@code .columns}. It
 * reads every layout: {@code to_jsonb} yields null for a column that an earlier one lacks.
 */
public record NameRegistry(PgSession session, int replayId) {
  /** The tables that one source can have. */
  public enum TableKind {
    MAIN,
    LATEST,
    /** The table of its devices or series. */
    METADATA
  }

  /** Who added a column to its table. The names are stored, from layout 3 on. */
  public enum Maker {
    REPLAY,
    USER,
    UNKNOWN
  }

  /** A row of {@code _walfeed.tables}. */
  public record TableName(int id, String name) {}

  /** A row of {@code _walfeed.columns}, with the type that the column was made or widened for. */
  public record SourceColumn(ColumnId id, DataType type, Maker maker) {}

  private static final String OF_KIND =
      " FROM _walfeed.tables t WHERE replay = ? AND latest = ?"
          + " AND coalesce((to_jsonb(t)->'metadata')::boolean, false) = ?";

  private List<Object> ofKind(TableKind kind) {
    return List.of(replayId, kind == TableKind.LATEST, kind == TableKind.METADATA);
  }

  public List<TableId> tables() throws SQLException {
    return session.query(
        "SELECT source_database, source_table" + OF_KIND,
        row -> PgEncoding.readTableId(row, 1),
        ofKind(TableKind.MAIN));
  }

  /** The quoted names of the tables of every kind, with their schema. */
  public List<String> allTables() throws SQLException {
    return session.query(
        "SELECT target_schema, target_table FROM _walfeed.tables WHERE replay = ? ORDER BY 1, 2",
        row -> Identifiers.quote(row.getString(1)) + "." + Identifiers.quote(row.getString(2)),
        replayId);
  }

  public @Nullable TableName findTable(TableId id, TableKind kind) throws SQLException {
    String sql =
        "SELECT id, target_table" + OF_KIND + " AND (source_database, source_table) = (?, ?)";
    RowReader<TableName> reader = row -> new TableName(row.getInt(1), row.getString(2));
    return session.queryFirst(sql, reader, ofKind(kind), session.encoding.escape(id));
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

  public TableName addTable(TableId id, TableKind kind, String schema, String name)
      throws SQLException {
    String sql =
        "INSERT INTO _walfeed.tables (replay, latest, metadata, source_database, source_table,"
            + " target_schema, target_table) VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
    long key = session.queryLong(sql, ofKind(kind), session.encoding.escape(id), schema, name);
    return new TableName((int) key, name);
  }

  /** By their names in the target. */
  public Map<String, SourceColumn> columns(TableName table) throws SQLException {
    Map<String, SourceColumn> columns = new LinkedHashMap<>();
    session.scan(
        """
        SELECT target_column, role, source_column, source_type, (to_jsonb(c)->'sibling')::boolean,
          coalesce(to_jsonb(c)->>'maker', 'UNKNOWN')
        FROM _walfeed.columns c WHERE table_id = ? ORDER BY target_column
        """,
        row -> columns.put(row.getString(1), readColumn(row)),
        table.id);
    return columns;
  }

  private static SourceColumn readColumn(ResultSet row) throws SQLException {
    ColumnId id = new ColumnId(ColumnId.Role.valueOf(row.getString(2)), row.getString(3));
    DataType type = DataType.valueOf(row.getString(4));
    Maker maker = Maker.valueOf(row.getString(6));
    return new SourceColumn(row.getBoolean(5) ? id.forType(type) : id, type, maker);
  }

  public void saveColumn(TableName table, String name, SourceColumn column) throws SQLException {
    session.update(
        "INSERT INTO _walfeed.columns VALUES (?, ?, ?, ?, ?, ?, ?)"
            + " ON CONFLICT (table_id, target_column)"
            + " DO UPDATE SET source_type = excluded.source_type, maker = excluded.maker",
        List.of(table.id, column.id.role().name(), column.id.name(), column.type.name(), name),
        List.of(column.id.otherType() != null, column.maker.name()));
  }
}
