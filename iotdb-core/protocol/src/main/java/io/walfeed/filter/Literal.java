package io.walfeed.filter;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.DataType;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.LocalDate;
import java.time.format.DateTimeParseException;

/** A constant of an expression, prepared for comparison with a cell of each type. */
sealed interface Literal {
  /** The {@link Order} of the cell relative to this constant. */
  int orderOf(DataType type, byte[] bytes, int at);

  /** TRUE or FALSE. */
  record Truth(boolean value) implements Literal {
    @Override
    public int orderOf(DataType type, byte[] bytes, int at) {
      return type == DataType.BOOLEAN
          ? Order.of(Order.integerAt(type, bytes, at), value ? 1 : 0, Order.EQUAL)
          : Order.INCOMPARABLE;
    }
  }

  /** A quoted text. One such as 2026-01-31 can also be compared with a DATE. */
  final class Text implements Literal {
    private static final long NO_DATE = -1;

    final byte[] utf8;
    private final long date;

    Text(String text) {
      utf8 = text.getBytes(UTF_8);
      date = dateOf(text);
    }

    private static long dateOf(String text) {
      try {
        LocalDate day = LocalDate.parse(text);
        return day.getYear() * 10_000L + day.getMonthValue() * 100L + day.getDayOfMonth();
      } catch (DateTimeParseException notADate) {
        return NO_DATE;
      }
    }

    boolean isDate() {
      return date != NO_DATE;
    }

    @Override
    public int orderOf(DataType type, byte[] bytes, int at) {
      if (type.width() == DataType.VARIABLE) {
        return Order.ofText(bytes, at, utf8, 0, utf8.length);
      }
      return type == DataType.DATE && isDate()
          ? Order.of(Order.integerAt(type, bytes, at), date, Order.EQUAL)
          : Order.INCOMPARABLE;
    }
  }

  /**
   * For each type, the nearest value that it can hold, and how that compares with the number. A
   * fraction is rounded to a FLOAT or a DOUBLE as a written one is, so that 0.1 finds a FLOAT 0.1.
   */
  final class Numeric implements Literal {
    private static final BigDecimal SMALLEST = BigDecimal.valueOf(Long.MIN_VALUE);
    private static final BigDecimal LARGEST = BigDecimal.valueOf(Long.MAX_VALUE);

    private final long asLong;
    private final int longTie;
    private final double asDouble;
    private final int doubleTie;
    private final double asFloat;
    private final int floatTie;

    Numeric(String text) {
      BigDecimal value = new BigDecimal(text);
      boolean whole = text.matches("[-+]?\\d+");
      BigDecimal floor = value.max(SMALLEST).min(LARGEST).setScale(0, RoundingMode.FLOOR);
      asLong = floor.longValueExact();
      longTie = Order.ofSign(floor.compareTo(value));
      asDouble = Double.parseDouble(text);
      doubleTie = tie(asDouble, value, whole);
      asFloat = Float.parseFloat(text);
      floatTie = tie(asFloat, value, whole);
    }

    private static int tie(double nearest, BigDecimal value, boolean whole) {
      if (Double.isInfinite(nearest)) {
        return nearest > 0 ? Order.GREATER : Order.LESS;
      }
      return whole ? Order.ofSign(new BigDecimal(nearest).compareTo(value)) : Order.EQUAL;
    }

    @Override
    public int orderOf(DataType type, byte[] bytes, int at) {
      if (type == DataType.DOUBLE) {
        return Order.of(Order.realAt(type, bytes, at), asDouble, doubleTie);
      }
      if (type == DataType.FLOAT) {
        return Order.of(Order.realAt(type, bytes, at), asFloat, floatTie);
      }
      return Order.isInteger(type)
          ? Order.of(Order.integerAt(type, bytes, at), asLong, longTie)
          : Order.INCOMPARABLE;
    }
  }
}
