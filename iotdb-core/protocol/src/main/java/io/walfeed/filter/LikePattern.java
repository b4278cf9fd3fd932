package io.walfeed.filter;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.stream.IntStream;

/**
 * SQL's LIKE on UTF-8. It goes back only to the last {@code %}, so its time is at most the product
 * of both lengths.
 */
final class LikePattern implements TextTest.Matcher {
  static final int NO_ESCAPE = -1;

  private static final int ANY_TEXT = 256;
  private static final int ANY_CHARACTER = 257;

  /** Bytes, and the two wildcards. */
  private final int[] steps;

  /** Throws IllegalArgumentException if the escape is followed by anything it need not escape. */
  LikePattern(String pattern, int escape) {
    IntStream.Builder built = IntStream.builder();
    int[] characters = pattern.codePoints().toArray();
    for (int i = 0; i < characters.length; i++) {
      int next = characters[i];
      if (next == escape) {
        next = ++i < characters.length ? characters[i] : NO_ESCAPE;
        if (next != '%' && next != '_' && next != escape) {
          throw new IllegalArgumentException("the escape must be followed by %, _ or itself");
        }
      } else if (next == '%' || next == '_') {
        built.add(next == '%' ? ANY_TEXT : ANY_CHARACTER);
        continue;
      }
      for (byte one : Character.toString(next).getBytes(UTF_8)) {
        built.add(one);
      }
    }
    steps = built.build().toArray();
  }

  @Override
  public boolean matches(byte[] bytes, int from, int to) {
    int step = 0;
    int retryStep = -1;
    int retryAt = from;
    for (int at = from; at < to; ) {
      if (step < steps.length && steps[step] == ANY_TEXT) {
        retryStep = ++step;
        retryAt = at;
      } else if (step < steps.length && steps[step] == ANY_CHARACTER) {
        step++;
        at = afterCharacter(bytes, at, to);
      } else if (step < steps.length && steps[step] == bytes[at]) {
        step++;
        at++;
      } else if (retryStep >= 0) {
        step = retryStep;
        retryAt = afterCharacter(bytes, retryAt, to);
        at = retryAt;
      } else {
        return false;
      }
    }
    while (step < steps.length && steps[step] == ANY_TEXT) {
      step++;
    }
    return step == steps.length;
  }

  private static int afterCharacter(byte[] bytes, int at, int to) {
    int next = at + 1;
    while (next < to && (bytes[next] & 0xc0) == 0x80) {
      next++;
    }
    return next;
  }
}
