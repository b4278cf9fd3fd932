package io.walfeed.replay.write;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.schema.TargetTable;
import io.walfeed.replay.schema.WhereClause;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;

/** Makes a table of devices or series equal to a list of rows, each without its nulls. */
public record MetadataWriter(PgSession session, TargetTable table) {
  private static final int STATEMENT_ROWS = 2_000;

  /** The form in which a JSON column is compared. PostgreSQL has its own order of keys. */
  public static String json(Map<String, String> pairs) {
    JsonObject object = new JsonObject();
    new TreeMap<>(pairs).forEach(object::addProperty);
    return object.toString();
  }

  /** Writes only what differs, and commits. */
  public void write(List<Map<ColumnId, String>> rows, boolean keepsOthers) throws SQLException {
    Map<DeviceKey, Map<ColumnId, String>> changed = new LinkedHashMap<>();
    for (Map<ColumnId, String> row : rows) {
      Map<ColumnId, String> stored = new HashMap<>(row);
      stored.keySet().retainAll(table.columns().keySet());
      stored.replaceAll(
          (id, text) -> id.isJson() ? storableJson(text) : session.encoding.escape(text));
      changed.put(keyOf(stored), stored);
    }
    List<TargetTable.Column> columns = List.copyOf(table.columns().values());
    boolean keyless = table.constraint().isEmpty();
    List<DeviceKey> removed = new ArrayList<>();
    session.scan(
        "SELECT " + TargetTable.list(columns, "") + " FROM " + table.sql(),
        found -> {
          Map<ColumnId, String> row = read(found, columns);
          DeviceKey key = keyOf(row);
          if (!changed.remove(key, row) && (changed.containsKey(key) ? keyless : !keepsOthers)) {
            removed.add(key);
          }
        });
    for (DeviceKey key : removed) {
      WhereClause where = new WhereClause(table);
      table.columnsWhere(ColumnId::isKey).forEach(c -> where.is(c.id(), key.values().get(c.id())));
      where.delete(session);
    }
    List<Map<ColumnId, String>> pending = List.copyOf(changed.values());
    for (int from = 0; from < pending.size(); from += STATEMENT_ROWS) {
      upsert(columns, pending.subList(from, Math.min(pending.size(), from + STATEMENT_ROWS)));
    }
    session.commit();
  }

  private String storableJson(String text) {
    Map<String, String> pairs = new HashMap<>();
    pairsOf(text)
        .forEach(
            (name, value) ->
                pairs.put(session.encoding.escape(name), session.encoding.escape(value)));
    return json(pairs);
  }

  private static Map<String, String> pairsOf(String json) {
    Map<String, String> pairs = new HashMap<>();
    JsonElement parsed = JsonParser.parseString(json);
    if (parsed.isJsonObject()) {
      parsed
          .getAsJsonObject()
          .asMap()
          .forEach(
              (name, value) ->
                  pairs.put(
                      name, value.isJsonPrimitive() ? value.getAsString() : value.toString()));
    }
    return pairs;
  }

  private static DeviceKey keyOf(Map<ColumnId, String> row) {
    Map<ColumnId, String> key = new HashMap<>(row);
    key.keySet().removeIf(id -> !id.isKey());
    return new DeviceKey(key);
  }

  private static Map<ColumnId, String> read(ResultSet found, List<TargetTable.Column> columns)
      throws SQLException {
    Map<ColumnId, String> row = new HashMap<>(TargetTable.readKey(found, columns).values());
    row.replaceAll((id, text) -> id.isJson() ? json(pairsOf(text)) : text);
    return row;
  }

  private void upsert(List<TargetTable.Column> columns, List<Map<ColumnId, String>> rows)
      throws SQLException {
    StringJoiner arrays = new StringJoiner(", ");
    List<Object> values = new ArrayList<>();
    for (TargetTable.Column column : columns) {
      arrays.add(column.id().isJson() ? "?::text[]::jsonb[]" : "?::text[]");
      values.add(rows.stream().map(row -> row.get(column.id())).toArray(String[]::new));
    }
    String names = TargetTable.list(columns, "");
    String insert =
        "INSERT INTO " + table.sql() + " (" + names + ") SELECT * FROM unnest(" + arrays + ")";
    String update =
        " DO UPDATE SET (" + names + ") = ROW(" + TargetTable.list(columns, "excluded.") + ")";
    boolean keyless = table.constraint().isEmpty();
    session.update(
        insert + (keyless ? "" : " ON CONFLICT ON CONSTRAINT " + table.constraint() + update),
        values);
  }
}
