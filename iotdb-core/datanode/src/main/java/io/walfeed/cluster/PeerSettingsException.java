package io.walfeed.cluster;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Another DataNode cannot be called until an operator changes a setting or a certificate. */
public final class PeerSettingsException extends IOException {
  private static final long serialVersionUID = 1;

  public PeerSettingsException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
