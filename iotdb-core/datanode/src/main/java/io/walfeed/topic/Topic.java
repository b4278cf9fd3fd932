package io.walfeed.topic;

import static io.walfeed.topic.TopicAttributes.DATABASE;
import static io.walfeed.topic.TopicAttributes.END_TIME;
import static io.walfeed.topic.TopicAttributes.ORDER;
import static io.walfeed.topic.TopicAttributes.PATH;
import static io.walfeed.topic.TopicAttributes.PATTERN;
import static io.walfeed.topic.TopicAttributes.RETENTION_BYTES;
import static io.walfeed.topic.TopicAttributes.RETENTION_MS;
import static io.walfeed.topic.TopicAttributes.START_TIME;
import static io.walfeed.topic.TopicAttributes.TABLE;

import io.walfeed.common.Quantity;
import io.walfeed.log.RegionName;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.NamePattern;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** An incremental topic: what it selects, and how much committed WAL it keeps. */
public final class Topic {
  private static final String ANY_NAME = ".*";
  private static final String UNLIMITED = "-1";

  private final HostSyntax syntax;
  private final String name;
  private final long createdMs;
  private final Map<String, String> attributes;
  private final @Nullable SeriesPattern series;
  private final NamePattern databases;
  private final NamePattern tables;
  private final @Nullable String failure;
  private final long startTime;
  private final long endTime;
  private final boolean ordersPerDeviceOnly;
  private final long retentionBytes;
  private final long retentionMs;

  /** Cached by database, since retention asks often and each answer needs a pattern match. */
  private final Map<String, Boolean> overlaps = new ConcurrentHashMap<>();

  /** Throws IllegalArgumentException, naming the attribute, if one is wrong. */
  public Topic(String name, long createdMs, Map<String, String> typed, HostSyntax syntax) {
    this(name, createdMs, typed, syntax, null);
  }

  /** A placeholder for a topic that cannot be parsed. It retains all WAL that it may cover. */
  public static Topic unservable(
      String name, long createdMs, Map<String, String> typed, HostSyntax syntax, String cause) {
    String failure =
        ("topic %s cannot be served by this DataNode: %s; its groups and their WAL are kept. Upgrade the agent here if"
                + " a later release made the topic, or else drop it and create it again")
            .formatted(name, cause);
    try {
      return new Topic(name, createdMs, TopicAttributes.scopeOf(typed, true), syntax, failure);
    } catch (RuntimeException unreadableFilter) {
      return new Topic(name, createdMs, TopicAttributes.scopeOf(typed, false), syntax, failure);
    }
  }

  private Topic(
      String name,
      long createdMs,
      Map<String, String> typed,
      HostSyntax syntax,
      @Nullable String failure) {
    this.failure = failure;
    this.syntax = syntax;
    this.name = name;
    this.createdMs = createdMs;
    attributes = Collections.unmodifiableMap(TopicAttributes.normalize(typed));
    if (TopicAttributes.isTableModel(attributes)) {
      series = null;
    } else if (attributes.containsKey(PATTERN)) {
      series = read(PATTERN, "root", syntax::prefix);
    } else {
      series = read(PATH, "root.**", syntax::path);
    }
    databases = read(DATABASE, ANY_NAME, NamePattern::new);
    tables = read(TABLE, ANY_NAME, NamePattern::new);
    startTime = read(START_TIME, Long.toString(Long.MIN_VALUE), syntax::timestamp);
    endTime = read(END_TIME, Long.toString(Long.MAX_VALUE), syntax::timestamp);
    ordersPerDeviceOnly = read(ORDER, "region", Topic::isPerDevice);
    retentionBytes = read(RETENTION_BYTES, "512MB", text -> limit(Quantity.BYTES, text));
    retentionMs = read(RETENTION_MS, UNLIMITED, text -> limit(Quantity.MILLISECONDS, text));
    if (startTime > endTime) {
      throw new IllegalArgumentException(
          "start-time (" + startTime + ") is after end-time (" + endTime + ")");
    }
  }

  private <T> T read(String key, String otherwise, Function<String, T> parser) {
    try {
      return parser.apply(attributes.getOrDefault(key, otherwise));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(key + " " + e.getMessage(), e);
    }
  }

  private static boolean isPerDevice(String order) {
    return switch (order.strip().toLowerCase(Locale.ROOT)) {
      case "device" -> true;
      case "region" -> false;
      default ->
          throw new IllegalArgumentException("must be region or device, not '" + order + "'");
    };
  }

  private static long limit(Quantity quantity, String text) {
    return text.strip().equals(UNLIMITED) ? Long.MAX_VALUE : quantity.parse(text);
  }

  public String name() {
    return name;
  }

  /** Why this agent cannot serve it, or null. */
  public @Nullable String failure() {
    return failure;
  }

  /** Tells it from an earlier topic of the same name. */
  public long createdMs() {
    return createdMs;
  }

  public Map<String, String> attributes() {
    return attributes;
  }

  public boolean tableModel() {
    return series == null;
  }

  /** Null in the table model. */
  public @Nullable SeriesPattern series() {
    return series;
  }

  public long startTime() {
    return startTime;
  }

  public long endTime() {
    return endTime;
  }

  public boolean ordersPerDeviceOnly() {
    return ordersPerDeviceOnly;
  }

  /** How much committed WAL is kept, in each region. */
  public long retentionBytes() {
    return retentionBytes;
  }

  public long retentionMs() {
    return retentionMs;
  }

  public boolean mayOverlap(RegionName region) {
    return region.tableModel() == tableModel() && mayOverlap(region.database());
  }

  /** The database must be of the same model as the topic, tree or table. */
  public boolean mayOverlap(String database) {
    return overlaps.computeIfAbsent(database, this::mayOverlapDatabase);
  }

  private boolean mayOverlapDatabase(String database) {
    if (syntax.isAuditDatabase(database)) {
      return false;
    }
    try {
      return series == null ? databases.matches(database) : series.mayOverlapDatabase(database);
    } catch (NamePattern.TooComplexException unknown) {
      // Assume that it matches, so that the WAL is retained. The queue will stop with the cause.
      return true;
    }
  }

  public boolean maySelectTable(String table) {
    try {
      return tables.matches(table);
    } catch (NamePattern.TooComplexException unknown) {
      return true;
    }
  }

  /** This, the filter and {@link #select} can throw {@link NamePattern.TooComplexException}. */
  public RowFilter rowsOf(String database) {
    if (series == null && !databases.matches(database)) {
      throw new IllegalStateException(
          "topic " + name + " does not select the database " + database);
    }
    return new TopicRowFilter(
        series == null ? !attributes.containsKey(TABLE) : series.coversDatabase(database));
  }

  /** The event narrowed to what this topic selects, or null if that is nothing. */
  public @Nullable Event select(Event event) {
    long from = Math.max(startTime, event.startTime());
    long to = Math.min(endTime, event.endTime());
    SeriesPattern selected = series;
    List<String> paths =
        selected == null ? List.of() : event.paths().stream().filter(selected::mayOverlap).toList();
    String table = event.table();
    boolean concerns = selected == null ? table == null || tables.matches(table) : !paths.isEmpty();
    return concerns && from <= to
        ? new Event(event.kind(), paths, table, event.tags(), event.columns(), from, to)
        : null;
  }

  private final class TopicRowFilter implements RowFilter {
    private final boolean selectsEveryTarget;

    TopicRowFilter(boolean selectsEveryTarget) {
      this.selectsEveryTarget = selectsEveryTarget;
    }

    @Override
    public boolean tableModel() {
      return series == null;
    }

    @Override
    public long startTime() {
      return startTime;
    }

    @Override
    public long endTime() {
      return endTime;
    }

    @Override
    public boolean selectsEveryTarget() {
      return selectsEveryTarget;
    }

    @Override
    public Match match(String deviceOrTable) {
      if (series != null) {
        return series.match(deviceOrTable);
      }
      return tables.matches(deviceOrTable) ? Match.ALL : Match.NONE;
    }

    @Override
    public boolean selectsColumn(String device, String measurement) {
      return series == null || series.matches(device, measurement);
    }
  }
}
