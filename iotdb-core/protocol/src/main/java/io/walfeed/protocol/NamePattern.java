package io.walfeed.protocol;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.jspecify.annotations.Nullable;

/**
 * The value of a topic's {@code database} or {@code table}: a regular expression in Java's syntax
 * that must match the whole name. Letter case is ignored, as in IoTDB's table model.
 *
 * <p>RE2/J matches in linear time. An expression that it lacks the syntax for, or would read
 * differently, goes to Java's backtracking matcher with a limit on its steps.
 */
public final class NamePattern {
  /** The limit on steps was reached, so it is not known whether the name matches. */
  public static final class TooComplexException extends IllegalStateException {
    private static final long serialVersionUID = 1L;

    private TooComplexException(String pattern, String name) {
      super(
          "the regular expression '%s' takes too long to match '%s'; create the topic with a simpler one"
              .formatted(pattern, name));
    }
  }

  private static final int MOST_STEPS = 1_000_000;

  /** RE2/J writes counted repetitions out, and recurses on the result. */
  private static final long LARGEST_EXPANSION = 20_000;

  /** Backtracking over parts that match nothing reads no character, so steps do not bound it. */
  private static final int MOST_EMPTY_CHOICES = 16;

  private static final Pattern EMPTY_CHOICE =
      Pattern.compile("(?<![(\\\\*+?}])[?*]|\\{0|[(|:]\\||\\|\\)");

  /** Class intersections and unions, back-references, and escapes and flags that differ. */
  private static final Pattern READ_DIFFERENTLY =
      Pattern.compile("&&|\\[[^\\]]*\\[|\\\\[0-9bBvQpP]|\\(\\?[a-zA-Z-]*U");

  private static final Pattern COUNT = Pattern.compile("\\{(\\d{1,9})(?:,(\\d{0,9}))?}");

  private final String text;
  private final Pattern backtracking;
  private final com.google.re2j.@Nullable Pattern linear;

  /**
   * Compiles an expression.
   *
   * @throws IllegalArgumentException with a message that can follow the attribute's name
   */
  public NamePattern(String text) {
    this.text = text;
    String expression = text.strip().equals(".*") ? "(?s).*" : text;
    try {
      backtracking = Pattern.compile(expression, Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE);
    } catch (PatternSyntaxException e) {
      throw new IllegalArgumentException(
          "must be a regular expression, not '" + text + "': " + e.getDescription(), e);
    }
    linear = compileLinear(expression);
    if (linear == null && EMPTY_CHOICE.matcher(text).results().count() > MOST_EMPTY_CHOICES) {
      throw new IllegalArgumentException(
          "has too many optional parts for an expression with look-around, back-references or"
              + " large counts; use a simpler one");
    }
  }

  private static com.google.re2j.@Nullable Pattern compileLinear(String expression) {
    if (READ_DIFFERENTLY.matcher(expression).find() || expansion(expression) > LARGEST_EXPANSION) {
      return null;
    }
    try {
      com.google.re2j.Pattern pattern =
          com.google.re2j.Pattern.compile(expression, com.google.re2j.Pattern.CASE_INSENSITIVE);
      // A trial, so that an expression too deep for the stack fails here and not on a name.
      pattern.matches("a");
      return pattern;
    } catch (com.google.re2j.PatternSyntaxException | StackOverflowError unsupported) {
      return null;
    }
  }

  /** About how long the expression is once its counted repetitions are written out. */
  private static long expansion(String expression) {
    Deque<Long> enclosing = new ArrayDeque<>();
    Matcher count = COUNT.matcher(expression);
    long size = 0;
    long last = 1;
    boolean inClass = false;
    for (int at = 0; at < expression.length() && size <= LARGEST_EXPANSION; at++) {
      char next = expression.charAt(at);
      if (next == '\\' || inClass) {
        at += next == '\\' ? 1 : 0;
        inClass &= next != ']';
        size++;
        last = 1;
      } else if (next == '(') {
        enclosing.push(size);
        size = 0;
      } else if (next == ')' && !enclosing.isEmpty()) {
        last = size + 1;
        size = last + enclosing.pop();
      } else if (next == '{' && count.region(at, expression.length()).lookingAt()) {
        String most = count.group(2) == null || count.group(2).isEmpty() ? "0" : count.group(2);
        last *= Math.max(1, Math.max(Long.parseLong(count.group(1)), Long.parseLong(most)));
        size += last;
        at = count.end() - 1;
      } else {
        inClass = next == '[';
        // A bracket that comes first in a class does not close it.
        at += expression.startsWith("[]", at) ? 1 : expression.startsWith("[^]", at) ? 2 : 0;
        size++;
        last = 1;
      }
    }
    return size + enclosing.stream().mapToLong(Long::longValue).sum();
  }

  /**
   * Whether the whole name matches.
   *
   * @throws TooComplexException if that cannot be told within the limit
   */
  public boolean matches(String name) {
    try {
      return linear != null
          ? linear.matches(name)
          : backtracking.matcher(new CountedName(name)).useTransparentBounds(true).matches();
    } catch (StackOverflowError e) {
      throw new TooComplexException(text, name);
    }
  }

  /** Counts the matcher's reads of a name, and stops it at the limit. */
  private final class CountedName implements CharSequence {
    private static final long LONGEST_NANOS = 1_000_000_000;

    private final String name;
    private final long startNanos = System.nanoTime();
    private int steps;

    CountedName(String name) {
      this.name = name;
    }

    private void step() {
      if (++steps > MOST_STEPS
          || (steps % 64 == 0 && System.nanoTime() - startNanos > LONGEST_NANOS)) {
        throw new TooComplexException(text, name);
      }
    }

    @Override
    public int length() {
      step();
      return name.length();
    }

    @Override
    public char charAt(int index) {
      step();
      return name.charAt(index);
    }

    @Override
    public CharSequence subSequence(int start, int end) {
      return name.subSequence(start, end);
    }

    @Override
    public String toString() {
      return name;
    }
  }
}
