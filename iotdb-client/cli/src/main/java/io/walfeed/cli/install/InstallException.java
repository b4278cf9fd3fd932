package io.walfeed.cli.install;

import java.io.IOException;

/** A refusal, made before anything was changed. The message names the cause and the remedy. */
public final class InstallException extends IOException {
  private static final long serialVersionUID = 1L;

  InstallException(String message) {
    super(message);
  }
}
