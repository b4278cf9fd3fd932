package io.walfeed.endpoint.walfeed;

import io.walfeed.group.AccessControl;
import io.walfeed.group.GroupKey;
import io.walfeed.group.Member;
import io.walfeed.group.RequestLimits;
import io.walfeed.group.Subscription;
import io.walfeed.group.SubscriptionRegistry;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.Requests;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers MEMBERS and EVICT. */
public final class MemberHandler {
  private static final Logger LOG = LoggerFactory.getLogger(MemberHandler.class);

  private final SubscriptionRegistry subscriptions;
  private final AccessControl access;

  public MemberHandler(SubscriptionRegistry subscriptions, AccessControl access) {
    this.subscriptions = subscriptions;
    this.access = access;
  }

  Replies.Members list() {
    List<Replies.Member> found = new ArrayList<>();
    for (Subscription subscription : subscriptions.all()) {
      if (access.mayControl(subscription)) {
        subscription.members().forEach(member -> found.add(toReply(subscription.key(), member)));
      }
    }
    return new Replies.Members(found);
  }

  private static Replies.Member toReply(GroupKey key, Member member) {
    return new Replies.Member(
        key.topic(),
        key.group(),
        member.id(),
        member.origin().address(),
        member.origin().process());
  }

  Requests.Empty evict(Requests.NamedMember request) {
    RequestLimits.requireName("member", request.member());
    Subscription subscription = access.open(request.topic(), request.group());
    for (Member connection : subscription.evict(request.member())) {
      LOG.info(
          "Walfeed: user {} has evicted {} from {}",
          access.requireUser(),
          connection.id(),
          subscription.key());
      subscriptions.leaveAll(connection);
      subscription.wakeMembers();
    }
    return new Requests.Empty();
  }
}
