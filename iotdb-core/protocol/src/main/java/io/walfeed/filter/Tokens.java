package io.walfeed.filter;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Cuts an expression into tokens, one at a time, and words the errors with their place. */
final class Tokens {
  private static final int EXCERPT = 24;

  /** The digits are bounded, since each number is written out in full once. */
  private static final Pattern NUMBER =
      Pattern.compile("[-+]?(\\d{1,40}(\\.\\d{0,40})?|\\.\\d{1,40})([eE][-+]?\\d{1,3})?(?![\\w.])");

  private static final Pattern WORD = Pattern.compile("[\\p{L}_][\\p{L}\\p{N}_]*+");
  private static final Pattern SYMBOL = Pattern.compile("<=|>=|<>|!=|[=<>(),]");

  enum Kind {
    WORD,
    NUMBER,
    SYMBOL,
    SINGLE_QUOTED,
    DOUBLE_QUOTED,
    BACKQUOTED,
    END
  }

  /**
   * One token.
   *
   * @param text without its quotes
   * @param at where it starts in the expression
   */
  record Token(Kind kind, String text, int at) {
    /** Whether it is that keyword or symbol. */
    boolean is(String expected) {
      return (kind == Kind.WORD || kind == Kind.SYMBOL) && text.equalsIgnoreCase(expected);
    }
  }

  private final String text;
  private int at;
  private Token next;

  Tokens(String text) {
    this.text = text;
    next = read();
  }

  Token peek() {
    return next;
  }

  Token take() {
    Token taken = next;
    next = read();
    return taken;
  }

  boolean takeIf(String expected) {
    boolean found = next.is(expected);
    if (found) {
      take();
    }
    return found;
  }

  void expect(String expected) {
    if (!takeIf(expected)) {
      throw error(next, "expected " + expected);
    }
  }

  private Token read() {
    while (at < text.length() && Character.isWhitespace(text.charAt(at))) {
      at++;
    }
    if (at == text.length()) {
      return new Token(Kind.END, "", at);
    }
    return switch (text.charAt(at)) {
      case '\'' -> quoted(Kind.SINGLE_QUOTED);
      case '"' -> quoted(Kind.DOUBLE_QUOTED);
      case '`' -> quoted(Kind.BACKQUOTED);
      default -> unquoted();
    };
  }

  private Token unquoted() {
    for (Kind kind : new Kind[] {Kind.WORD, Kind.NUMBER, Kind.SYMBOL}) {
      Pattern pattern = kind == Kind.WORD ? WORD : kind == Kind.NUMBER ? NUMBER : SYMBOL;
      Matcher match = pattern.matcher(text).region(at, text.length());
      if (match.lookingAt()) {
        at = match.end();
        return new Token(kind, match.group(), match.start());
      }
    }
    throw error(
        at, "this is no name, number or operator; a name with other characters needs backquotes");
  }

  /** A quote is written twice to stand for itself. */
  private Token quoted(Kind kind) {
    int start = at;
    char quote = text.charAt(at++);
    StringBuilder content = new StringBuilder();
    while (true) {
      int end = text.indexOf(quote, at);
      if (end < 0) {
        throw error(start, "this quote is never closed");
      }
      content.append(text, at, end);
      at = end + 1;
      if (at == text.length() || text.charAt(at) != quote) {
        return new Token(kind, content.toString(), start);
      }
      content.append(quote);
      at++;
    }
  }

  IllegalArgumentException error(Token token, String cause) {
    return error(token.at, cause);
  }

  /** The message can follow the attribute's name. */
  private IllegalArgumentException error(int index, String cause) {
    int end = Math.min(text.length(), index + EXCERPT);
    String near = index == end ? "its end" : text.substring(index, end).replaceAll("\\s", " ");
    return new IllegalArgumentException(
        "is wrong at character %d (%s): %s"
            .formatted(text.codePointCount(0, index) + 1, near, cause));
  }
}
