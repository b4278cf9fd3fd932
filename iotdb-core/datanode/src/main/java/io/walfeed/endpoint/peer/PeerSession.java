package io.walfeed.endpoint.peer;

import io.walfeed.endpoint.ClientSession;
import io.walfeed.endpoint.official.RelayServer;
import io.walfeed.failover.ReportSender;
import org.jspecify.annotations.Nullable;

/** What is kept for a connection of another agent. Only its thread uses it. */
public final class PeerSession {
  final ClientSession client;
  final RelayServer.Connection relay;
  final ReportSender reports = new ReportSender();

  /** Null until it has logged in. */
  @Nullable Integer node;

  public PeerSession(ClientSession client) {
    this.client = client;
    this.relay = new RelayServer.Connection(client);
  }
}
