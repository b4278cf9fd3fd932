package io.walfeed.client;

import io.walfeed.protocol.Replies;
import java.util.Collection;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Checks that a reply has the fields that the client relies on. The decoder leaves a missing one
 * null, which would otherwise fail far from its cause. A state or a failure code may be null: that
 * is how one from a later release decodes.
 */
final class RequiredFields {
  private RequiredFields() {}

  /** Throws IllegalArgumentException if the reply, or a part of it, lacks a field. */
  static void check(Object reply) {
    fieldsOf(reply)
        .forEach(
            field -> {
              if (field == null) {
                throw new IllegalArgumentException(
                    "a field of its " + reply.getClass().getSimpleName() + " is missing");
              }
              check(field);
            });
  }

  private static Stream<?> fieldsOf(Object part) {
    if (part instanceof Collection<?> list) {
      return list.stream();
    } else if (part instanceof Map<?, ?> map) {
      return map.values().stream();
    } else if (part instanceof Replies.Poll r) {
      return Stream.of(r.batches(), r.cursors());
    } else if (part instanceof Replies.Batch r) {
      return Stream.of(r.stream(), r.database(), r.from(), r.to());
    } else if (part instanceof Replies.Cursor r) {
      return Stream.of(r.stream(), r.database(), r.position());
    } else if (part instanceof Replies.Commit r) {
      return Stream.<Object>of(r.ignored());
    } else if (part instanceof Replies.Hello r) {
      return Stream.of(
          r.agentVersion(),
          r.clusterId(),
          r.timePrecision(),
          r.nodes(),
          r.problems(),
          r.resources(),
          r.iotdb().release());
    } else if (part instanceof Replies.Node r) {
      return Stream.of(r.host(), r.status());
    } else if (part instanceof Replies.Description r) {
      return Stream.of(r.topic(), r.attributes(), r.streams());
    } else if (part instanceof Replies.Stream r) {
      return Stream.of(r.id(), r.database(), r.beginning(), r.end());
    } else if (part instanceof Replies.History r) {
      return Stream.of(r.streams(), r.removedNodes());
    } else if (part instanceof Replies.StreamHistory r) {
      return Stream.of(r.id(), r.database(), r.start(), r.selectedEnd());
    } else if (part instanceof Replies.Topics r) {
      return Stream.<Object>of(r.topics());
    } else if (part instanceof Replies.TopicName r) {
      return Stream.<Object>of(r.name());
    } else if (part instanceof Replies.HistoryParts r) {
      return Stream.<Object>of(r.parts());
    } else if (part instanceof Replies.Seek r) {
      return Stream.<Object>of(r.moves());
    } else if (part instanceof Replies.Members r) {
      return Stream.<Object>of(r.members());
    } else if (part instanceof Replies.Member r) {
      return Stream.of(r.topic(), r.group(), r.id());
    } else if (part instanceof Replies.Claimed r) {
      return Stream.of(r.moves(), r.ended(), r.gaps());
    } else if (part instanceof Replies.Gap r) {
      return Stream.of(r.stream(), r.reason());
    } else if (part instanceof Replies.Move r) {
      return Stream.of(r.stream(), r.database(), r.from(), r.to());
    } else if (part instanceof Replies.Status r) {
      return Stream.<Object>of(r.groups());
    } else if (part instanceof Replies.Group r) {
      return Stream.of(r.topic(), r.group(), r.members(), r.queues());
    } else if (part instanceof Replies.Queue r) {
      return Stream.of(r.stream(), r.database(), r.committed(), r.end());
    }
    return Stream.empty();
  }
}
