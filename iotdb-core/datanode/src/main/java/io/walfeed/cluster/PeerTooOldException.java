package io.walfeed.cluster;

import java.io.IOException;

/** Another DataNode has answered, but has no agent that knows a {@link PeerRequest}. */
public final class PeerTooOldException extends IOException {
  private static final long serialVersionUID = 1;

  PeerTooOldException() {
    super("it has no Walfeed agent, or one of the first release");
  }
}
