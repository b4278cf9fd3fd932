package io.walfeed.it.support;

import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.Locale;

/** A refusal is only as good as its message. */
public final class Errors {
  private Errors() {}

  /** The action must throw, with a message that holds every part, in any letter case. */
  public static String assertRefused(Await.Action action, String... parts) {
    String message = String.valueOf(assertThrows(Exception.class, action::run).getMessage());
    assertMentions(message, parts);
    return message;
  }

  public static void assertMentions(String text, String... parts) {
    for (String part : parts) {
      assertTrue(
          "No '" + part + "' in: " + text,
          text.toLowerCase(Locale.ROOT).contains(part.toLowerCase(Locale.ROOT)));
    }
  }
}
