package io.walfeed.filter;

import com.google.re2j.Pattern;
import io.walfeed.filter.Expression.Subject;
import io.walfeed.filter.Tokens.Kind;
import io.walfeed.filter.Tokens.Token;
import io.walfeed.protocol.LinearRegex;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * Parses a filter. Each method takes whether an odd number of NOTs apply to what it reads.
 *
 * <pre>
 * or   = and (OR and)*
 * and  = not (AND not)*
 * not  = NOT not | ( or ) | TRUE | FALSE | regexp_like ( name , text ) | value operator name | test
 * test = name [ operator (value | name) | IS [NOT] NULL | [NOT] IN ( value, ... )
 *             | [NOT] BETWEEN (value | name) AND (value | name)
 *             | [NOT] LIKE text [ESCAPE text] | [NOT] REGEXP text ]
 * </pre>
 */
final class ExpressionParser {
  private static final int LONGEST_TEXT = 32_000;
  private static final int DEEPEST = 50;
  private static final int MOST_TESTS = 500;

  /** What all the patterns of an expression may add up to. Each byte of a value can meet each. */
  private static final int PATTERN_BUDGET = 2_000;

  private static final Map<String, Integer> OPERATORS =
      Map.of(
          "=",
          Order.EQUAL,
          "!=",
          Order.negate(Order.EQUAL),
          "<>",
          Order.negate(Order.EQUAL),
          "<",
          Order.LESS,
          "<=",
          Order.LESS | Order.EQUAL,
          ">",
          Order.GREATER,
          ">=",
          Order.GREATER | Order.EQUAL);

  private static final Set<String> RESERVED =
      Set.of("and", "or", "not", "in", "is", "like", "between", "null", "true", "false");

  private final Subject subject;
  private final Tokens tokens;
  private final List<String> names = new ArrayList<>();
  private int depth;
  private int tests;
  private long patternSize;

  ExpressionParser(String text, Subject subject) {
    if (text.length() > LONGEST_TEXT) {
      throw new IllegalArgumentException(
          "may have %d characters, and has %d".formatted(LONGEST_TEXT, text.length()));
    }
    this.subject = subject;
    this.tokens = new Tokens(text);
  }

  Condition parse() {
    Condition all = or(false);
    if (tokens.peek().kind() != Kind.END) {
      throw tokens.error(tokens.peek(), "expected AND, OR or the end");
    }
    return all;
  }

  /** The columns that were named, by their slots. */
  List<String> names() {
    return List.copyOf(names);
  }

  private Condition or(boolean negated) {
    List<Condition> terms = new ArrayList<>();
    do {
      terms.add(and(negated));
    } while (tokens.takeIf("OR"));
    return either(terms, negated);
  }

  private Condition and(boolean negated) {
    List<Condition> terms = new ArrayList<>();
    do {
      terms.add(not(negated));
    } while (tokens.takeIf("AND"));
    return either(terms, !negated);
  }

  /** The terms joined by OR, or by De Morgan's law its negation if each of them is negated. */
  private static Condition either(List<Condition> terms, boolean negated) {
    return negated ? Condition.allOf(terms) : Condition.anyOf(terms);
  }

  private Condition not(boolean negated) {
    Token first = tokens.peek();
    if (!first.is("NOT") && !first.is("(")) {
      countTest();
      return test(negated);
    }
    if (++depth > DEEPEST) {
      throw tokens.error(first, "brackets and NOT may be nested " + DEEPEST + " deep");
    }
    tokens.take();
    Condition inner = first.is("NOT") ? not(!negated) : or(negated);
    if (first.is("(")) {
      tokens.expect(")");
    }
    depth--;
    return inner;
  }

  private void countTest() {
    if (++tests > MOST_TESTS) {
      throw tokens.error(
          tokens.peek(),
          "it may have " + MOST_TESTS + " tests; a list of texts after IN counts as one");
    }
  }

  private Condition test(boolean negated) {
    Token first = tokens.take();
    if (first.is("regexp_like") && tokens.takeIf("(")) {
      int slot = slotOf(tokens.take());
      tokens.expect(",");
      Condition test = regexp(slot, negated);
      tokens.expect(")");
      return test;
    }
    if ((first.is("TRUE") || first.is("FALSE")) && !isOperator(tokens.peek())) {
      return first.is("TRUE") == negated ? Condition.FALSE : Condition.TRUE;
    }
    if (first.kind() != Kind.DOUBLE_QUOTED && isValue(first)) {
      Literal literal = literal(first);
      int operator = Order.mirror(operator(negated));
      return new Comparison(slotOf(tokens.take()), operator, literal);
    }
    return testOf(slotOf(first), negated);
  }

  private Condition testOf(int slot, boolean negated) {
    if (isOperator(tokens.peek())) {
      return comparison(slot, operator(negated));
    }
    if (tokens.takeIf("IS")) {
      boolean wantsNull = tokens.takeIf("NOT") == negated;
      tokens.expect("NULL");
      return Condition.nullTest(slot, wantsNull);
    }
    boolean hasNot = tokens.takeIf("NOT");
    boolean inverse = hasNot != negated;
    Token keyword = tokens.peek();
    if (tokens.takeIf("IN")) {
      return in(slot, inverse);
    } else if (tokens.takeIf("LIKE")) {
      return like(slot, inverse);
    } else if (tokens.takeIf("REGEXP")) {
      return regexp(slot, inverse);
    } else if (tokens.takeIf("BETWEEN")) {
      requireValues(keyword);
      return between(slot, inverse);
    } else if (hasNot || !subject.hasValues()) {
      throw tokens.error(keyword, "expected " + (hasNot ? "" : "=, !=, IS, ") + "IN or LIKE");
    }
    // A name alone is a BOOLEAN column.
    return new Comparison(slot, Order.EQUAL, new Literal.Truth(!negated));
  }

  private static boolean isOperator(Token token) {
    return token.kind() == Kind.SYMBOL && OPERATORS.containsKey(token.text());
  }

  private int operator(boolean negated) {
    Token token = tokens.take();
    Integer operator = isOperator(token) ? OPERATORS.get(token.text()) : null;
    if (operator == null) {
      throw tokens.error(token, "expected a comparison, such as =");
    }
    if (operator != Order.mirror(operator)) {
      requireValues(token);
    }
    return negated ? Order.negate(operator) : operator;
  }

  private void requireValues(Token token) {
    if (!subject.hasValues()) {
      throw tokens.error(token, "only value-filter can compare by order");
    }
  }

  private Condition comparison(int slot, int operator) {
    Token token = tokens.take();
    boolean isName = token.kind() == Kind.BACKQUOTED || (isPlainName(token) && !isValue(token));
    return isName && subject.hasValues()
        ? new ColumnComparison(slot, operator, slotOf(token))
        : new Comparison(slot, operator, literal(token));
  }

  private Condition between(int slot, boolean negated) {
    int atLeast = Order.GREATER | Order.EQUAL;
    int atMost = Order.LESS | Order.EQUAL;
    Condition low = comparison(slot, negated ? Order.negate(atLeast) : atLeast);
    tokens.expect("AND");
    Condition high = comparison(slot, negated ? Order.negate(atMost) : atMost);
    return either(List.of(low, high), !negated);
  }

  private Condition in(int slot, boolean negated) {
    tokens.expect("(");
    List<Condition> terms = new ArrayList<>();
    List<byte[]> texts = new ArrayList<>();
    Literal first = null;
    do {
      Token token = tokens.take();
      Literal literal = literal(token);
      first = first == null ? literal : first;
      if (literal.getClass() != first.getClass()) {
        throw tokens.error(token, "the values of a list must be of one kind");
      }
      if (literal instanceof Literal.Text text && !(subject.hasValues() && text.isDate())) {
        texts.add(text.utf8);
      } else {
        countTest();
        terms.add(new Comparison(slot, negated ? Order.negate(Order.EQUAL) : Order.EQUAL, literal));
      }
    } while (tokens.takeIf(","));
    tokens.expect(")");
    if (!texts.isEmpty()) {
      terms.add(new TextTest(slot, negated, TextTest.oneOf(texts)));
    }
    return either(terms, negated);
  }

  private Condition like(int slot, boolean negated) {
    Token pattern = text(tokens.take());
    int escape = LikePattern.NO_ESCAPE;
    if (tokens.takeIf("ESCAPE")) {
      Token token = text(tokens.take());
      if (token.text().codePoints().count() != 1) {
        throw tokens.error(token, "the escape must be one character");
      }
      escape = folded(token.text()).codePointAt(0);
    }
    countPattern(pattern, pattern.text().length());
    try {
      return new TextTest(slot, negated, new LikePattern(folded(pattern.text()), escape));
    } catch (IllegalArgumentException e) {
      throw tokens.error(pattern, String.valueOf(e.getMessage()));
    }
  }

  private Condition regexp(int slot, boolean negated) {
    Token token = text(tokens.take());
    countPattern(token, LinearRegex.expansion(token.text()));
    Pattern pattern = LinearRegex.compile(token.text(), subject == Subject.COLUMNS);
    if (pattern == null) {
      throw tokens.error(
          token,
          "this is not a regular expression that can be matched in linear time; look-around,"
              + " back-references, \\b, \\p, \\Q and nested classes are not");
    }
    return new TextTest(slot, negated, TextTest.containing(pattern));
  }

  private void countPattern(Token token, long size) {
    patternSize += size;
    if (patternSize > PATTERN_BUDGET) {
      throw tokens.error(
          token,
          "its patterns may have "
              + PATTERN_BUDGET
              + " characters in all, with counts written out");
    }
  }

  /** After a name, double quotes make a text too, which saves doubling quotes in CREATE TOPIC. */
  private static boolean isText(Token token) {
    return token.kind() == Kind.SINGLE_QUOTED || token.kind() == Kind.DOUBLE_QUOTED;
  }

  private Token text(Token token) {
    if (!isText(token)) {
      throw tokens.error(token, "expected a text in quotes");
    }
    return token;
  }

  /** Whether the token that was just taken starts a constant. */
  private boolean isValue(Token token) {
    return isText(token)
        || token.kind() == Kind.NUMBER
        || token.is("TRUE")
        || token.is("FALSE")
        || (token.is("DATE") && isText(tokens.peek()));
  }

  private Literal literal(Token token) {
    if (token.is("NULL")) {
      throw tokens.error(token, "a comparison with NULL is never true; use IS NULL");
    }
    if (!subject.hasValues() || isText(token)) {
      return new Literal.Text(folded(text(token).text()));
    }
    if (!isValue(token)) {
      throw tokens.error(token, "expected a number, a text in quotes, TRUE or FALSE");
    }
    if (token.is("DATE")) {
      Literal.Text date = new Literal.Text(tokens.take().text());
      if (!date.isDate()) {
        throw tokens.error(token, "expected a date such as '2026-01-31'");
      }
      return date;
    }
    return token.kind() == Kind.NUMBER
        ? new Literal.Numeric(token.text())
        : new Literal.Truth(token.is("TRUE"));
  }

  /** What column-filter tests ignores letter case, as the table model's names do. */
  private String folded(String text) {
    return subject == Subject.COLUMNS ? text.toLowerCase(Locale.ROOT) : text;
  }

  private static boolean isPlainName(Token token) {
    return token.kind() == Kind.WORD && !RESERVED.contains(token.text().toLowerCase(Locale.ROOT));
  }

  private int slotOf(Token token) {
    boolean quoted = token.kind() == Kind.BACKQUOTED || token.kind() == Kind.DOUBLE_QUOTED;
    if (token.text().isEmpty() || !(quoted || isPlainName(token))) {
      throw tokens.error(token, "expected a name");
    }
    if (tokens.peek().is("(")) {
      throw tokens.error(token, "the only function is regexp_like");
    }
    String lowerCase = token.text().toLowerCase(Locale.ROOT);
    boolean keepsCase = subject == Subject.TREE_VALUES && !lowerCase.equals(Expression.TIME);
    String name = keepsCase ? token.text() : lowerCase;
    if (subject == Subject.COLUMNS && !Selector.COLUMN_PROPERTIES.contains(name)) {
      throw tokens.error(token, "expected one of " + String.join(", ", Selector.COLUMN_PROPERTIES));
    }
    if (!names.contains(name)) {
      names.add(name);
    }
    return names.indexOf(name);
  }
}
