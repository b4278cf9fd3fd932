package io.walfeed.bench;

/**
 * One benchmark.
 *
 * @param name what is typed after scripts/bench
 */
public record Row(String name, String title, Body body) {

  /** Measures, checks the data, and adds figures. It throws rather than report on wrong data. */
  @FunctionalInterface
  public interface Body {
    void measure(Run run, Report report) throws Exception;
  }
}
