package io.walfeed.broker;

import io.walfeed.endpoint.ClientSession;
import io.walfeed.endpoint.ReplyMemory;
import io.walfeed.endpoint.official.OfficialSession;
import io.walfeed.endpoint.peer.PeerSession;
import io.walfeed.endpoint.walfeed.WalfeedSession;

/** One client connection. It may use either protocol, and is a member of one group at most. */
public record ClientConnection(
    ClientSession session, OfficialSession official, WalfeedSession walfeed, PeerSession peer) {
  public ReplyMemory replyMemory() {
    return session.replyMemory();
  }
}
