package io.walfeed.replay.postgres;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.replay.model.TableId;
import java.nio.charset.Charset;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Which text the target's database can store. The name is PostgreSQL's. */
public record PgEncoding(String name, Charset charset) {
  private static final String PREFIX = "U&'";
  private static final Pattern ESCAPE = Pattern.compile("\\\\\\+([0-9A-F]{6})");

  /** The encodings that Java knows by another name. SQL_ASCII stores any bytes. */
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

  static PgEncoding of(String name) {
    String java =
        JAVA_NAMES.getOrDefault(
            name, name.replace("WIN", "windows-").replace("ISO_8859_", "ISO-8859-"));
    return new PgEncoding(name, Charset.isSupported(java) ? Charset.forName(java) : US_ASCII);
  }

  public boolean canStore(String text) {
    return text.indexOf('\0') < 0
        && (charset.equals(UTF_8) || charset.newEncoder().canEncode(text));
  }

  /** The text with an underscore for each character that cannot be stored. */
  public String approximate(String text) {
    StringBuilder held = new StringBuilder();
    text.codePoints().forEach(c -> held.appendCodePoint(canStore(Character.toString(c)) ? c : '_'));
    return held.toString();
  }

  /** The text itself if it can be stored, or else an SQL literal such as U&amp;'\+0020AC'. */
  public String escape(String text) {
    if (canStore(text) && !text.startsWith(PREFIX)) {
      return text;
    }
    StringBuilder literal = new StringBuilder(PREFIX);
    for (int c : text.codePoints().toArray()) {
      String character = Character.toString(c);
      boolean plain = canStore(character) && c != '\\' && c != '\'';
      literal.append(plain ? character : String.format("\\+%06X", c));
    }
    return literal.append('\'').toString();
  }

  /** The values for the columns source_database and source_table. */
  public List<String> escape(TableId table) {
    return List.of(escape(table.database()), escape(table.table()));
  }

  /** Reads source_database at that index, and source_table after it. */
  public static TableId readTableId(ResultSet row, int index) throws SQLException {
    return new TableId(unescape(row.getString(index)), unescape(row.getString(index + 1)));
  }

  public static String unescape(String stored) {
    if (!stored.startsWith(PREFIX) || !stored.substring(PREFIX.length()).endsWith("'")) {
      return stored;
    }
    Matcher codes = ESCAPE.matcher(stored.substring(PREFIX.length(), stored.length() - 1));
    return codes.replaceAll(
        code -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(code.group(1), 16))));
  }
}
