package io.walfeed.endpoint.official;

import io.walfeed.endpoint.ClientSession;
import org.jspecify.annotations.Nullable;

/** What is kept for a connection of one of IoTDB's consumers. Only its thread uses it. */
public final class OfficialSession {
  /** Who the consumer said it is, in its handshake. */
  record ConsumerIdentity(
      String group, String consumer, ConsumerDialect dialect, boolean tableModel) {}

  final ClientSession client;
  @Nullable ConsumerIdentity identity;
  RelayClient.@Nullable Session relay;
  long failureReportedMs;
  int polls;

  public OfficialSession(ClientSession client) {
    this.client = client;
  }
}
