package io.walfeed.filter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.common.DataType;
import io.walfeed.filter.Expression.Subject;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.Test;

public class ExpressionTest {
  /** One row of boxed values. A column that is listed with a null is a null DOUBLE. */
  private record Row(List<String> names, Map<String, Object> values) implements RowCells {
    @Override
    public DataType type(int slot) {
      Object value = values.get(names.get(slot));
      if (value == null) {
        return values.containsKey(names.get(slot)) ? DataType.DOUBLE : null;
      }
      return switch (value.getClass().getSimpleName()) {
        case "Boolean" -> DataType.BOOLEAN;
        case "Integer" -> DataType.INT32;
        case "Long" -> DataType.INT64;
        case "Float" -> DataType.FLOAT;
        case "Double" -> DataType.DOUBLE;
        case "LocalDate" -> DataType.DATE;
        default -> DataType.TEXT;
      };
    }

    @Override
    public boolean isNull(int slot, int row) {
      return values.get(names.get(slot)) == null;
    }

    @Override
    public byte[] bytes(int slot) {
      Object value = values.get(names.get(slot));
      ByteBuffer out = ByteBuffer.allocate(4096).position(at(slot, 0));
      switch (value == null ? DataType.TIMESTAMP : type(slot)) {
        case BOOLEAN -> out.put((byte) ((Boolean) value ? 1 : 0));
        case INT32 -> out.putInt((Integer) value);
        case INT64 -> out.putLong((Long) value);
        case FLOAT -> out.putFloat((Float) value);
        case DOUBLE -> out.putDouble((Double) value);
        case DATE -> out.putInt(Integer.parseInt(value.toString().replace("-", "")));
        case TEXT ->
            out.putInt(((String) value).getBytes(UTF_8).length)
                .put(((String) value).getBytes(UTF_8));
        default -> out.putLong(0);
      }
      return out.array();
    }

    @Override
    public int at(int slot, int row) {
      return 3;
    }
  }

  private static boolean passes(String text, Object... namesAndValues) {
    Map<String, Object> values = new HashMap<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      values.put((String) namesAndValues[i], namesAndValues[i + 1]);
    }
    Expression expression = new Expression(text, Subject.TABLE_VALUES);
    return expression.passes(new Row(expression.names(), values), 0);
  }

  /** SQL's value of the expression: true, false, or null for unknown. */
  private static void assertIs(Boolean expected, String text, Object... row) {
    assertEquals(text, Boolean.TRUE.equals(expected), passes(text, row));
    assertEquals("NOT " + text, Boolean.FALSE.equals(expected), passes("NOT (" + text + ")", row));
  }

  private static void assertRefused(Subject subject, String text, String... parts) {
    String message =
        assertThrows(text, IllegalArgumentException.class, () -> new Expression(text, subject))
            .getMessage();
    Stream.of(parts).forEach(part -> assertTrue(message, message.contains(part)));
  }

  @Test
  public void nullsAndMissingColumnsBehaveAsInSql() {
    for (Object[] row : new Object[][] {{"b", 1}, {"b", 1, "a", null}}) {
      assertIs(null, "a > 1", row);
      assertIs(null, "a NOT IN (1, 2)", row);
      assertIs(null, "a NOT LIKE 'x'", row);
      assertIs(null, "a = b", row);
      assertIs(true, "a IS NULL", row);
      assertIs(false, "a IS NOT NULL", row);
      assertIs(true, "a > 1 OR b = 1", row);
      assertIs(null, "a > 1 OR b = 2", row);
      assertIs(false, "a > 1 AND b = 2", row);
      assertIs(false, "b BETWEEN 2 AND a", row);
      assertIs(null, "b BETWEEN 1 AND a", row);
    }
  }

  @Test
  public void numbersOfDifferentTypesCompareByValue() {
    long odd = (1L << 53) + 1;
    assertIs(true, "a > 90", "a", 90.5f);
    assertIs(true, "a > 90.5 AND a < 91.5 AND a = 91.0 AND a != 91.01", "a", 91);
    assertIs(true, "a > -1.5 AND a < -.5 AND 0 > a", "a", -1L);
    assertIs(false, "a = " + odd, "a", (double) odd);
    assertIs(true, "a < " + odd, "a", (double) odd);
    assertIs(true, "a > b AND b < a", "a", odd, "b", (double) odd);
    assertIs(true, "a < b", "a", Long.MAX_VALUE, "b", 0x1p63);
    assertIs(true, "a < 1e30 AND a > -1e30 AND a < 9223372036854775808", "a", Long.MAX_VALUE);
    assertIs(true, "a > -9223372036854775809", "a", Long.MIN_VALUE);
    assertIs(false, "a = 16777217", "a", 16777216f);
    assertIs(true, "a > 1e999", "a", Double.POSITIVE_INFINITY);
    assertIs(true, "a = 0", "a", -0.0);
  }

  @Test
  public void aFractionFindsTheFloatThatWasWrittenAsIt() {
    assertIs(true, "a = 0.1 AND a >= 0.1 AND a <= 0.1", "a", 0.1f);
  }

  @Test
  public void onlyInequalityIsTrueOfNan() {
    assertIs(false, "a > 0 OR a <= 0 OR a = a", "a", Double.NaN);
    assertIs(true, "a != 0", "a", Float.NaN);
  }

  @Test
  public void valuesOfAnotherKindAreUnknown() {
    assertIs(null, "a = 1", "a", "1");
    assertIs(null, "a = '1'", "a", 1);
    assertIs(null, "a LIKE '%'", "a", 1);
    assertIs(null, "a", "a", 1);
    assertIs(null, "a = b", "a", true, "b", 1);
  }

  @Test
  public void truthValuesDatesAndTextsCompare() {
    assertIs(true, "alarm AND alarm = TRUE AND NOT quiet", "alarm", true, "quiet", false);
    assertIs(true, "d BETWEEN '2026-01-31' AND DATE '2026-02-01'", "d", LocalDate.of(2026, 2, 1));
    assertIs(false, "d IN ('2026-01-31', '2026-03-01')", "d", LocalDate.of(2026, 2, 1));
    assertIs(true, "s > 'z' AND s IN ('a', 'é', '2026-01-31')", "s", "é");
    assertIs(true, "\"Odd name\" = \"it's\" AND `odd NAME` = 'it''s'", "odd name", "it's");
    assertIs(true, "regexp_like(s, 'b.d') AND s NOT REGEXP '^b'", "s", "abcde");
    assertIs(false, "s LIKE '5!%%' ESCAPE '!'", "s", "50%");
    assertIs(true, "s LIKE '50!%' ESCAPE '!'", "s", "50%");
  }

  @Test
  public void andBindsTighterThanOrAndNotTighterStill() {
    assertIs(true, "TRUE OR TRUE AND FALSE");
    assertIs(false, "NOT TRUE AND FALSE");
    assertIs(true, "not not true");
  }

  @Test
  public void likeAgreesWithARegularExpression() {
    Random random = new Random(1);
    int matched = 0;
    for (int round = 0; round < 5_000; round++) {
      String pattern = pick(random, 5, "a", "b", "é", "😀", "%", "%", "_");
      String text = pick(random, 6, "a", "b", "é", "😀", "\n");
      boolean expected = text.matches("(?s)" + pattern.replace("%", ".*").replace("_", "."));
      assertIs(expected, "s LIKE '" + pattern + "'", "s", text);
      matched += expected ? 1 : 0;
    }
    assertTrue(matched > 300);
  }

  private static String pick(Random random, int most, String... pieces) {
    return random
        .ints(random.nextInt(most + 1), 0, pieces.length)
        .mapToObj(i -> pieces[i])
        .collect(joining());
  }

  @Test
  public void anErrorNamesItsPlaceAndItsCause() {
    Subject values = Subject.TREE_VALUES;
    assertRefused(values, "t > AND x", "character 5 (AND x)", "expected a number");
    assertRefused(values, "t > 1 AND", "character 10 (its end)", "expected a name");
    assertRefused(values, "s = 'on", "character 5", "never closed");
    assertRefused(values, "(t > 1", "character 7", "expected )");
    assertRefused(values, "t > 1 x", "character 7", "expected AND, OR or the end");
    assertRefused(values, "t + 1 > 2", "character 3");
    assertRefused(values, "abs(t) > 2", "character 1", "only function");
    assertRefused(values, "t = NULL", "use IS NULL");
    assertRefused(values, "t IN (1, 'a')", "character 10", "one kind");
    assertRefused(values, "t = DATE '2026-02-30'", "expected a date");
    assertRefused(values, "regexp_like(s, '(a)\\1')", "character 16", "linear time");
    assertRefused(values, "s LIKE 'a!' ESCAPE '!'", "escape must be followed");
    assertRefused(values, "", "character 1 (its end)");
    assertRefused(Subject.TAGS, "site > 'a'", "character 6", "only value-filter");
    assertRefused(Subject.TAGS, "site = north", "character 8", "text in quotes");
    assertRefused(Subject.TAGS, "unit = 5", "text in quotes");
    assertRefused(Subject.COLUMNS, "name = 'a'", "expected one of database, table_name");
  }

  @Test
  public void depthSizeAndPatternsAreBounded() {
    Subject values = Subject.TABLE_VALUES;
    assertRefused(values, "(".repeat(20_000), "character 51", "50 deep");
    assertRefused(values, "NOT ".repeat(5_000) + "a", "50 deep");
    assertRefused(values, "a OR ".repeat(500) + "a", "500 tests");
    assertRefused(values, "a IN (" + "1,".repeat(500) + "1)", "500 tests");
    assertRefused(values, "a = '" + "x".repeat(32_000) + "'", "32000 characters");
    assertRefused(values, "regexp_like(a, '(a{100}){100}')", "patterns may have");
    assertRefused(values, "a = 1e9999999", "character 5");
    assertIs(true, "a IN (" + "'x',".repeat(5_000) + "'y')", "a", "y");
  }

  /** Backtracking would not finish these. */
  @Test(timeout = 60_000)
  public void noPatternTakesExponentialTime() {
    assertIs(false, "s LIKE '" + "%a".repeat(100) + "%b'", "s", "a".repeat(3_000));
    assertIs(false, "regexp_like(s, '(a+)+b')", "s", "a".repeat(3_000));
  }

  @Test
  public void anyTextIsEitherParsedAndEvaluatedOrRefusedWithItsPlace() {
    String[] pieces =
        ("a |b |`c`|\"d\"|'x'|'%_'|'('|'|\"|`|(|)|,|=|!=|<|>=| AND | OR | NOT | IN | IS | NULL | LIKE | ESCAPE "
                + "| BETWEEN | REGEXP |regexp_like|DATE |TRUE |1 |-2.5e3 |.|-|e|😀|\\|\0|category ")
            .split("\\|");
    String[] seeds = {
      "a IN (1, 2) OR NOT (b LIKE 'x%' ESCAPE '!')", "regexp_like(a, 'x') AND b BETWEEN 1 AND a"
    };
    Random random = new Random(2);
    int parsed = 0;
    for (int round = 0; round < 30_000; round++) {
      StringBuilder text = new StringBuilder(random.nextBoolean() ? "" : seeds[random.nextInt(2)]);
      int at = random.nextInt(text.length() + 1);
      text.replace(at, at + random.nextInt(4), pick(random, text.isEmpty() ? 7 : 2, pieces));
      try {
        Expression expression =
            new Expression(text.toString(), Subject.values()[random.nextInt(4)]);
        expression.passes(new Row(expression.names(), Map.of("a", "x", "b", 1.5)), 0);
        parsed++;
      } catch (IllegalArgumentException e) {
        assertTrue(text + ": " + e, e.getMessage().startsWith("is wrong at character "));
      }
    }
    assertTrue("only " + parsed + " were parsed", parsed > 500);
  }
}
