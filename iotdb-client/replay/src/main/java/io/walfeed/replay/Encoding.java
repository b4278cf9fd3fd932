package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.charset.Charset;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Which text the target's database can hold.
 *
 * @param name as PostgreSQL calls it
 */
record Encoding(String name, Charset charset) {
  private static final String PREFIX = "U&'";
  private static final Pattern ESCAPE = Pattern.compile("\\\\\\+([0-9A-F]{6})");

  /** Those that Java knows by another name. SQL_ASCII stores any bytes. */
  private static final Map<String, String> JAVA_NAMES =
      Map.of(
          "SQL_ASCII", "UTF-8",
          "LATIN7", "ISO-8859-13",
          "LATIN9", "ISO-8859-15",
          "LATIN10", "ISO-8859-16",
          "KOI8R", "KOI8-R",
          "KOI8U", "KOI8-U",
          "WIN866", "IBM866",
          "EUC_JIS_2004", "x-SJIS_0213");

  static Encoding of(String name) {
    String java =
        JAVA_NAMES.getOrDefault(
            name, name.replace("WIN", "windows-").replace("ISO_8859_", "ISO-8859-"));
    return new Encoding(name, Charset.isSupported(java) ? Charset.forName(java) : US_ASCII);
  }

  boolean holds(String text) {
    return Where.isStorable(text)
        && (charset.equals(UTF_8) || charset.newEncoder().canEncode(text));
  }

  /** The text with an underscore for each character that cannot be held. */
  String approximate(String text) {
    StringBuilder held = new StringBuilder();
    text.codePoints().forEach(c -> held.appendCodePoint(holds(Character.toString(c)) ? c : '_'));
    return held.toString();
  }

  /** The text itself if it can be held, or else the SQL literal for it, like U&amp;'\+0020AC'. */
  String escape(String text) {
    if (holds(text) && !text.startsWith(PREFIX)) {
      return text;
    }
    StringBuilder literal = new StringBuilder(PREFIX);
    for (int c : text.codePoints().toArray()) {
      String character = Character.toString(c);
      boolean plain = holds(character) && c != '\\' && c != '\'';
      literal.append(plain ? character : String.format("\\+%06X", c));
    }
    return literal.append('\'').toString();
  }

  static String unescape(String stored) {
    if (!stored.startsWith(PREFIX) || !stored.substring(PREFIX.length()).endsWith("'")) {
      return stored;
    }
    return ESCAPE
        .matcher(stored.substring(PREFIX.length(), stored.length() - 1))
        .replaceAll(
            code ->
                Matcher.quoteReplacement(Character.toString(Integer.parseInt(code.group(1), 16))));
  }
}
