package io.walfeed.bench;

import io.walfeed.sandbox.IotdbInstallation;
import java.util.Optional;
import java.util.Set;

/**
 * One benchmark.
 *
 * @param name what is typed after scripts/bench
 */
public record BenchRow(String name, String title, Body body, Set<Need> needs) {

  /** What a row takes from the host, beyond the tree model. */
  public enum Need {
    /** As a baseline. Without them, the row has no ratio. */
    STOCK_TOPICS,
    TABLES,
    /** The row runs in the agent's unit tests, on WAL that the build's IoTDB writes. */
    THE_BUILDS_IOTDB
  }

  public BenchRow(String name, String title, Body body, Need... needs) {
    this(name, title, body, Set.of(needs));
  }

  /** The same row as the manual names it for another IoTDB than the build's. */
  BenchRow on(String release) {
    return new BenchRow(name + "@" + release, title + ", on IoTDB " + release, body, needs);
  }

  /** Why it cannot be measured on that IoTDB, if so. */
  Optional<String> obstacle(IotdbInstallation host) {
    if (needs.contains(Need.TABLES) && !host.hasTableModel()) {
      return Optional.of("this IoTDB has no table model");
    }
    if (needs.contains(Need.THE_BUILDS_IOTDB) && host.home().isPresent()) {
      return Optional.of("it starts no DataNode, so it says nothing about this IoTDB");
    }
    return Optional.empty();
  }

  /** Measures, checks the data, and adds figures. It throws rather than report on wrong data. */
  @FunctionalInterface
  public interface Body {
    void measure(BenchRun run, Report report) throws Exception;
  }
}
