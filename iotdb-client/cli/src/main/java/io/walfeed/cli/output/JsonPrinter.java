package io.walfeed.cli.output;

import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Delete;
import io.walfeed.client.Insert;
import io.walfeed.client.Notice;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A JSON object for each row, delete and notice. */
public final class JsonPrinter implements ChangePrinter {
  private final PrintWriter out;

  public JsonPrinter(PrintWriter out) {
    this.out = out;
  }

  @Override
  public void row(Insert insert, int row) {
    JsonObject json = head(insert);
    json.addProperty(insert.isTableModel() ? "table" : "device", insert.target());
    json.add("time", Json.integer(insert.time(row)));
    if (insert.isTableModel()) {
      json.add("tags", tags(insert, row));
    }
    JsonObject values = new JsonObject();
    JsonObject types = new JsonObject();
    for (Column column : insert.columns()) {
      if (column.category() != Column.Category.TAG && !column.isNull(row)) {
        FormattedValue cell = FormattedValue.of(column, row);
        values.add(column.name(), cell.json());
        types.addProperty(column.name(), cell.type().name());
      }
    }
    json.add("values", values);
    json.add("types", types);
    out.println(Json.line(json));
  }

  @Override
  public void event(Change change) {
    JsonObject json = head(change);
    scope(change).asMap().forEach(json::add);
    out.println(Json.line(json));
  }

  private static JsonObject head(Change change) {
    JsonObject json = new JsonObject();
    json.addProperty("type", ChangePrinter.kindOf(change));
    Json.stream(change.stream(), change.database()).asMap().forEach(json::add);
    json.addProperty("position", change.position().toString());
    json.addProperty("arrival", change.arrivalTime().toString());
    if (change.isPossibleRepeat()) {
      json.addProperty("possibleRepeat", true);
    }
    if (change.isLate()) {
      json.addProperty("late", true);
    }
    if (change instanceof Insert insert && insert.isHistory()) {
      json.addProperty("history", true);
    }
    return json;
  }

  static JsonObject tags(Insert insert, int row) {
    JsonObject tags = new JsonObject();
    for (Column column : insert.columns()) {
      if (column.category() == Column.Category.TAG) {
        tags.add(
            column.name(),
            column.isNull(row) ? JsonNull.INSTANCE : FormattedValue.of(column, row).json());
      }
    }
    return tags;
  }

  /** What a delete or a notice concerns. */
  static JsonObject scope(Change change) {
    JsonObject json = new JsonObject();
    if (change instanceof Delete delete) {
      json.addProperty("dropsDatabase", delete.dropsDatabase());
      addSubject(json, change, delete.paths(), delete.table());
      if (delete.isTableModel()) {
        JsonObject tags = new JsonObject();
        for (Delete.TagMatch tag : delete.tags()) {
          tags.addProperty(tag.name() == null ? "#" + tag.index() : tag.name(), tag.value());
        }
        json.add("tags", tags);
        json.add("columns", Json.strings(delete.columns()));
      }
      addPeriod(json, delete.startTime(), delete.endTime());
    } else if (change instanceof Notice notice) {
      json.addProperty("kind", notice.kind().name().toLowerCase(Locale.ROOT));
      if (notice.isTopicChange()) {
        json.addProperty("topicChange", true);
      }
      addSubject(json, change, notice.paths(), notice.table());
      addPeriod(json, notice.startTime(), notice.endTime());
    }
    return json;
  }

  private static void addSubject(
      JsonObject json, Change change, List<String> paths, @Nullable String table) {
    if (change.isTableModel()) {
      json.addProperty("table", table);
    } else {
      json.add("paths", Json.strings(paths));
    }
  }

  private static void addPeriod(JsonObject json, long start, long end) {
    json.add("startTime", start == Long.MIN_VALUE ? JsonNull.INSTANCE : Json.integer(start));
    json.add("endTime", end == Long.MAX_VALUE ? JsonNull.INSTANCE : Json.integer(end));
  }
}
