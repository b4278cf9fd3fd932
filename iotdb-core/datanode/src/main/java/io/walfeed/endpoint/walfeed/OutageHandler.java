package io.walfeed.endpoint.walfeed;

import io.walfeed.failover.Failover;
import io.walfeed.failover.FailoverStatus;
import io.walfeed.group.AccessControl;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.log.RegionName;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.Requests;
import io.walfeed.protocol.StreamId;
import java.util.List;

/** Answers OUTAGES and RETIRE. */
public final class OutageHandler {
  private final Failover failover;
  private final AccessControl access;

  public OutageHandler(Failover failover, AccessControl access) {
    this.failover = failover;
    this.access = access;
  }

  Replies.Outages list() {
    return new Replies.Outages(
        failover.status().outages(access::mayControl).stream()
            .map(OutageHandler::toReply)
            .toList());
  }

  private static Replies.Outage toReply(FailoverStatus.Outage outage) {
    List<Replies.Copy> copies =
        outage.covers().stream().map(cover -> toReply(outage.node(), cover)).toList();
    return new Replies.Outage(
        outage.node(), outage.lastHeardMs(), outage.failsOver(), outage.retired(), copies);
  }

  private static Replies.Copy toReply(int node, FailoverStatus.Cover cover) {
    RegionName log = cover.log();
    Replies.CopyState ofComplete =
        cover.pending() ? Replies.CopyState.PENDING : Replies.CopyState.DELIVERED;
    return new Replies.Copy(
        cover.group().topic(),
        cover.group().group(),
        new StreamId(node, log.region(), log.incarnation()),
        log.database(),
        cover.complete() ? ofComplete : Replies.CopyState.NONE);
  }

  Requests.Empty retire(Requests.Retire request) {
    if (!access.isAdministrator()) {
      throw new RequestRefusedException(
          Failure.Code.DENIED,
          "only the administrator may retire a DataNode, since that concerns every group");
    }
    failover.retire(request.node());
    return new Requests.Empty();
  }
}
