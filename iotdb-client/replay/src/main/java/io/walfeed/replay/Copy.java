package io.walfeed.replay;

import io.walfeed.protocol.Event;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * A range to read from IoTDB itself, because the feed does not tell all about it.
 *
 * @param paths tree model: patterns for the devices concerned; none for all
 * @param erasable what its causes name, which can be less than what is read
 * @param pass how often it has been read
 */
record Copy(
    Id id, Set<String> paths, long startTime, long endTime, List<Extent> erasable, int pass) {
  private static final int MAX_PATHS = 1000;

  /** Bounds the stored size. A write's extent that does not fit is forgotten: less is erased. */
  static final int MAX_WEIGHT = 20_000;

  /** Deletes and notices are few, and have room of their own. */
  private static final int MAX_WEIGHT_WITH_EVENTS = 10 * MAX_WEIGHT;

  /** The names are stored in the target. */
  enum Kind {
    /** What IoTDB held before the replay began. */
    EXISTING(false, 0),
    /** A TsFile was loaded. */
    LOADED(false, 1_000),
    /** Changes are missing from the feed, so nothing tells what was deleted. */
    GAP(true, 0),
    /** The target may hold too much or too little. */
    SUSPECT(true, 1_000),
    /**
     * Two nodes' writes to one region crossed. IoTDB's own replicas may still be catching up with
     * each other, so it is read more than once.
     */
    CROSSED(true, 1_000, 5_000, 60_000);

    /** Whether it looks for rows that the target has and IoTDB does not return. */
    final boolean compares;

    private final int[] delaysMs;

    Kind(boolean compares, int... delaysMs) {
      this.compares = compares;
      this.delaysMs = delaysMs;
    }

    int passes() {
      return delaysMs.length;
    }

    long delayMs(int pass) {
      return delaysMs[pass];
    }
  }

  /**
   * Copies of one id are merged.
   *
   * @param database empty for all
   * @param table empty for all
   */
  record Id(Kind kind, String database, String table) {}

  static Copy everything(Kind kind) {
    return ofDatabase(kind, "");
  }

  static Copy ofDatabase(Kind kind, String database) {
    return new Copy(
        new Id(kind, database, ""), Set.of(), Long.MIN_VALUE, Long.MAX_VALUE, List.of(), 0);
  }

  static Copy of(Kind kind, String database, Event event) {
    Id id = new Id(kind, database, Objects.requireNonNullElse(event.table(), ""));
    return new Copy(
        id,
        Set.copyOf(event.paths()),
        event.startTime(),
        event.endTime(),
        kind.compares ? List.of(Extent.of(event)) : List.of(),
        0);
  }

  /** It may erase nothing. */
  static Copy of(Kind kind, TableId table, Rows rows) {
    return new Copy(
        new Id(kind, table.database(), table.table()),
        table.isTree() ? Set.of(rows.devices()[0].path() + ".*") : Set.of(),
        Arrays.stream(rows.times()).min().orElseThrow(),
        Arrays.stream(rows.times()).max().orElseThrow(),
        List.of(),
        0);
  }

  /**
   * Reads what both read and what lies between, erases only what either may, and starts again from
   * the first pass.
   */
  Copy merge(Copy other) {
    Set<String> both = paths;
    if (other.paths.isEmpty() || paths.size() > MAX_PATHS) {
      both = Set.of();
    } else if (!paths.isEmpty() && !paths.containsAll(other.paths)) {
      both = new HashSet<>(paths);
      both.addAll(other.paths);
    }
    return new Copy(
            id,
            both,
            Math.min(startTime, other.startTime),
            Math.max(endTime, other.endTime),
            erasable,
            0)
        .mayAlsoErase(other.erasable);
  }

  Copy mayAlsoErase(List<Extent> more) {
    if (more.isEmpty()) {
      return this;
    }
    Set<Extent> all = new LinkedHashSet<>(erasable);
    int weight = erasable.stream().mapToInt(Extent::weight).sum();
    for (Extent extent : more) {
      int limit = extent.times().isEmpty() ? MAX_WEIGHT_WITH_EVENTS : MAX_WEIGHT;
      if (weight < limit && all.add(extent)) {
        weight += extent.weight();
      }
    }
    return new Copy(id, paths, startTime, endTime, List.copyOf(all), pass);
  }

  Copy erasingNothing() {
    return new Copy(id, paths, startTime, endTime, List.of(), pass);
  }

  /** What it reads, for a message. */
  String place() {
    return id.database.isEmpty() ? "the topic" : new TableId(id.database, id.table).toString();
  }

  Copy nextPass() {
    return new Copy(id, paths, startTime, endTime, erasable, pass + 1);
  }

  @Override
  public String toString() {
    boolean always = startTime == Long.MIN_VALUE && endTime == Long.MAX_VALUE;
    return place()
        + (always ? "" : " from time " + startTime + " to " + endTime)
        + switch (id.kind) {
          case EXISTING -> " as IoTDB holds it";
          case LOADED -> ", because a TsFile was loaded";
          case GAP -> ", to fill a gap in the feed";
          case SUSPECT -> ", because the feed alone does not tell what is left of it";
          case CROSSED -> ", because two DataNodes wrote to one region at about the same time";
        };
  }
}
