package io.walfeed.filter;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.re2j.Pattern;
import io.walfeed.common.BigEndian;
import io.walfeed.common.DataType;
import java.util.Arrays;
import java.util.List;

/**
 * IN, LIKE or a regular expression on a text. A run of equal cells, as of a tag, is tested once.
 */
record TextTest(int slot, boolean negated, Matcher matcher) implements Condition {
  /** Tests the UTF-8 in {@code bytes[from, to)}. */
  interface Matcher {
    boolean matches(byte[] bytes, int from, int to);
  }

  static Matcher oneOf(List<byte[]> texts) {
    byte[][] sorted = texts.stream().sorted(Arrays::compareUnsigned).toArray(byte[][]::new);
    return (bytes, from, to) -> {
      int low = 0;
      int high = sorted.length;
      while (low < high) {
        int middle = (low + high) >>> 1;
        byte[] text = sorted[middle];
        int sign = Arrays.compareUnsigned(bytes, from, to, text, 0, text.length);
        if (sign == 0) {
          return true;
        }
        low = sign > 0 ? middle + 1 : low;
        high = sign < 0 ? middle : high;
      }
      return false;
    };
  }

  /** RE2/J cannot match a range of an array, so this is the one test that copies a value. */
  static Matcher containing(Pattern pattern) {
    return (bytes, from, to) -> pattern.matcher(new String(bytes, from, to - from, UTF_8)).find();
  }

  @Override
  public long select(RowCells cells, int first, long candidates) {
    DataType type = cells.type(slot);
    if (type == null || type.width() != DataType.VARIABLE) {
      return cells.isKnown(slot) ? 0 : candidates;
    }
    byte[] bytes = cells.bytes(slot);
    long passed = 0;
    int testedFrom = -1;
    int testedTo = -1;
    boolean passes = false;
    for (long left = candidates; left != 0; left &= left - 1) {
      int row = first + Long.numberOfTrailingZeros(left);
      if (cells.isNull(slot, row)) {
        continue;
      }
      int from = cells.at(slot, row) + Integer.BYTES;
      int to = from + BigEndian.getInt(bytes, from - Integer.BYTES);
      if (testedFrom < 0 || !Arrays.equals(bytes, testedFrom, testedTo, bytes, from, to)) {
        passes = matcher.matches(bytes, from, to) != negated;
        testedFrom = from;
        testedTo = to;
      }
      passed |= passes ? Long.lowestOneBit(left) : 0;
    }
    return passed;
  }
}
