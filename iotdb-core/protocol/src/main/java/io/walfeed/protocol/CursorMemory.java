package io.walfeed.protocol;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Completes the poll replies of one connection, which leave out the cursors that have not changed.
 */
public final class CursorMemory {
  private record Key(String topic, StreamId stream) {}

  private final Map<Key, Replies.Cursor> cursors = new LinkedHashMap<>();

  /** Every reply of the connection must pass through here. */
  public void remember(Replies.Poll reply) {
    if (reply.othersWatermarkMs() == null) {
      cursors.clear();
    }
    reply
        .cursors()
        .forEach(cursor -> cursors.put(new Key(cursor.topic(), cursor.stream()), cursor));
  }

  /** The last remembered reply, with all its cursors. */
  public Replies.Poll complete(Replies.Poll reply) {
    Long watermarkMs = reply.othersWatermarkMs();
    if (watermarkMs == null) {
      return reply;
    }
    cursors.replaceAll(
        (key, old) ->
            new Replies.Cursor(
                old.topic(),
                old.stream(),
                old.database(),
                old.epoch(),
                old.position(),
                old.caughtUp(),
                watermarkMs,
                old.failure()));
    remember(reply);
    return new Replies.Poll(reply.batches(), List.copyOf(cursors.values()));
  }
}
