package io.walfeed.endpoint.walfeed;

import io.walfeed.endpoint.ClientSession;
import io.walfeed.group.Member;
import io.walfeed.protocol.Feature;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What is kept for a connection of Walfeed's client. Only its thread uses it. */
public final class WalfeedSession {
  /** The outcome of a successful JOIN. */
  record JoinedGroup(
      Member member,
      String group,
      int topicCount,
      Set<Feature> features,
      AssignedStreams streams,
      StreamSelection selection) {

    /** Whether the reply to its JOIN described the group's gaps. */
    boolean wasToldOfGaps() {
      return features.contains(Feature.EXPIRY_IN_JOIN);
    }
  }

  final ClientSession client;
  private @Nullable JoinedGroup joined;

  public WalfeedSession(ClientSession client) {
    this.client = client;
  }

  void setJoined(JoinedGroup group) {
    joined = group;
  }

  /** Null if the connection has not joined a group, or has left it since. */
  @Nullable JoinedGroup joined() {
    return joined != null && joined.member == client.member() ? joined : null;
  }
}
