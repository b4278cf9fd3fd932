package io.walfeed.kafka;

import java.util.Locale;
import java.util.regex.Pattern;
import org.apache.tsfile.enums.TSDataType;

/**
 * Names a column's field. A name depends on the column alone, so it is the same in every task and
 * after every restart, and no two columns share one.
 *
 * @param forAvro whether to escape what Avro does not allow in a name
 * @param typeSuffix whether a name ends with the column's type
 */
record FieldNames(boolean forAvro, boolean typeSuffix) {
  static final String DEVICE = "_device";
  static final String TIME = "_time";

  private static final Pattern TO_ESCAPE =
      Pattern.compile("^[0-9]|[^A-Za-z0-9_]|_(?=x[0-9a-f]{4})");

  String of(String column, TSDataType type, boolean tableModel) {
    String name = tableModel ? column : unquoted(column);
    // One leading underscore is kept for the connector's own fields.
    if (name.startsWith("_")) {
      name = "_" + name;
    }
    if (typeSuffix) {
      name += "_" + type.name().toLowerCase(Locale.ROOT);
    }
    return forAvro ? escaped(name) : name;
  }

  /** The field for a value that the column's own field cannot hold. */
  static String raw(String field) {
    return "_raw_" + field;
  }

  private static String unquoted(String name) {
    boolean quoted = name.length() > 2 && name.startsWith("`") && name.endsWith("`");
    return quoted ? name.substring(1, name.length() - 1).replace("``", "`") : name;
  }

  private static String escaped(String name) {
    return TO_ESCAPE
        .matcher(name)
        .replaceAll(found -> "_x%04x_".formatted(found.group().codePointAt(0)));
  }
}
