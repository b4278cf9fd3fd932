package io.walfeed.replay.source;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNullElse;

import io.walfeed.client.Column;
import io.walfeed.client.Source;
import io.walfeed.client.SqlConnection;
import io.walfeed.client.TopicSelection;
import io.walfeed.common.DataType;
import io.walfeed.common.Identifiers;
import io.walfeed.common.PathPattern;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.StallTracker;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * IoTDB's metadata for a topic, which the feed does not carry. It connects at the first question.
 * Only {@link #templateOf} is for several threads.
 */
public final class SourceSchema implements AutoCloseable {
  /** After so many questions about single devices, a database's templates are listed at once. */
  private static final int SINGLE_LOOKUPS = 32;

  /** A selected series of the tree model, with IoTDB's name of its type. */
  public record Series(
      DeviceKey device,
      String name,
      String type,
      @Nullable String alias,
      Map<String, String> tags,
      Map<String, String> attributes) {}

  private final IotdbConnector connector;
  private final Supplier<DataNodes> nodes;
  private final TopicSelection selection;
  private final Map<TableId, Integer> lookups = new HashMap<>();
  private final Map<String, String> listedTemplates = new HashMap<>();
  private volatile @Nullable IotdbReader reader;

  public SourceSchema(Source source, Supplier<DataNodes> nodes, TopicSelection selection) {
    connector = new IotdbConnector(source, StallTracker.unreported());
    this.nodes = nodes;
    this.selection = selection;
  }

  private IotdbReader reader() {
    IotdbReader open = reader;
    if (open == null) {
      open = connector.openReader(nodes.get(), selection);
      reader = open;
    }
    return open;
  }

  public void requireReadAccess() {
    reader().requireReadAccess();
  }

  /** The selected tables, or databases of the tree model. */
  public Set<TableId> tables() {
    return reader().tables(database -> true);
  }

  public boolean hasDevice(BiPredicate<TableId, DeviceKey> wanted) {
    return tables().stream()
        .anyMatch(
            table ->
                reader().devicesOf(table).keySet().stream()
                    .anyMatch(device -> wanted.test(table, device)));
  }

  /** A table's tags, and its selected attributes and fields. */
  public Map<ColumnId, DataType> columns(TableId table) {
    Map<ColumnId, DataType> columns = new LinkedHashMap<>();
    for (SqlConnection.Row row :
        reader().query("DESCRIBE " + table.quoted(), "ColumnName", "Category", "DataType")) {
      String name = row.get("ColumnName");
      String category = row.get("Category");
      String type = row.get("DataType");
      if (category.equals("TAG")
          || (!category.equals("TIME")
              && selection.selectsColumn(
                  table.database(),
                  table.table(),
                  name,
                  type,
                  Column.Category.valueOf(category)))) {
        columns.put(
            new ColumnId(ColumnId.Role.valueOf(category), name), ColumnValues.typeNamed(type));
      }
    }
    return columns;
  }

  /** Hands over each selected device's values in these tags and attributes, without the nulls. */
  public void scanDevices(
      TableId table, List<ColumnId> columns, Consumer<Map<ColumnId, String>> sink) {
    if (columns.isEmpty()) {
      return;
    }
    Consumer<SqlConnection.Row> selected =
        row -> {
          Map<ColumnId, String> values = new HashMap<>();
          columns.forEach(column -> values.computeIfAbsent(column, id -> row.find(id.name())));
          Map<String, String> tags = new HashMap<>();
          values.forEach(
              (id, value) -> tags.compute(id.name(), (name, none) -> id.isKey() ? value : null));
          if (selection.selectsTags(tags)) {
            sink.accept(values);
          }
        };
    reader()
        .scan(
            "SHOW DEVICES FROM " + table.quoted(),
            selected,
            columns.stream().map(ColumnId::name).toArray(String[]::new));
  }

  /** Views are left out. The sink may ask for templates, since the listing has ended by then. */
  public void scanSeries(TableId database, Consumer<Series> sink) {
    Map<String, DeviceKey> devices = new HashMap<>();
    reader().devicesOf(database).keySet().forEach(device -> devices.put(device.path(), device));
    if (devices.isEmpty()) {
      return;
    }
    List<Series> found = new ArrayList<>();
    Consumer<SqlConnection.Row> selected =
        row -> {
          String path = row.get("Timeseries");
          String name = PathPattern.lastLevel(path).intern();
          DeviceKey device = devices.get(path.substring(0, path.length() - name.length() - 1));
          if (device != null
              && "BASE".equals(row.find("ViewType"))
              && selection.selectsMeasurement(device.path(), name)) {
            found.add(
                new Series(
                    device,
                    name,
                    row.get("DataType").intern(),
                    row.find("Alias"),
                    pairs(row.find("Tags")),
                    pairs(row.find("Attributes"))));
          }
        };
    String below = Identifiers.quotePath(commonLevels(devices.keySet())) + ".**";
    reader().scan("SHOW TIMESERIES " + below, selected, "Timeseries", "DataType");
    found.sort(comparing((Series series) -> series.device.path()).thenComparing(Series::name));
    found.forEach(sink);
  }

  private static List<String> commonLevels(Set<String> paths) {
    return paths.stream().map(PathPattern::names).reduce(PathPattern::commonStart).orElseThrow();
  }

  /** IoTDB prints tags like JSON, but escapes nothing, so a JSON parser would refuse some. */
  static Map<String, String> pairs(@Nullable String text) {
    if (text == null || !text.startsWith("{\"") || !text.endsWith("\"}")) {
      return Map.of();
    }
    Map<String, String> pairs = new HashMap<>();
    String last = "";
    for (String part : text.substring(2, text.length() - 2).split("\",\"", -1)) {
      String[] sides = part.split("\":\"", 2);
      last = sides.length == 2 ? sides[0] : last;
      // A part without a name belongs to a value that has the separator in it.
      pairs.merge(last, sides[sides.length - 1], (start, rest) -> start + "\",\"" + rest);
    }
    return pairs;
  }

  /** The name of the device's template; empty if it has none, or no longer exists. */
  public synchronized String templateOf(TableId database, String device) {
    if (lookups.merge(database, 1, Integer::sum) == SINGLE_LOOKUPS) {
      listTemplates(Identifiers.quotePath(PathPattern.names(database.database())) + ".**");
    }
    if (!listedTemplates.containsKey(device)) {
      listTemplates(Identifiers.quotePath(PathPattern.names(device)));
    }
    return requireNonNullElse(listedTemplates.remove(device), "");
  }

  private void listTemplates(String pattern) {
    Consumer<SqlConnection.Row> keep =
        row -> {
          // Some releases print the word for a device without a template.
          String template = requireNonNullElse(row.find("Template"), "null");
          listedTemplates.put(
              row.get("Device"),
              template.equals("null") ? "" : PathPattern.unquote(template).intern());
        };
    reader().scan("SHOW DEVICES " + pattern, keep, "Device", "Template");
  }

  /** Any thread may call this, to end a running query. */
  @Override
  public void close() {
    Optional.ofNullable(reader).ifPresent(IotdbReader::close);
  }
}
