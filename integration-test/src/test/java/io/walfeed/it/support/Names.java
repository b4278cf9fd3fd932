package io.walfeed.it.support;

import java.util.concurrent.atomic.AtomicInteger;

/** Names that no other test uses, nor an earlier run on the same sandbox. */
public final class Names {
  private static final String RUN = Long.toString(System.currentTimeMillis() % 60_466_176, 36);
  private static final AtomicInteger NEXT = new AtomicInteger();

  private Names() {}

  /** Lower case, digits and underscores: valid unquoted in both dialects and in PostgreSQL. */
  public static String unique(String prefix) {
    return "%s_%s_%03d".formatted(prefix, RUN, NEXT.incrementAndGet());
  }
}
