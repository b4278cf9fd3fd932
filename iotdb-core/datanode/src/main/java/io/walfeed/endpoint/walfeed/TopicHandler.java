package io.walfeed.endpoint.walfeed;

import io.walfeed.group.AccessControl;
import io.walfeed.group.HistoryParts;
import io.walfeed.group.RequestLimits;
import io.walfeed.group.TopicAlterations;
import io.walfeed.group.TopicRegistry;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.Requests;
import java.io.IOException;
import java.time.InstantSource;

/** Answers LIST_TOPICS, ALTER_TOPIC and HISTORY_PARTS. */
public final class TopicHandler {
  private final TopicRegistry topics;
  private final TopicAlterations alterations;
  private final AccessControl access;
  private final InstantSource wallClock;

  public TopicHandler(
      TopicRegistry topics,
      TopicAlterations alterations,
      AccessControl access,
      InstantSource wallClock) {
    this.topics = topics;
    this.alterations = alterations;
    this.access = access;
    this.wallClock = wallClock;
  }

  Replies.Topics list() {
    return new Replies.Topics(
        topics.allIncremental().stream()
            .filter(access::mayRead)
            .map(topic -> new Replies.TopicName(topic.name(), topic.tableModel()))
            .toList());
  }

  Replies.Altered alter(Requests.AlterTopic request) throws IOException {
    return new Replies.Altered(alterations.alter(request.topic(), request.set(), request.unset()));
  }

  Replies.HistoryParts historyParts(Requests.HistoryParts request) throws IOException {
    RequestLimits.requireName("member", request.member());
    HistoryParts.Outcome outcome =
        access
            .openUnexpired(request.topic(), request.group())
            .exchangeHistory(request.member(), request.known(), request.held(), request.lease());
    return new Replies.HistoryParts(outcome.parts(), outcome.leased(), wallClock.millis());
  }
}
