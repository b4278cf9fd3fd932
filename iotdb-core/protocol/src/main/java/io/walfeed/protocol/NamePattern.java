package io.walfeed.protocol;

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

  /** Backtracking over parts that match nothing reads no character, so steps do not bound it. */
  private static final int MOST_EMPTY_CHOICES = 16;

  private static final Pattern EMPTY_CHOICE =
      Pattern.compile("(?<![(\\\\*+?}])[?*]|\\{0|[(|:]\\||\\|\\)");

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
    linear = LinearRegex.compile(expression, true);
    if (linear == null && EMPTY_CHOICE.matcher(text).results().count() > MOST_EMPTY_CHOICES) {
      throw new IllegalArgumentException(
          "has too many optional parts for an expression with look-around, back-references or"
              + " large counts; use a simpler one");
    }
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
