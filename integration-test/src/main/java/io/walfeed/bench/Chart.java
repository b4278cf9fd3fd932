package io.walfeed.bench;

import java.util.List;
import java.util.Locale;

/** Ratios as bars that start from 1x on a logarithmic axis, each with a mark at its target. */
final class Chart {
  private static final int WIDTH = 860;
  private static final int LEFT = 380;
  private static final int AXIS_LENGTH = 410;
  private static final int TOP = 44;
  private static final int PITCH = 38;

  /** For a cost, the ratio and the target are inverted, so that longer is always better. */
  record Bar(String label, String baseline, double ratio, double target, boolean met) {}

  private final StringBuilder svg = new StringBuilder();
  private double lowest = 1;
  private double highest = 2;

  private Chart() {}

  static String svg(List<Bar> bars) {
    return new Chart().draw(bars);
  }

  private String draw(List<Bar> bars) {
    for (Bar bar : bars) {
      while (lowest > Math.max(1 / 64.0, Math.min(bar.ratio(), bar.target()))) {
        lowest /= 2;
      }
      while (highest < Math.max(bar.ratio(), bar.target())) {
        highest *= 2;
      }
    }
    int bottom = TOP + bars.size() * PITCH;
    add(
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif'"
            + " font-size='13' fill='#222'>",
        WIDTH, bottom + 28);
    add("<rect width='100%%' height='100%%' fill='#fff'/>");
    add(
        "<text x='12' y='24' font-weight='bold'>How many times better than the baseline"
            + " (logarithmic; the black mark is the target, and orange has missed it)</text>");
    for (double tick = lowest; tick <= highest; tick *= 2) {
      add("<path d='M%.1f %dV%d' stroke='%s'/>", x(tick), TOP, bottom, tick == 1 ? "#777" : "#ddd");
      add(
          "<text x='%.1f' y='%d' text-anchor='middle'>%sx</text>",
          x(tick), bottom + 17, Figure.number(tick));
    }
    for (int i = 0; i < bars.size(); i++) {
      draw(bars.get(i), TOP + i * PITCH);
    }
    add("</svg>");
    return svg.toString();
  }

  private void draw(Bar bar, int y) {
    add("<text x='12' y='%d'>%s</text>", y + 16, escape(bar.label()));
    add("<text x='12' y='%d' font-size='11' fill='#666'>%s</text>", y + 30, escape(bar.baseline()));
    add(
        "<rect x='%.1f' y='%d' width='%.1f' height='20' fill='%s'/>",
        Math.min(x(1), x(bar.ratio())),
        y + 9,
        Math.abs(x(bar.ratio()) - x(1)),
        bar.met() ? "#3b7dbf" : "#d9822b");
    add("<path d='M%.1f %dv28' stroke='#000' stroke-width='2'/>", x(bar.target()), y + 5);
    add(
        "<text x='%.1f' y='%d'>%sx</text>",
        x(Math.max(1, Math.max(bar.ratio(), bar.target()))) + 6,
        y + 24,
        Figure.number(bar.ratio()));
  }

  private double x(double ratio) {
    return LEFT
        + AXIS_LENGTH * Math.log(Math.max(ratio, lowest) / lowest) / Math.log(highest / lowest);
  }

  private void add(String format, Object... arguments) {
    svg.append(String.format(Locale.ROOT, format, arguments)).append('\n');
  }

  private static String escape(String text) {
    return text.replace("&", "&amp;").replace("<", "&lt;");
  }
}
