package io.walfeed.common;

import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A kind of whole number, and the suffixes that people type after it. */
public enum Quantity {
  BYTES(
      "bytes",
      "a size such as 1048576 or 512MB",
      Map.of(
          "b", 1L, "kb", 1L << 10, "mb", 1L << 20, "gb", 1L << 30, "tb", 1L << 40, "k", 1L << 10,
          "m", 1L << 20, "g", 1L << 30, "t", 1L << 40)),
  MILLISECONDS(
      "ms",
      "a time such as 500, 30s or 7d",
      Map.of(
          "ms", 1L, "s", 1000L, "m", 60_000L, "min", 60_000L, "h", 3_600_000L, "d", 86_400_000L)),
  COUNT("count", "a whole number", Map.of());

  private static final Pattern NUMBER = Pattern.compile("(\\d+)\\s*([a-z]*)");

  private final String unit;
  private final String example;
  private final Map<String, Long> suffixes;

  Quantity(String unit, String example, Map<String, Long> suffixes) {
    this.unit = unit;
    this.example = example;
    this.suffixes = suffixes;
  }

  public String unit() {
    return unit;
  }

  /** Throws IllegalArgumentException with a message that can follow the key's name. */
  public long parse(String text) {
    Matcher matcher = NUMBER.matcher(text.strip().toLowerCase(Locale.ROOT));
    if (matcher.matches()) {
      String suffix = matcher.group(2).replace("ib", "b");
      Long factor = suffix.isEmpty() ? Long.valueOf(1) : suffixes.get(suffix);
      if (factor != null) {
        try {
          return Math.multiplyExact(Long.parseLong(matcher.group(1)), factor);
        } catch (ArithmeticException | NumberFormatException e) {
          throw new IllegalArgumentException("is too large: '" + text + "'", e);
        }
      }
    }
    throw new IllegalArgumentException("must be " + example + ", not '" + text + "'");
  }

  /**
   * As {@link #parse}, for an option where a bare number would be ambiguous. Empty if the text is
   * not a number with one of this kind's suffixes.
   */
  public OptionalLong parseWithSuffix(String text) {
    try {
      return text.strip().matches("\\d+") ? OptionalLong.empty() : OptionalLong.of(parse(text));
    } catch (IllegalArgumentException e) {
      return OptionalLong.empty();
    }
  }
}
