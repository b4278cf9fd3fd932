package io.walfeed.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The figures in the manual. Each row has a section between markers on the reference page. The
 * summary and the chart are made from that page, so a run of some rows leaves the others as they
 * were.
 */
final class PerformancePages {
  private static final String END_OF_ROW = "<!-- /bench -->\n";
  private static final String NEW_ROWS = "<!-- scripts/bench adds new rows here -->";

  private final Path overview;
  private final Path reference;

  PerformancePages(Path docs) {
    overview = docs.resolve("performance.md");
    reference = docs.resolve("reference/benchmarks.md");
  }

  boolean isFrom(String machine) throws IOException {
    return Files.readString(overview).contains(machineLine(machine));
  }

  private static String machineLine(String machine) {
    return "Measured on " + machine + ".\n";
  }

  /** Writes nothing if a page has lost one of its markers. */
  void update(BenchRow row, Report report, String command, String machine) throws IOException {
    String rows = Files.readString(reference);
    String begin = "<!-- bench " + row.name() + " -->\n";
    if (!rows.contains(begin)) {
      int at = find(reference, rows, NEW_ROWS, 0);
      rows = rows.substring(0, at) + begin + END_OF_ROW + "\n" + rows.substring(at);
    }
    String section = "## %s\n\n%s\n`%s`\n".formatted(row.title(), report.markdown(), command);
    rows = replace(reference, rows, begin, END_OF_ROW, section);
    List<Target> targets = Target.allIn(rows);
    String page =
        replace(
            overview,
            Files.readString(overview),
            "<!-- summary -->\n",
            "<!-- /summary -->",
            summary(targets) + "\n" + machineLine(machine));
    Files.writeString(reference, rows);
    Files.writeString(overview, page);
    List<Chart.Bar> bars =
        targets.stream()
            .filter(target -> target.release().isEmpty())
            .flatMap(target -> target.bar().stream())
            .toList();
    Files.writeString(overview.resolveSibling("performance.svg"), Chart.svg(bars));
  }

  /**
   * Each row's first figure that has a target, how many targets it meets, and that on other
   * releases.
   */
  private static String summary(List<Target> targets) {
    List<String> lines = new ArrayList<>();
    List<String> releases =
        targets.stream().map(Target::release).filter(name -> !name.isEmpty()).distinct().toList();
    lines.add(
        "| Work | Measure | Walfeed | Against | Targets met |"
            + releases.stream().map(" On %s |"::formatted).collect(Collectors.joining()));
    lines.add("|" + "---|".repeat(5 + releases.size()));
    for (String row :
        targets.stream()
            .filter(target -> target.release().isEmpty())
            .map(Target::row)
            .distinct()
            .toList()) {
      List<Target> own = targets.stream().filter(target -> target.row().equals(row)).toList();
      Target first = own.get(0);
      StringBuilder line =
          new StringBuilder(
              "| %s | %s | %s | %s | %d of %d |"
                  .formatted(
                      first.title(),
                      first.measure(),
                      first.median(),
                      first.ratio().isEmpty() ? "" : first.ratio() + " " + first.baseline(),
                      own.stream().filter(Target::met).count(),
                      own.size()));
      for (String release : releases) {
        line.append(
            targets.stream()
                .filter(
                    other ->
                        other.row().equals(row + "@" + release)
                            && other.measure().equals(first.measure()))
                .findFirst()
                .map(other -> " " + other.median() + " |")
                .orElse(" |"));
      }
      lines.add(line.toString());
    }
    return String.join("\n", lines) + "\n";
  }

  private static String replace(Path page, String text, String begin, String end, String content)
      throws IOException {
    int from = find(page, text, begin, 0) + begin.length();
    return text.substring(0, from) + content + text.substring(find(page, text, end, from));
  }

  private static int find(Path page, String text, String marker, int from) throws IOException {
    int at = text.indexOf(marker, from);
    if (at < 0) {
      throw new IOException(page + " has lost the marker " + marker.strip());
    }
    return at;
  }
}
