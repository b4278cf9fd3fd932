package io.walfeed.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A {@link Figure} that has a target, as read back from the manual.
 *
 * @param baseline its name, which is empty, like the ratio, if there is none
 */
record Target(
    String row,
    String title,
    String measure,
    String baseline,
    String median,
    String ratio,
    String limit,
    boolean met) {

  static List<Target> allIn(String page) {
    List<Target> targets = new ArrayList<>();
    String row = "";
    String title = "";
    for (String line : page.lines().toList()) {
      String[] cells = line.split("\\s*\\|\\s*");
      if (line.startsWith("<!-- bench ")) {
        row = line.split(" ")[2];
      } else if (line.startsWith("## ")) {
        title = line.substring("## ".length());
      } else if (cells.length == 7 && List.of("met", "missed").contains(cells[6])) {
        targets.add(
            new Target(
                row,
                title,
                cells[1],
                cells[2].substring(0, Math.max(0, cells[2].lastIndexOf(':'))),
                cells[3].replaceFirst(" \\(.*", ""),
                cells[4],
                cells[5],
                cells[6].equals("met")));
      }
    }
    return targets;
  }

  /** Empty for the build's IoTDB. */
  String release() {
    return row.contains("@") ? row.substring(row.indexOf('@') + 1) : "";
  }

  /** A target that is no ratio is drawn only if it is missed, as a share of itself. */
  Optional<Chart.Bar> bar() {
    String label = row + ": " + measure;
    String[] words = limit.split(" ");
    if (!words[0].equals("at")) {
      return met ? Optional.empty() : Optional.of(bar(label, 1 / number(ratio), 1));
    }
    int power = words[1].equals("least") ? 1 : -1;
    double wanted = number(words[2]);
    if (words[2].endsWith("x")) {
      return Optional.of(bar(label, Math.pow(number(ratio), power), Math.pow(wanted, power)));
    }
    double share = Math.pow(number(median) / wanted, power);
    return met
        ? Optional.empty()
        : Optional.of(new Chart.Bar(label, "against its target, " + limit, share, 1, false));
  }

  private Chart.Bar bar(String label, double times, double wanted) {
    return new Chart.Bar(label, "against " + baseline, times, wanted, met);
  }

  private static double number(String cell) {
    return Double.parseDouble(cell.split("[x ]")[0]);
  }
}
