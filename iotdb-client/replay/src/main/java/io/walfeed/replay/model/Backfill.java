package io.walfeed.replay.model;

import static java.util.Objects.requireNonNullElse;

import io.walfeed.client.Delete.TagMatch;
import io.walfeed.common.PathPattern;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * A range to read from IoTDB by query, because the feed does not fully describe it.
 *
 * @param paths tree model: patterns for the devices to read; empty for all
 * @param erasable the points that it may erase if IoTDB does not return them
 * @param pass how often the range has been read
 */
public record Backfill(
    Id id, Set<String> paths, long startTime, long endTime, List<PointSet> erasable, int pass) {
  /** Bounds the stored size. A write's points that do not fit are left out, so less is erased. */
  public static final int MAX_ERASABLE_SIZE = 20_000;

  /** Deletes and notices are few, and have a higher limit so that writes cannot crowd them out. */
  private static final int MAX_ERASABLE_SIZE_WITH_EVENTS = 10 * MAX_ERASABLE_SIZE;

  private static final int MAX_PATHS = 1000;
  private static final int NEEDED_PASSES = 2;

  /** The cause of a backfill, with the delay before each of its passes. The names are stored. */
  public enum Kind {
    /** The data that IoTDB held before the replay began. */
    EXISTING(false, 0),
    /** A TsFile was loaded, or the topic was altered to select more. */
    LOADED(false, 1_000),
    /** Changes are missing from the feed, so it is unknown what was deleted. */
    GAP(true, 0),
    /** A delete or a notice has left it uncertain which points remain. */
    SUSPECT(true, 1_000),
    /**
     * Changes to one region came through two DataNodes, in an unknown order. IoTDB's replicas may
     * still be catching up with each other, so the range is read more than once.
     */
    CROSSED(true, 1_000, 5_000, 60_000),
    /** An operator has asked for the range. */
    REQUESTED(true, 0),
    /** An operator has asked to try the rejected rows again. */
    REJECTS(false, 0);

    public boolean isRequest() {
      return this == REQUESTED || this == REJECTS;
    }

    /** Whether it looks for rows that the target has and IoTDB does not return. */
    public final boolean findsExtraRows;

    private final int[] delaysMs;

    Kind(boolean findsExtraRows, int... delaysMs) {
      this.findsExtraRows = findsExtraRows;
      this.delaysMs = delaysMs;
    }
  }

  /** Backfills with the same id are merged. An empty database or table stands for all. */
  public record Id(Kind kind, String database, String table) {}

  /** An empty database stands for the whole topic. */
  public static Backfill ofDatabase(Kind kind, String database) {
    Id id = new Id(kind, database, "");
    return new Backfill(id, Set.of(), Long.MIN_VALUE, Long.MAX_VALUE, List.of(), 0);
  }

  /**
   * What an operator asks for.
   *
   * @param devices a path, or a database with or without a table; null for the whole topic
   */
  public static Backfill requested(
      boolean tableModel, @Nullable String devices, TimeRange times, boolean erase) {
    if (devices != null
        && (devices.isBlank() || tableModel == (devices + ".").startsWith("root."))) {
      String form = tableModel ? "DATABASE or DATABASE.TABLE" : "a path that begins with root";
      throw new IllegalArgumentException(
          "the devices of this topic are named by " + form + ", not '" + devices + "'");
    }
    if (tableModel) {
      String[] names = requireNonNullElse(devices, "").toLowerCase(Locale.ROOT).split("\\.", 2);
      TableId scope = new TableId(names[0], names.length == 1 ? "" : names[1]);
      return requested(scope, List.of(), List.of(), times, erase);
    }
    String path = requireNonNullElse(devices, "root").replaceFirst("(\\.\\*\\*)?$", ".**");
    return requested(TableId.tree(""), List.of(path), List.of(), times, erase);
  }

  /** What may be erased is limited to the paths or tags. The scope may be empty, as an id's. */
  public static Backfill requested(
      TableId scope, List<String> paths, List<TagMatch> tags, TimeRange times, boolean erase) {
    PointSet points = new PointSet(paths, tags, List.of(), times.first(), times.last(), List.of());
    Id id = new Id(Kind.REQUESTED, scope.database(), scope.table());
    return new Backfill(
        id, Set.copyOf(paths), times.first(), times.last(), erase ? List.of(points) : List.of(), 0);
  }

  public static Backfill of(Kind kind, FeedItem.RangeEvent event) {
    Id id = new Id(kind, event.database(), Objects.requireNonNullElse(event.table(), ""));
    PointSet set = event.points().withoutUnnamedTags();
    List<PointSet> erasable = kind.findsExtraRows ? List.of(set) : List.of();
    return new Backfill(id, Set.copyOf(set.paths()), set.startTime(), set.endTime(), erasable, 0);
  }

  /** Reads the write's range again, and may erase nothing. */
  public static Backfill of(Kind kind, TableId table, SourceRows rows) {
    Id id = new Id(kind, table.database(), table.table());
    Set<String> paths =
        table.isTree() ? Set.of(rows.devices()[rows.from()].path() + ".*") : Set.of();
    LongSummaryStatistics times =
        Arrays.stream(rows.times(), rows.from(), rows.to()).summaryStatistics();
    return new Backfill(id, paths, times.getMin(), times.getMax(), List.of(), 0);
  }

  /**
   * The result reads both ranges and what lies between them, erases only what either may erase, and
   * starts again from the first pass.
   */
  public Backfill merge(Backfill other) {
    Set<String> both = paths;
    if (other.paths.isEmpty() || paths.size() > MAX_PATHS) {
      both = Set.of();
    } else if (!paths.isEmpty() && !paths.containsAll(other.paths)) {
      both = new HashSet<>(paths);
      both.addAll(other.paths);
    }
    long start = Math.min(startTime, other.startTime);
    long end = Math.max(endTime, other.endTime);
    return new Backfill(id, both, start, end, erasable, 0).withErasable(other.erasable);
  }

  /** As {@link #merge}, but it stays at its pass. */
  public Backfill widen(Backfill other) {
    Backfill both = merge(other);
    return new Backfill(id, both.paths, both.startTime, both.endTime, both.erasable, pass);
  }

  public Backfill withErasable(List<PointSet> more) {
    if (more.isEmpty()) {
      return this;
    }
    Set<PointSet> all = new LinkedHashSet<>(erasable);
    int size = erasable.stream().mapToInt(PointSet::storedSize).sum();
    for (PointSet set : more) {
      int limit = set.times().isEmpty() ? MAX_ERASABLE_SIZE_WITH_EVENTS : MAX_ERASABLE_SIZE;
      if (size < limit && all.add(set)) {
        size += set.storedSize();
      }
    }
    return new Backfill(id, paths, startTime, endTime, List.copyOf(all), pass);
  }

  /** Whether it reads a device. */
  public BiPredicate<TableId, DeviceKey> devices() {
    Set<String> exact = new HashSet<>();
    List<PathPattern> wild = new ArrayList<>();
    for (String path : paths) {
      PathPattern pattern = new PathPattern(path);
      Optional.ofNullable(pattern.exactDevice())
          .ifPresentOrElse(exact::add, () -> wild.add(pattern));
    }
    return (table, device) ->
        (id.database.isEmpty() || id.database.equals(table.database()))
            && (id.table.isEmpty() || id.table.equals(table.table()))
            && (paths.isEmpty()
                || !table.isTree()
                || exact.contains(device.path())
                || wild.stream().anyMatch(pattern -> pattern.matchesDevice(device.path())));
  }

  public Backfill withoutErasable() {
    return new Backfill(id, paths, startTime, endTime, List.of(), pass);
  }

  public Backfill nextPass() {
    return new Backfill(id, paths, startTime, endTime, erasable, pass + 1);
  }

  public boolean isFinished() {
    return pass >= id.kind.delaysMs.length;
  }

  /**
   * Whether the coming pass is the last word on rows that the feed has delivered. A replica may
   * lack those, and they do not come again when the DataNode that took them returns.
   */
  public boolean needsEveryReplica() {
    return id.kind != Kind.EXISTING && !id.kind.isRequest() && nextPass().isFinished();
  }

  /** Whether the coming pass is the late one, for which --until-caught-up does not wait. */
  public boolean onlyConfirms() {
    return pass >= NEEDED_PASSES;
  }

  /** How long the coming pass waits. */
  public long delayMs() {
    return id.kind.delaysMs[pass];
  }

  public String describeScope() {
    if (id.database.isEmpty() && paths.size() == 1 && !paths.contains("root.**")) {
      return paths.iterator().next();
    }
    return id.database.isEmpty() ? "the topic" : new TableId(id.database, id.table).toString();
  }

  @Override
  public String toString() {
    boolean allTimes = startTime == Long.MIN_VALUE && endTime == Long.MAX_VALUE;
    return describeScope()
        + (allTimes ? "" : " from time " + startTime + " to " + endTime)
        + switch (id.kind) {
          case EXISTING -> " as IoTDB holds it";
          case LOADED -> ", because a TsFile was loaded or the topic was widened";
          case GAP -> ", to fill a gap in the feed";
          case SUSPECT -> ", because the feed does not show which of its rows remain";
          case CROSSED -> ", because two DataNodes wrote to one region at about the same time";
          case REQUESTED -> ", as requested";
          case REJECTS -> ", where rows were rejected";
        };
  }
}
