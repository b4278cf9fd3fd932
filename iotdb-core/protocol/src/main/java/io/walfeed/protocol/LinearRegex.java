package io.walfeed.protocol;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Compiles regular expressions in Java's syntax for RE2/J, which matches in linear time. */
public final class LinearRegex {
  /** RE2/J writes counted repetitions out, and recurses on the result. */
  private static final long LARGEST_EXPANSION = 20_000;

  /** Class intersections and unions, back-references, and escapes and flags that differ. */
  private static final Pattern READ_DIFFERENTLY =
      Pattern.compile("&&|\\[[^\\]]*\\[|\\\\[0-9bBvQpP]|\\(\\?[a-zA-Z-]*U");

  private static final Pattern COUNT = Pattern.compile("\\{(\\d{1,9})(?:,(\\d{0,9}))?}");

  private LinearRegex() {}

  /**
   * Null if RE2/J lacks the syntax, would read it differently from Java, or would take too much.
   */
  public static com.google.re2j.@Nullable Pattern compile(String expression, boolean ignoreCase) {
    if (READ_DIFFERENTLY.matcher(expression).find() || expansion(expression) > LARGEST_EXPANSION) {
      return null;
    }
    try {
      com.google.re2j.Pattern pattern =
          com.google.re2j.Pattern.compile(
              expression, ignoreCase ? com.google.re2j.Pattern.CASE_INSENSITIVE : 0);
      // A trial, so that an expression too deep for the stack fails here and not on a name.
      pattern.matches("a");
      return pattern;
    } catch (com.google.re2j.PatternSyntaxException | StackOverflowError unsupported) {
      return null;
    }
  }

  /** About how long the expression is once its counted repetitions are written out. */
  public static long expansion(String expression) {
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
}
