package io.walfeed.replay.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.common.DataType;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgEncoding;
import io.walfeed.replay.postgres.PgSession;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One replay's rows in {@code _walfeed.rejects}: what PostgreSQL refused, as JSON that loses
 * nothing.
 */
public record RejectedRows(StateStore store) {
  /**
   * One rejected row.
   *
   * @param id 0 in layout 1
   * @param json its key, its time and all its values
   */
  public record Row(
      long id,
      Instant rejectedAt,
      TableId table,
      DeviceKey device,
      long time,
      String cause,
      String json) {}

  /** Oldest first, or else newest first, until there are as many as the limit. */
  public void scan(boolean oldestFirst, long limit, Consumer<Row> sink) throws SQLException {
    String id =
        StateSchema.isCurrent(store.session()) ? "id" : "coalesce((to_json(r)->>'id')::bigint, 0)";
    String sql =
        "SELECT %s, rejected_at, source_database, source_table, cause, source_row"
            + " FROM _walfeed.rejects r WHERE replay = ? ORDER BY 1 %2$s, 2 %2$s LIMIT ?";
    store
        .session()
        .scan(
            sql.formatted(id, oldestFirst ? "ASC" : "DESC"),
            row -> sink.accept(read(row)),
            store.name(),
            limit);
  }

  private static Row read(ResultSet row) throws SQLException {
    TableId table = PgEncoding.readTableId(row, 3);
    JsonObject json = JsonParser.parseString(row.getString(6)).getAsJsonObject();
    Map<ColumnId, String> key = new HashMap<>();
    for (Map.Entry<String, JsonElement> tag : json.getAsJsonObject("key").entrySet()) {
      ColumnId id =
          table.isTree() ? ColumnId.DEVICE : ColumnId.tag(PgEncoding.unescape(tag.getKey()));
      key.put(id, PgEncoding.unescape(tag.getValue().getAsString()));
    }
    Instant at = row.getObject(2, OffsetDateTime.class).toInstant();
    long time = json.get("time").getAsLong();
    return new Row(
        row.getLong(1), at, table, new DeviceKey(key), time, row.getString(5), row.getString(6));
  }

  public long count() throws SQLException {
    return store
        .session()
        .queryLong("SELECT count(*) FROM _walfeed.rejects WHERE replay = ?", store.name());
  }

  /** Returns how many of them there were. */
  public int delete(Collection<Long> ids) throws SQLException {
    String sql = "DELETE FROM _walfeed.rejects WHERE replay = ? AND id = ANY (?)";
    return store
        .session()
        .update(sql, store.name(), ids.stream().mapToLong(Long::longValue).toArray());
  }

  public int deleteAll() throws SQLException {
    return store.session().update("DELETE FROM _walfeed.rejects WHERE replay = ?", store.name());
  }

  public void insert(
      TableId table, SourceRows rows, int row, @Nullable ChangeOrigin origin, String cause)
      throws SQLException {
    PgSession session = store.session();
    session.update(
        "INSERT INTO _walfeed.rejects (replay, source_database, source_table, position, cause,"
            + " source_row) VALUES (?, ?, ?, ?::text, ?, ?::json)",
        store.name(),
        session.encoding.escape(table),
        origin == null ? null : origin.toString(),
        session.encoding.approximate(cause.replace("\0", "\\0")),
        toJson(rows, row, session.encoding));
  }

  /** The result has only characters that the database can store. */
  private static String toJson(SourceRows rows, int row, PgEncoding encoding) {
    JsonObject key = new JsonObject();
    Map<ColumnId, String> device = rows.devices()[row].values();
    device.forEach((id, tag) -> key.addProperty(encoding.escape(id.name()), encoding.escape(tag)));
    JsonObject values = new JsonObject();
    for (ColumnValues column : rows.columns()) {
      if (column.has(row)) {
        values.add(encoding.escape(column.id.name()), toJson(column, row, encoding));
      }
    }
    JsonObject json = new JsonObject();
    json.add("key", key);
    json.addProperty("time", rows.times()[row]);
    json.add("values", values);
    return json.toString();
  }

  private static JsonObject toJson(ColumnValues column, int row, PgEncoding encoding) {
    JsonObject json = new JsonObject();
    json.addProperty("type", column.type.name());
    String text = text(column, row, encoding);
    if (text != null) {
      json.addProperty("text", text);
    } else {
      json.addProperty("hex", HexFormat.of().formatHex(column.bytes(row)));
    }
    return json;
  }

  /** Null for bytes that PostgreSQL's JSON operators could not return as text. */
  private static @Nullable String text(ColumnValues column, int row, PgEncoding encoding) {
    if (!column.isBinary()) {
      return ColumnValues.format(column.number(row), column.type);
    }
    String text = new String(column.bytes(row), UTF_8);
    boolean validUtf8 = Arrays.equals(text.getBytes(UTF_8), column.bytes(row));
    return column.type == DataType.TEXT && validUtf8 && encoding.canStore(text) ? text : null;
  }
}
