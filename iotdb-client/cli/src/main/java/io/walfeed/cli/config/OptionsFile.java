package io.walfeed.cli.config;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Parses a file of {@code name = value} lines under optional {@code [command]} headings. No error
 * repeats a value, which may be a password.
 */
public final class OptionsFile {
  private static final String SPACE = "[\\h\uFEFF\u200B]";
  private static final Pattern EDGES = Pattern.compile("^" + SPACE + "+|" + SPACE + "+$");
  private static final Pattern SECTION = Pattern.compile("\\[([^\\]]*)]\\h*(?:#.*)?");
  private static final Pattern OPTION =
      Pattern.compile("(?:--)?([A-Za-z][\\w-]*)(?:\\h*[=:]\\h*(.*)|\\h+(.*))?");
  private static final Pattern QUOTED = Pattern.compile("(?:\"([^\"]*)\"|'([^']*)')\\h*(?:#.*)?");
  private static final Pattern COMMENT = Pattern.compile("(?:^|\\h+)#.*");
  private static final String CURLY_QUOTES = "‘’“”„«";

  /**
   * One line.
   *
   * @param section the words of its command; empty before the first heading
   * @param name in lower case, with hyphens
   * @param value null if the line has only the name
   */
  public record Entry(
      Path file, int line, List<String> section, String name, @Nullable String value) {
    public String place() {
      return TextFile.place(file, line);
    }

    public IllegalArgumentException invalid(String problem) {
      return new IllegalArgumentException(place() + ": " + problem);
    }
  }

  private OptionsFile() {}

  /** Throws {@link IllegalArgumentException} with the file, the line and the cause. */
  public static List<Entry> read(Path file, Predicate<List<String>> isCommand) {
    List<Entry> entries = new ArrayList<>();
    List<String> section = List.of();
    int number = 0;
    for (String raw : TextFile.lines(file)) {
      String place = TextFile.place(file, ++number) + ": ";
      String line = EDGES.matcher(raw).replaceAll("");
      Matcher heading = SECTION.matcher(line);
      Matcher option = OPTION.matcher(line);
      if (heading.matches()) {
        section = List.of(heading.group(1).strip().toLowerCase(Locale.ROOT).split("\\h+"));
        if (!isCommand.test(section)) {
          throw new IllegalArgumentException(place + "there is no command " + line);
        }
      } else if (option.matches()) {
        String name = option.group(1).toLowerCase(Locale.ROOT).replace('_', '-');
        String text = option.group(2) != null ? option.group(2) : option.group(3);
        boolean bare = text == null || (option.group(2) == null && text.startsWith("#"));
        String value = text == null || bare ? null : value(text, name.endsWith("password"), place);
        entries.add(new Entry(file, number, section, name, value));
      } else if (!line.isEmpty() && !line.startsWith("#") && !line.startsWith(";")) {
        throw new IllegalArgumentException(place + "expected NAME = VALUE, [COMMAND] or # comment");
      }
    }
    return entries;
  }

  private static String value(String text, boolean password, String place) {
    Matcher quoted = QUOTED.matcher(text);
    if (quoted.matches()) {
      return quoted.group(1) != null ? quoted.group(1) : quoted.group(2);
    }
    String problem = null;
    if (text.startsWith("\"") || text.startsWith("'")) {
      problem =
          "the value must end at its closing quote. If it holds quotes, put it in the other kind";
    } else if (!text.isEmpty() && CURLY_QUOTES.indexOf(text.charAt(0)) >= 0) {
      problem = "the value begins with a typographic quote: use \" or '";
    } else if (password && COMMENT.matcher(text).find()) {
      problem = "put the password in quotes, since # could begin a comment";
    } else if (text.matches(".*\\h\\\\")) {
      problem = "a value cannot go on in the next line: remove the backslash";
    }
    if (problem != null) {
      throw new IllegalArgumentException(place + problem);
    }
    return COMMENT.matcher(text).replaceFirst("");
  }
}
