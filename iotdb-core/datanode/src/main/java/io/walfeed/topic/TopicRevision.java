package io.walfeed.topic;

import static io.walfeed.topic.TopicAttributes.END_TIME;
import static io.walfeed.topic.TopicAttributes.ORDER;
import static io.walfeed.topic.TopicAttributes.RETENTION_BYTES;
import static io.walfeed.topic.TopicAttributes.RETENTION_MS;
import static io.walfeed.topic.TopicAttributes.START_TIME;

import io.walfeed.common.DataType;
import io.walfeed.common.Quantity;
import io.walfeed.filter.Expression;
import io.walfeed.filter.Match;
import io.walfeed.filter.Selector;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.NamePattern;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One set of a topic's attributes: what it selects, and how much committed WAL it keeps. */
public final class TopicRevision {
  private static final String UNLIMITED = "-1";

  private final int number;
  private final Map<String, String> attributes;
  private final Selector selector;
  private final @Nullable String failure;
  private final long startTime;
  private final long endTime;
  private final boolean ordersPerDeviceOnly;
  private final long retentionBytes;
  private final long retentionMs;
  private final HostSyntax syntax;

  /** Cached by database, since retention asks often and each answer needs a pattern match. */
  private final Map<String, Boolean> overlaps = new ConcurrentHashMap<>();

  /** Throws IllegalArgumentException, naming the attribute, if one is wrong. */
  public TopicRevision(int number, Map<String, String> typed, HostSyntax syntax) {
    this(number, typed, syntax, null);
  }

  /** A placeholder for attributes that cannot be parsed. It retains all WAL that it may cover. */
  public static TopicRevision unservable(
      String topic, int number, Map<String, String> typed, HostSyntax syntax, String cause) {
    String failure =
        ("topic %s cannot be served by this DataNode: %s; its groups and their WAL are kept. Upgrade the agent here if"
                + " a later release made the topic, or else drop it and create it again")
            .formatted(topic, cause);
    try {
      return new TopicRevision(number, TopicAttributes.scopeOf(typed, true), syntax, failure);
    } catch (RuntimeException unreadableFilter) {
      return new TopicRevision(number, TopicAttributes.scopeOf(typed, false), syntax, failure);
    }
  }

  private TopicRevision(
      int number, Map<String, String> typed, HostSyntax syntax, @Nullable String failure) {
    this.number = number;
    this.failure = failure;
    this.syntax = syntax;
    attributes = Collections.unmodifiableMap(TopicAttributes.normalize(typed));
    boolean tableModel = TopicAttributes.isTableModel(attributes);
    selector = new Selector(attributes, tableModel, syntax::path, syntax::prefix);
    startTime = read(START_TIME, Long.toString(Long.MIN_VALUE), syntax::timestamp);
    endTime = read(END_TIME, Long.toString(Long.MAX_VALUE), syntax::timestamp);
    ordersPerDeviceOnly = read(ORDER, "region", TopicRevision::isPerDevice);
    retentionBytes = read(RETENTION_BYTES, "512MB", text -> limit(Quantity.BYTES, text));
    retentionMs = read(RETENTION_MS, UNLIMITED, text -> limit(Quantity.MILLISECONDS, text));
    if (startTime > endTime) {
      throw new IllegalArgumentException(
          "start-time (" + startTime + ") is after end-time (" + endTime + ")");
    }
  }

  private <T> T read(String key, String otherwise, Function<String, T> parser) {
    return Selector.read(attributes, key, otherwise, parser);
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

  /**
   * The next revision. Its times are stored as numbers, since {@code now} or a time without a zone
   * would differ between DataNodes.
   *
   * @throws IllegalArgumentException naming the attribute that is wrong
   */
  public TopicRevision altered(Map<String, String> set, List<String> unset) {
    TopicRevision typed =
        new TopicRevision(number + 1, TopicAttributes.alter(attributes, set, unset), syntax);
    Map<String, String> resolved = new TreeMap<>(typed.attributes);
    resolved.replace(START_TIME, Long.toString(typed.startTime));
    resolved.replace(END_TIME, Long.toString(typed.endTime));
    return new TopicRevision(number + 1, resolved, syntax);
  }

  /** 0 for the attributes of CREATE TOPIC, and one more for each change. */
  public int number() {
    return number;
  }

  /** Why this agent cannot serve it, or null. */
  public @Nullable String failure() {
    return failure;
  }

  public Map<String, String> attributes() {
    return attributes;
  }

  public Selector selector() {
    return selector;
  }

  public boolean tableModel() {
    return selector.series() == null;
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

  /** The database must be of the same model as the topic, tree or table. */
  public boolean mayOverlap(String database) {
    return overlaps.computeIfAbsent(database, this::mayOverlapDatabase);
  }

  private boolean mayOverlapDatabase(String database) {
    try {
      return !syntax.isAuditDatabase(database) && selector.selectsDatabase(database);
    } catch (NamePattern.TooComplexException unknown) {
      // Assume that it matches, so that the WAL is retained. The queue will stop with the cause.
      return true;
    }
  }

  public boolean maySelectTable(String table) {
    try {
      return selector.match(table) != Match.NONE;
    } catch (NamePattern.TooComplexException unknown) {
      return true;
    }
  }

  /** This, the filter and {@link #select} can throw {@link NamePattern.TooComplexException}. */
  public RowFilter rowsOf(String database) {
    return new DatabaseRows(database, selectsIn(database));
  }

  /** Another revision may be why the database is read. */
  private boolean selectsIn(String database) {
    return tableModel() ? selector.selectsDatabase(database) : mayOverlap(database);
  }

  /** An event of that database, narrowed to what is selected; null if that is nothing. */
  public @Nullable Event select(Event event, String database) {
    long from = Math.max(startTime, event.startTime());
    long to = Math.min(endTime, event.endTime());
    return from <= to && selectsIn(database)
        ? selector.narrow(event.withTimes(from, to), database)
        : null;
  }

  private final class DatabaseRows implements RowFilter {
    private final String database;
    private final boolean selected;

    DatabaseRows(String database, boolean selected) {
      this.database = database;
      this.selected = selected;
    }

    @Override
    public boolean tableModel() {
      return TopicRevision.this.tableModel();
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
      return selected && selector.selectsAllColumnsIn(database);
    }

    @Override
    public Match match(String deviceOrTable) {
      return selected ? selector.match(deviceOrTable) : Match.NONE;
    }

    @Override
    public boolean selectsColumn(String deviceOrTable, String column, byte type, byte category) {
      String typeName = String.valueOf(DataType.ofCode(type));
      return selector.selectsColumn(
          database, deviceOrTable, column, typeName, ChangeLayout.CATEGORIES.get(category));
    }

    @Override
    public List<Expression> expressions() {
      return Stream.of(selector.tagFilter(), selector.valueFilter())
          .filter(Objects::nonNull)
          .toList();
    }
  }
}
