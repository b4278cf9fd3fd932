package io.walfeed.kafka;

import static org.apache.kafka.connect.data.Schema.OPTIONAL_INT32_SCHEMA;
import static org.apache.kafka.connect.data.Schema.OPTIONAL_INT64_SCHEMA;
import static org.apache.kafka.connect.data.Schema.OPTIONAL_STRING_SCHEMA;
import static org.apache.kafka.connect.data.Schema.STRING_SCHEMA;

import io.walfeed.client.Change;
import io.walfeed.client.Delete;
import io.walfeed.client.Notice;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/** The values of the records that are not rows. They share one schema. */
final class Events {
  private static final Schema STRINGS = SchemaBuilder.array(STRING_SCHEMA).optional().build();
  private static final Schema SCHEMA =
      SchemaBuilder.struct()
          .name("io.walfeed.Event")
          .field("_type", STRING_SCHEMA)
          .field("database", OPTIONAL_STRING_SCHEMA)
          .field("region", OPTIONAL_INT32_SCHEMA)
          .field("paths", STRINGS)
          .field("table", OPTIONAL_STRING_SCHEMA)
          .field(
              "tags", SchemaBuilder.map(STRING_SCHEMA, OPTIONAL_STRING_SCHEMA).optional().build())
          .field("columns", STRINGS)
          .field("start_time", OPTIONAL_INT64_SCHEMA)
          .field("end_time", OPTIONAL_INT64_SCHEMA)
          .build();

  private Events() {}

  static Struct of(Delete delete) {
    Map<String, @Nullable String> tags = new LinkedHashMap<>();
    for (Delete.TagMatch tag : delete.tags()) {
      tags.put(Objects.requireNonNullElse(tag.name(), "#" + tag.index()), tag.value());
    }
    String type = delete.dropsDatabase() ? "drop_database" : "delete";
    return event(type, delete, delete.startTime(), delete.endTime())
        .put("paths", unlessEmpty(delete.paths()))
        .put("table", delete.table())
        .put("tags", tags.isEmpty() ? null : tags)
        .put("columns", unlessEmpty(delete.columns()));
  }

  static Struct of(Notice notice) {
    String kind = notice.kind() == Notice.Kind.LOAD ? "load" : "unobserved";
    String type = notice.isTopicChange() ? "topic_change" : kind;
    return event(type, notice, notice.startTime(), notice.endTime())
        .put("paths", unlessEmpty(notice.paths()))
        .put("table", notice.table());
  }

  static Struct heartbeat() {
    return new Struct(SCHEMA).put("_type", "heartbeat");
  }

  /** The same event without a schema, and without its nulls. */
  static Map<String, Object> flat(Struct event) {
    Map<String, Object> map = new LinkedHashMap<>();
    for (Field field : SCHEMA.fields()) {
      Object value = event.get(field);
      if (value != null) {
        map.put(field.name(), value);
      }
    }
    return map;
  }

  private static Struct event(String type, Change change, long start, long end) {
    return new Struct(SCHEMA)
        .put("_type", type)
        .put("database", change.database())
        .put("region", change.stream().region())
        .put("start_time", start == Long.MIN_VALUE ? null : start)
        .put("end_time", end == Long.MAX_VALUE ? null : end);
  }

  private static @Nullable List<String> unlessEmpty(List<String> names) {
    return names.isEmpty() ? null : names;
  }
}
