package io.walfeed.it.client;

import static java.util.stream.Collectors.joining;

import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Expressions that IoTDB's WHERE and a topic's filters both take, and rows to try them on. */
final class RandomExpressions {
  static final String COLUMNS = "i, l, f, d, b, s";

  private static final String[] TEXTS = {"'on'", "'off'", "'o'", "'no'", "'on2'"};
  private static final String[] PATTERNS = {"'o%'", "'%n'", "'o_'", "'%o%'", "'_'", "'%'"};

  private final Random random;

  RandomExpressions(long seed) {
    random = new Random(seed);
  }

  private String pick(String... choices) {
    return choices[random.nextInt(choices.length)];
  }

  private String orNull(String value) {
    return random.nextInt(5) == 0 ? "null" : value;
  }

  private String whole() {
    return Integer.toString(random.nextInt(9));
  }

  /** A multiple of a half, which a FLOAT holds exactly. */
  private String half() {
    return Double.toString(random.nextInt(18) / 2.0);
  }

  /** Values for {@link #COLUMNS}. */
  String row() {
    return Stream.of(whole(), whole(), half(), half(), pick("true", "false"), pick(TEXTS))
        .map(this::orNull)
        .collect(joining(", "));
  }

  String tag() {
    return orNull(pick(TEXTS));
  }

  String ofValues() {
    return combine(3, this::valueTest);
  }

  String ofTags(String... tags) {
    return combine(3, () -> textTest(pick(tags)));
  }

  /** The tree model's WHERE can fail on a BETWEEN that is combined with other tests. */
  static String withoutBetween(String expression) {
    return expression.replaceAll(
        "(\\w) (NOT )?BETWEEN (\\d) AND (\\d)", "($2($1 >= $3 AND $1 <= $4))");
  }

  private String combine(int depth, Supplier<String> test) {
    return switch (depth == 0 ? 0 : random.nextInt(depth == 3 ? 1 : 0, 4)) {
      case 0 -> test.get();
      case 1 -> "NOT (" + combine(depth - 1, test) + ")";
      default ->
          "(" + combine(depth - 1, test) + pick(" AND ", " OR ") + combine(depth - 1, test) + ")";
    };
  }

  private String valueTest() {
    String number = pick("i", "l", "f", "d");
    Supplier<String> constant = number.equals("i") || number.equals("l") ? this::whole : this::half;
    String operator = pick(" = ", " != ", " < ", " <= ", " > ", " >= ");
    return switch (random.nextInt(8)) {
      case 0 -> textTest("s");
      case 1 -> "b = " + pick("true", "false");
      case 2 -> number + operator + pick("i", "l", "f", "d");
      case 3 -> number + pick(" ", " NOT ") + "BETWEEN 2 AND " + (2 + random.nextInt(6));
      case 4 -> number + pick(" ", " NOT ") + "IN (" + constant.get() + ", " + constant.get() + ")";
      case 5 -> number + pick(" IS NULL", " IS NOT NULL");
      default -> number + operator + constant.get();
    };
  }

  private String textTest(String column) {
    return switch (random.nextInt(4)) {
      case 0 -> column + pick(" = ", " != ") + pick(TEXTS);
      case 1 -> column + pick(" ", " NOT ") + "IN (" + pick(TEXTS) + ", " + pick(TEXTS) + ")";
      case 2 -> column + " LIKE " + pick(PATTERNS);
      default -> column + pick(" IS NULL", " IS NOT NULL");
    };
  }
}
