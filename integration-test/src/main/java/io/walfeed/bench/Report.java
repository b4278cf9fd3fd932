package io.walfeed.bench;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/** What one row found. */
public final class Report {
  private final List<Figure> figures = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();

  /** Adds a line, to which the caller may give a baseline and a target. */
  public Figure figure(String measure, String unit, Samples ours) {
    Figure figure = new Figure(measure, unit, ours);
    figures.add(figure);
    return figure;
  }

  /** Adds a sentence under the table, such as the shape of the data. */
  public void note(String format, Object... arguments) {
    notes.add(String.format(Locale.ROOT, format, arguments));
  }

  /** Markdown, aligned so that it reads in a terminal too. */
  String markdown() {
    List<List<String>> lines = new ArrayList<>(List.of(Figure.HEADINGS));
    figures.forEach(figure -> lines.add(figure.cells()));
    lines.add(1, Collections.nCopies(Figure.HEADINGS.size(), "---"));
    int[] widths = new int[Figure.HEADINGS.size()];
    for (List<String> line : lines) {
      for (int i = 0; i < widths.length; i++) {
        widths[i] = Math.max(widths[i], line.get(i).length());
      }
    }
    StringBuilder text = new StringBuilder();
    for (List<String> line : lines) {
      for (int i = 0; i < widths.length; i++) {
        text.append("| ").append(line.get(i));
        text.append(" ".repeat(widths[i] - line.get(i).length() + 1));
      }
      text.append("|\n");
    }
    return notes.isEmpty() ? text.toString() : text + "\n" + String.join(" ", notes) + "\n";
  }
}
