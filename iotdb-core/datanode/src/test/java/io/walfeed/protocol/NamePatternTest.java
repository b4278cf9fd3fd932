package io.walfeed.protocol;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

public class NamePatternTest {
  private static final String BACKTRACKS = "([a-z0-9]+_?){1,16}_prod";

  @Rule public final Timeout hang = Timeout.seconds(120);

  @Test
  public void anExpressionThatBacktracksGetsItsAnswer() {
    assertFalse(new NamePattern(BACKTRACKS).matches("a".repeat(64)));
    assertTrue(new NamePattern(BACKTRACKS).matches("a".repeat(59) + "_prod"));
    assertFalse(new NamePattern("a" + "(|)".repeat(60) + "x").matches("a"));
  }

  @Test
  public void oneThatNeedsJavasMatcherIsBounded() {
    assertTrue(new NamePattern("(?!tmp).*").matches("plant"));
    assertFalse(new NamePattern("(?!tmp).*").matches("tmp1"));
    assertFalse(new NamePattern("((a{1000}){1000}){1000}").matches("aa"));
    assertThrows(
        NamePattern.TooComplexException.class,
        () -> new NamePattern("(?!x)" + BACKTRACKS).matches("a".repeat(49)));
    assertThrows(
        IllegalArgumentException.class, () -> new NamePattern("(?!x)a" + "(|)".repeat(60) + "^"));
  }

  @Test
  public void letterCaseIsIgnored() {
    assertTrue(new NamePattern("Plant").matches("plant"));
    assertTrue(new NamePattern("(?=É)Été").matches("été"));
  }

  @Test
  public void anExpressionMeansWhatItMeansInJava() {
    List<String> parts =
        List.of(
            "a",
            "b",
            "_",
            "1",
            ".",
            "*",
            "+",
            "?",
            "|",
            "(",
            ")",
            "(?:",
            "(?!",
            "[",
            "]",
            "[^",
            "-",
            "&&",
            "{2}",
            "{1,2}",
            "\\d",
            "\\w",
            "\\W",
            "\\1",
            "^",
            "$",
            "\\b",
            "[:alpha:]",
            "\\p{L}",
            "\\Q",
            "\\E",
            "温");
    Random random = new Random(1);
    int matches = 0;
    for (int round = 0; round < 20_000; round++) {
      StringBuilder text = new StringBuilder();
      random.ints(1 + random.nextInt(6), 0, parts.size()).forEach(i -> text.append(parts.get(i)));
      Pattern java;
      try {
        java = Pattern.compile(text.toString());
      } catch (PatternSyntaxException e) {
        assertThrows(IllegalArgumentException.class, () -> new NamePattern(text.toString()));
        continue;
      }
      NamePattern ours = new NamePattern(text.toString());
      for (String name : List.of("a", "b", "ab", "aa", "a_1", "1", "_", "ba1", "温", "a温")) {
        boolean expected = java.matcher(name).matches();
        assertEquals(text + " on " + name, expected, ours.matches(name));
        matches += expected ? 1 : 0;
      }
    }
    assertTrue(matches > 1000);
  }
}
