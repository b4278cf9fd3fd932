package io.walfeed.bench;

import java.util.Arrays;
import java.util.List;
import java.util.function.ToDoubleFunction;

/** Repeated measurements of one quantity. */
public final class Samples {
  private final double[] sorted;

  private Samples(double[] values) {
    if (values.length == 0) {
      throw new IllegalArgumentException("Nothing was measured");
    }
    sorted = values.clone();
    Arrays.sort(sorted);
  }

  public static Samples of(double... values) {
    return new Samples(values);
  }

  public static <T> Samples of(List<T> results, ToDoubleFunction<T> quantity) {
    return new Samples(results.stream().mapToDouble(quantity).toArray());
  }

  public double median() {
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }

  /** By nearest rank, so the result is a value that was seen. */
  public double percentile(int percent) {
    return sorted[Math.max(0, (percent * sorted.length + 99) / 100 - 1)];
  }

  /** The median, and the range if there is one. */
  String describe(String unit) {
    double lowest = sorted[0];
    double highest = sorted[sorted.length - 1];
    String median = (Figure.number(median()) + " " + unit).strip();
    return lowest == highest
        ? median
        : "%s (%s to %s)".formatted(median, Figure.number(lowest), Figure.number(highest));
  }
}
