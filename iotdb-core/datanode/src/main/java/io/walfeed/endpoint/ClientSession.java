package io.walfeed.endpoint;

import io.walfeed.group.Member;
import io.walfeed.group.SubscriptionRegistry;
import org.jspecify.annotations.Nullable;

/** What both protocols keep for one client connection. Only that connection's thread uses it. */
public final class ClientSession {
  private final SubscriptionRegistry subscriptions;
  private final ReplyMemory replyMemory;
  private @Nullable Member member;
  private int pollCount;

  public ClientSession(SubscriptionRegistry subscriptions, ReplyMemory replyMemory) {
    this.subscriptions = subscriptions;
    this.replyMemory = replyMemory;
  }

  public ReplyMemory replyMemory() {
    return replyMemory;
  }

  public @Nullable Member member() {
    return member;
  }

  /** Leaves its group, if it has one, and becomes that member. */
  public void replaceMember(@Nullable Member next) {
    Member before = member;
    member = next;
    pollCount = 0;
    if (before != null) {
      subscriptions.leaveAll(before);
    }
  }

  public void leaveGroup() {
    replaceMember(null);
  }

  /** Counts a poll. Each starts at another queue, so that no queue starves. */
  int nextPoll() {
    return ++pollCount;
  }
}
