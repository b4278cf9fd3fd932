package io.walfeed.replay.state;

import static java.util.Objects.requireNonNullElse;

import com.google.gson.JsonObject;
import io.walfeed.client.Delete.TagMatch;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgEncoding;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;

/** {@code _walfeed.deletes}, where an archive records the deletes that it does not carry out. */
public record RecordedDeletes(StateStore store) {
  public void insert(TableId table, PointSet points, ChangeOrigin origin) throws SQLException {
    PgEncoding encoding = store.session().encoding;
    JsonObject tags = new JsonObject();
    for (TagMatch tag : points.tags()) {
      // The agent cannot name the tags of a table that is gone, but it knows their order.
      String name = requireNonNullElse(tag.name(), "#" + tag.index());
      String value = tag.value();
      tags.addProperty(encoding.escape(name), value == null ? null : encoding.escape(value));
    }
    store
        .session()
        .update(
            "INSERT INTO _walfeed.deletes VALUES"
                + " (DEFAULT, ?, ?, ?, ?, ?, ?::text[], ?::jsonb, ?::text[], ?, ?)",
            store.name(),
            Instant.ofEpochMilli(origin.arrivalMs()).atOffset(ZoneOffset.UTC),
            origin.toString(),
            encoding.escape(table),
            points.paths().stream().map(encoding::escape).toArray(String[]::new),
            tags.toString(),
            points.columns().stream().map(encoding::escape).toArray(String[]::new),
            List.of(points.startTime(), points.endTime()));
  }

  public long count() throws SQLException {
    return store
        .session()
        .queryLong("SELECT count(*) FROM _walfeed.deletes WHERE replay = ?", store.name());
  }

  public void deleteAll() throws SQLException {
    store.session().update("DELETE FROM _walfeed.deletes WHERE replay = ?", store.name());
  }
}
