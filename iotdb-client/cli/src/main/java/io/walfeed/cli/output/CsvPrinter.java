package io.walfeed.cli.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import java.io.PrintWriter;
import java.util.regex.Pattern;

/** A record for each value, since the columns of a topic's writes are not known beforehand. */
public final class CsvPrinter implements ChangePrinter {
  /** What a spreadsheet takes for a formula, a number, a date or a truth value. */
  private static final Pattern NOT_TAKEN_AS_TEXT =
      Pattern.compile(
          "(?s)['=+\\-@\\uFF1D\\uFF0B\\uFF0D\\uFF20\\s\\p{Z}].*"
              + "|[\\d.,$(][\\d.,:/%eE+\\-) ]*|(?i:true|false)");

  /** CSV has no escape for these, and a terminal would obey them. */
  private static final Pattern CONTROL =
      Pattern.compile("[\\x00-\\x08\\x0B\\x0C\\x0E-\\x1F\\x7F-\\x9F]|\\r(?!\\n)");

  /** Some spreadsheets split at semicolons and tabs. */
  private static final Pattern NEEDS_QUOTES = Pattern.compile("[\",;\\t\\r\\n]");

  private final PrintWriter out;

  public CsvPrinter(PrintWriter out) {
    this.out = out;
  }

  @Override
  public void begin() {
    out.println("type,position,database,target,tags,time,column,datatype,value");
  }

  @Override
  public void row(Insert insert, int row) {
    String tags = insert.isTableModel() ? quote(Json.line(JsonPrinter.tags(insert, row))) : "";
    String head =
        String.join(",", head(insert), name(insert.target()), tags, "" + insert.time(row));
    for (Column column : insert.columns()) {
      if (column.category() != Column.Category.TAG && !column.isNull(row)) {
        out.println(
            String.join(",", head, name(column.name()), typed(FormattedValue.of(column, row))));
      }
    }
  }

  @Override
  public void event(Change change) {
    out.println(head(change) + ",,,,,," + quote(Json.line(JsonPrinter.scope(change))));
  }

  private static String head(Change change) {
    return ChangePrinter.kindOf(change) + "," + change.position() + "," + name(change.database());
  }

  /** The datatype and value fields. */
  static String typed(FormattedValue cell) {
    if (cell.isText() && CONTROL.matcher(cell.text()).find()) {
      return typed(FormattedValue.blob(cell.text().getBytes(UTF_8)));
    }
    return cell.type() + "," + (cell.isText() ? text(cell.text()) : cell.text());
  }

  private static String name(String name) {
    return text(Text.forTerminal(name));
  }

  private static String text(String text) {
    return quote(NOT_TAKEN_AS_TEXT.matcher(text).matches() ? "'" + text : text);
  }

  private static String quote(String field) {
    return NEEDS_QUOTES.matcher(field).find() ? '"' + field.replace("\"", "\"\"") + '"' : field;
  }
}
