package io.walfeed.cli.output;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import java.io.PrintWriter;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;

/** A line for each row, for people. Text is quoted, so it cannot pass for another value. */
public final class TablePrinter implements ChangePrinter {
  private final PrintWriter out;
  private final TimeUnit precision;
  private final DateTimeFormatter times;
  private final int timeWidth;
  private int targetWidth = 24;

  public TablePrinter(PrintWriter out, TimeUnit precision) {
    this.out = out;
    this.precision = precision;
    int digits = Long.toString(precision.convert(1, TimeUnit.SECONDS)).length() - 1;
    this.times =
        new DateTimeFormatterBuilder()
            .appendInstant(digits)
            .toFormatter(Locale.ROOT)
            .withZone(ZoneOffset.UTC);
    this.timeWidth = times.format(Instant.EPOCH).length();
  }

  @Override
  public void begin() {
    line("TIME", "DEVICE OR TABLE", "VALUES");
  }

  @Override
  public void row(Insert insert, int row) {
    StringJoiner values = new StringJoiner("  ");
    for (Column column : insert.columns()) {
      if (!column.isNull(row)) {
        FormattedValue cell = FormattedValue.of(column, row);
        values.add(column.name() + "=" + (cell.isText() ? Json.line(cell.json()) : cell.text()));
      }
    }
    String target =
        insert.isTableModel() ? insert.database() + "." + insert.target() : insert.target();
    line(
        times.format(Instant.EPOCH.plus(insert.time(row), precision.toChronoUnit())),
        target,
        values.toString());
  }

  @Override
  public void event(Change change) {
    line("(" + ChangePrinter.kindOf(change) + ")", change.database(), change.toString());
  }

  private void line(String time, String target, String values) {
    String safeTarget = Text.forTerminal(target);
    targetWidth = Math.max(targetWidth, Math.min(60, safeTarget.length()));
    out.println(pad(time, timeWidth) + pad(safeTarget, targetWidth) + Text.forTerminal(values));
  }

  private static String pad(String text, int width) {
    return text + " ".repeat(Math.max(0, width - text.length()) + 2);
  }
}
