package io.walfeed.common;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** Quotes names for SQL. PostgreSQL and IoTDB's table dialect have the same rule. */
public final class Identifiers {
  /** The longest name that PostgreSQL keeps whole. */
  public static final int MAX_BYTES = 63;

  private Identifiers() {}

  public static String quote(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  /** For a statement that is shown to an operator. */
  public static String quoteIfNeeded(String name) {
    return name.matches("[a-z_][a-z0-9_]*") ? name : quote(name);
  }

  /** For IoTDB's tree dialect. */
  public static String backquote(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  /** A path for IoTDB's tree dialect, from the names of its levels. The first is {@code root}. */
  public static String quotePath(List<String> names) {
    return names.stream().skip(1).map(Identifiers::backquote).collect(joining(".", "root.", ""));
  }
}
