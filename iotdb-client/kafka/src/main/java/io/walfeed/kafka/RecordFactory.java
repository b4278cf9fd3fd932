package io.walfeed.kafka;

import io.walfeed.client.Change;
import io.walfeed.client.Delete;
import io.walfeed.client.Insert;
import io.walfeed.client.Notice;
import io.walfeed.client.Position;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** Turns changes into Connect's records. */
final class RecordFactory {
  private static final String HISTORY_HEADER = "walfeed.history";
  private static final String REPEAT_HEADER = "walfeed.possible-repeat";
  private static final String LATE_HEADER = "walfeed.late";

  private record Origin(String database, String target) {}

  private record Destination(String topic, GrowingSchema schema) {}

  private final TopicTemplate rowsTopic;
  private final boolean topicForEachTarget;
  private final String eventsTopic;
  private final boolean flat;
  private final FieldNames names;
  private final Map<Origin, Destination> byOrigin = new HashMap<>();
  private final Map<String, Destination> byTopic = new HashMap<>();

  RecordFactory(ConnectorSettings settings) {
    String topic = settings.topic();
    rowsTopic = TopicTemplate.ofRows(settings.getString(ConnectorSettings.ROWS_TOPIC), topic);
    topicForEachTarget = rowsTopic.namesTarget();
    eventsTopic = TopicTemplate.ofEvents(settings.getString(ConnectorSettings.EVENTS_TOPIC), topic);
    flat = settings.isFlat();
    names = new FieldNames(!flat, settings.getBoolean(ConnectorSettings.TYPE_SUFFIX));
  }

  /** Adds the records of the change that the stream has not had yet, and moves the stream on. */
  void add(Change change, StreamProgress progress, List<SourceRecord> records) {
    Position next = change.nextPosition();
    Offset sent = progress.handedOut;
    if (sent != null && sent.covers(change)) {
      return;
    }
    if (change instanceof Insert insert) {
      addRows(insert, sent == null ? 0 : sent.firstRowOf(insert), progress.partition, records);
    } else {
      Struct event =
          change instanceof Delete delete ? Events.of(delete) : Events.of((Notice) change);
      long arrival = change.arrivalTime().toEpochMilli();
      records.add(marked(change, event(progress, next, change.database(), event, arrival)));
    }
    progress.handedOut = new Offset(next, null);
  }

  /** A record that only carries an offset. */
  SourceRecord heartbeat(StreamProgress progress, Position position) {
    return event(progress, position, "heartbeat", Events.heartbeat(), null);
  }

  private SourceRecord event(
      StreamProgress progress, Position next, String key, Struct event, @Nullable Long arrival) {
    return new SourceRecord(
        progress.partition,
        Offset.stored(next),
        eventsTopic,
        null,
        Schema.STRING_SCHEMA,
        key,
        flat ? null : event.schema(),
        flat ? Events.flat(event) : event,
        arrival);
  }

  private void addRows(
      Insert insert, int first, Map<String, String> partition, List<SourceRecord> records) {
    Destination destination = destination(insert);
    RowValues values =
        flat
            ? new RowValues.Maps(insert, names)
            : new RowValues.Structs(insert, destination.schema);
    DeviceKeys keys = new DeviceKeys(insert);
    Long arrival = insert.arrivalTime().toEpochMilli();
    int last = insert.rowCount() - 1;
    String start = first < last ? insert.position().toString() : "";
    for (int row = first; row <= last; row++) {
      String device = keys.of(row);
      Object value = values.of(row, device);
      SourceRecord record =
          new SourceRecord(
              partition,
              row < last ? Offset.stored(start, insert, row) : Offset.stored(insert.nextPosition()),
              destination.topic,
              null,
              Schema.STRING_SCHEMA,
              device,
              value instanceof Struct struct ? struct.schema() : null,
              value,
              arrival);
      records.add(marked(insert, record));
    }
  }

  private static SourceRecord marked(Change change, SourceRecord record) {
    if (change.isPossibleRepeat()) {
      record.headers().addBoolean(REPEAT_HEADER, true);
    }
    if (change.isLate()) {
      record.headers().addBoolean(LATE_HEADER, true);
    }
    if (change instanceof Insert insert && insert.isHistory()) {
      record.headers().addBoolean(HISTORY_HEADER, true);
    }
    return record;
  }

  private Destination destination(Insert insert) {
    return byOrigin.computeIfAbsent(
        new Origin(insert.database(), topicForEachTarget ? insert.target() : ""),
        origin ->
            byTopic.computeIfAbsent(
                rowsTopic.name(origin.database, origin.target),
                topic -> new Destination(topic, new GrowingSchema(names))));
  }
}
