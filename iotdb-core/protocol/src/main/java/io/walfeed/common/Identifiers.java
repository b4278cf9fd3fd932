package io.walfeed.common;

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
}
