package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Locale;
import java.util.OptionalLong;

/**
 * What IoTDB returns for an older value once its series' type has been altered. The feed does not
 * carry that, so the target keeps the value as it was written. Values are in {@link Tally}'s form.
 */
final class AlteredValues {
  private AlteredValues() {}

  /** Empty if IoTDB does not alter the one type to the other. */
  static OptionalLong convert(long value, ValueType from, ValueType to) {
    boolean whole = from == ValueType.INT32 || from == ValueType.INT64;
    boolean integral = whole || from == ValueType.TIMESTAMP;
    if (from == to || (from.isBinary() && to.isBinary())) {
      return OptionalLong.of(value);
    }
    if (to == ValueType.TEXT) {
      return OptionalLong.of(Tally.hash(text(value, from).getBytes(UTF_8)));
    }
    if (integral && (to == ValueType.INT64 || to == ValueType.TIMESTAMP)) {
      return OptionalLong.of(value);
    }
    if (from == ValueType.INT32 && to == ValueType.FLOAT) {
      return OptionalLong.of(Float.floatToIntBits((float) value));
    }
    if (to == ValueType.DOUBLE && (integral || from == ValueType.FLOAT)) {
      double widened = integral ? (double) value : (double) Float.intBitsToFloat((int) value);
      return OptionalLong.of(Double.doubleToLongBits(widened));
    }
    return OptionalLong.empty();
  }

  private static String text(long value, ValueType type) {
    return switch (type) {
      case BOOLEAN -> Boolean.toString(value != 0);
      case FLOAT -> Float.toString(Float.intBitsToFloat((int) value));
      case DOUBLE -> Double.toString(Double.longBitsToDouble(value));
      case DATE ->
          String.format(
              Locale.ROOT, "%04d-%02d-%02d", value / 10_000, value / 100 % 100, value % 100);
      default -> Long.toString(value);
    };
  }
}
