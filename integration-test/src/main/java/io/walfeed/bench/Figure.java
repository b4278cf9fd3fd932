package io.walfeed.bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One line of a result: our samples, their baseline, the ratio of the medians, and a target. */
public final class Figure {
  static final List<String> HEADINGS =
      List.of("measure", "baseline", "Walfeed", "ratio", "target", "result");

  private final String measure;
  private final String unit;
  private final Samples ours;
  private String baselineName = "";
  private @Nullable Samples baseline;
  private boolean baselineWithheld;
  private String target = "";
  private String verdict = "";

  Figure(String measure, String unit, Samples ours) {
    this.measure = measure;
    this.unit = unit;
    this.ours = ours;
  }

  public Figure against(String name, Samples samples) {
    baselineName = name;
    baseline = samples;
    return this;
  }

  /** For a baseline that this host cannot give: a target for the ratio is then left out. */
  Figure withoutBaseline() {
    baselineWithheld = true;
    return this;
  }

  /** For a rate. */
  public void ratioAtLeast(double limit) {
    if (!baselineWithheld) {
      judge("at least " + number(limit) + "x", ratio() >= limit);
    }
  }

  /** For a cost. */
  public void ratioAtMost(double limit) {
    if (!baselineWithheld) {
      judge("at most " + number(limit) + "x", ratio() <= limit);
    }
  }

  /** For a cost that should not show above what the baseline's own runs differ by. */
  void withinTheBaselinesRange() {
    judge("within the baseline's range", ours.median() <= baseline().percentile(100));
  }

  public void atMost(double limit) {
    judge(("at most " + number(limit) + " " + unit).strip(), ours.median() <= limit);
  }

  void atLeast(double limit) {
    judge("at least " + number(limit) + " " + unit, ours.median() >= limit);
  }

  private void judge(String description, boolean met) {
    target = description;
    verdict = met ? "met" : "missed";
  }

  private double ratio() {
    return ours.median() / baseline().median();
  }

  private Samples baseline() {
    if (baseline == null) {
      throw new IllegalStateException(measure + " has no baseline");
    }
    return baseline;
  }

  List<String> cells() {
    return List.of(
        measure,
        baseline == null ? "" : baselineName + ": " + baseline.describe(unit),
        ours.describe(unit),
        baseline == null || !Double.isFinite(ratio()) ? "" : number(ratio()) + "x",
        target,
        verdict);
  }

  /** Three significant digits, and every digit before the point. */
  static String number(double value) {
    return Math.abs(value) >= 1000
        ? Long.toString(Math.round(value))
        : BigDecimal.valueOf(value).round(new MathContext(3)).stripTrailingZeros().toPlainString();
  }
}
