package io.walfeed.replay.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.Identifiers;
import io.walfeed.common.PathPattern;
import java.util.ArrayDeque;
import java.util.Deque;

/** The words of one rule of a mapping. Double quotes or backquotes keep spaces within a word. */
final class RuleWords {
  private final Deque<String> words = new ArrayDeque<>();
  private final String rule;
  private final String form;

  /** The form is what an error message says that the rule should look like. */
  RuleWords(String rule, String form) {
    this.rule = rule;
    this.form = form;
    StringBuilder word = new StringBuilder();
    char open = 0;
    for (char c : (rule + " ").toCharArray()) {
      if (open == 0 && (Character.isWhitespace(c) || Character.isSpaceChar(c))) {
        if (!word.isEmpty()) {
          words.add(word.toString());
          word.setLength(0);
        }
        continue;
      }
      if (c == open || (open == 0 && (c == '"' || c == '`'))) {
        open = open == 0 ? c : 0;
      }
      word.append(c);
    }
    if (open != 0) {
      throw invalid("has a quote that is not closed");
    }
  }

  /** The rule with one space between its words. */
  String normalized() {
    return String.join(" ", words);
  }

  boolean nextIs(String keyword) {
    return keyword.equalsIgnoreCase(words.peek());
  }

  /** Takes the next word if it is this keyword. */
  boolean skip(String keyword) {
    return nextIs(keyword) && words.poll() != null;
  }

  boolean hasNext() {
    return !words.isEmpty();
  }

  /** The next word, with its quotes. */
  String next() {
    if (words.isEmpty()) {
      throw malformed();
    }
    return words.remove();
  }

  String nextName() {
    return unquote(next());
  }

  static String unquote(String word) {
    return word.length() > 2 && word.startsWith("\"") && word.endsWith("\"")
        ? word.substring(1, word.length() - 1).replace("\"\"", "\"")
        : PathPattern.unquote(word);
  }

  /** PostgreSQL would cut a longer name without a word. */
  String requireFit(String name) {
    if (name.getBytes(UTF_8).length > Identifiers.MAX_BYTES) {
      throw invalid("has a name of more than " + Identifiers.MAX_BYTES + " bytes");
    }
    return name;
  }

  void requireEnd() {
    if (hasNext()) {
      throw malformed();
    }
  }

  IllegalArgumentException malformed() {
    return invalid("is not of the form " + form);
  }

  IllegalArgumentException invalid(String problem) {
    return new IllegalArgumentException("'" + rule + "' " + problem);
  }
}
