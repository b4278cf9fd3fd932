package io.walfeed.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * The figures in docs/performance.md. Each row has a section between markers, and the chart is
 * drawn from the page, so a run of some rows leaves the figures of the others as they were.
 */
final class PerformancePage {
  private static final String END_OF_ROW = "<!-- /bench -->\n";
  private static final String NEW_ROWS = "<!-- scripts/bench adds new rows here -->";
  private static final String CHART = "<!-- chart -->\n";
  private static final String CHART_IMAGE =
      "![Walfeed's speed as a multiple of each baseline](performance.svg)\n";

  private final Path page;

  PerformancePage(Path page) {
    this.page = page;
  }

  /**
   * @param provenance the command and the machine
   */
  void update(BenchRow row, Report report, String provenance) throws IOException {
    String text = Files.readString(page);
    String begin = "<!-- bench " + row.name() + " -->\n";
    String section =
        begin + "### " + row.title() + "\n\n" + report.markdown() + "\n" + provenance + "\n";
    int from = text.indexOf(begin);
    if (from >= 0) {
      text = text.substring(0, from) + section + text.substring(find(text, END_OF_ROW, from));
    } else {
      int at = find(text, NEW_ROWS, 0);
      text = text.substring(0, at) + section + END_OF_ROW + "\n" + text.substring(at);
    }
    List<Chart.Bar> bars = bars(text);
    if (!bars.isEmpty()) {
      Files.writeString(page.resolveSibling("performance.svg"), Chart.svg(bars));
      text = text.contains(CHART_IMAGE) ? text : text.replace(CHART, CHART + CHART_IMAGE);
    }
    Files.writeString(page, text);
  }

  private int find(String text, String marker, int from) throws IOException {
    int at = text.indexOf(marker, from);
    if (at < 0) {
      throw new IOException(page + " has lost the marker " + marker.strip());
    }
    return at;
  }

  private static List<Chart.Bar> bars(String text) {
    List<Chart.Bar> bars = new ArrayList<>();
    String row = "";
    for (String line : text.lines().toList()) {
      if (line.startsWith("<!-- bench ")) {
        row = line.split(" ")[2];
      }
      String[] cells = line.split("\\s*\\|\\s*");
      if (cells.length == 7 && cells[4].endsWith("x") && cells[5].startsWith("at least ")) {
        bars.add(
            new Chart.Bar(
                row + ": " + cells[1],
                "against " + cells[2].substring(0, cells[2].lastIndexOf(':')),
                multiple(cells[4]),
                multiple(cells[5])));
      }
    }
    return bars;
  }

  private static double multiple(String cell) {
    return Double.parseDouble(cell.substring(cell.lastIndexOf(' ') + 1, cell.length() - 1));
  }
}
