package io.walfeed.replay;

import org.jspecify.annotations.Nullable;

/** Something passing went wrong. The replay goes on from what is durable, as after a crash. */
final class StartOver extends RuntimeException {
  private static final long serialVersionUID = 1L;

  StartOver(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
