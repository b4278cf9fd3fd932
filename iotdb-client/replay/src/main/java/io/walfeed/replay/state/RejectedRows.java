package io.walfeed.replay.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import io.walfeed.common.DataType;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgEncoding;
import io.walfeed.replay.postgres.PgSession;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes a row that PostgreSQL refused to {@code _walfeed.rejects}, as JSON that loses nothing. */
public record RejectedRows(StateStore store, TableId table) {
  public void insert(SourceRows rows, int row, @Nullable ChangeOrigin origin, String cause)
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
