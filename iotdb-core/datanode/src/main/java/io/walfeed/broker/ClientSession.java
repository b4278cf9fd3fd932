package io.walfeed.broker;

import io.walfeed.protocol.Requests;
import io.walfeed.transcode.ConsumerDialect;
import org.jspecify.annotations.Nullable;

/** What the broker remembers of one client connection. Only that connection's thread uses it. */
public final class ClientSession {
  /** Who an IoTDB consumer said it is, in its handshake. */
  record Identity(
      String group, String consumer, ConsumerDialect generation, boolean tableDialect) {}

  @Nullable Identity identity;
  @Nullable Member member;

  /** Our client's group, and its topics. */
  Requests.@Nullable Join joined;

  long failureReportedMs;
  private final OutgoingReply reply;

  ClientSession(OutgoingReply reply) {
    this.reply = reply;
  }

  public OutgoingReply reply() {
    return reply;
  }
}
