package io.walfeed.replay.model;

import static java.util.stream.Collectors.joining;

import io.walfeed.common.PathPattern;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which table each device goes to, and what tables and columns are called. Its rules are stored as
 * text, so their meaning must not change. docs/table-design.md describes them.
 */
public final class Mapping {
  public static final Mapping NONE = new Mapping(List.of(), List.of(), false);

  private static final String MAP_FORM =
      "'root.PATH [as TABLE]', 'template NAME [root.PATH] as TABLE' or 'DATABASE.TABLE as TABLE'";
  private static final String RENAME_FORM = "'COLUMN [in TABLE] as NAME'";

  /**
   * Where a tree model device goes.
   *
   * @param table null for the table of its database
   * @param levels the values of the columns that its path fills, in the path's order
   */
  public record Route(@Nullable String table, Map<ColumnId, String> levels) {
    public static final Route DEFAULT = new Route(null, Map.of());
  }

  /** An empty table stands for every table. */
  private record Renamed(String table, String column) {}

  private final List<String> maps = new ArrayList<>();
  private final List<String> renames = new ArrayList<>();
  private final boolean lowerCase;
  private final List<DeviceRule> deviceRules = new ArrayList<>();
  private final Map<TableId, String> tableNames = new HashMap<>();
  private final Map<Renamed, String> columnNames = new HashMap<>();

  /**
   * Throws {@link IllegalArgumentException} for a rule that is malformed or contradicts another.
   */
  public Mapping(List<String> maps, List<String> renames, boolean lowerCase) {
    this.lowerCase = lowerCase;
    maps.forEach(rule -> addMap(new RuleWords(rule, MAP_FORM)));
    renames.forEach(rule -> addRename(new RuleWords(rule, RENAME_FORM)));
  }

  private void addMap(RuleWords rule) {
    maps.add(rule.normalized());
    String template = rule.skip("template") ? rule.nextName() : null;
    String source = template != null && rule.nextIs("as") ? "root.**" : rule.next();
    String table = rule.skip("as") ? rule.nextName() : null;
    rule.requireEnd();
    if (source.startsWith("root.")) {
      deviceRules.add(new DeviceRule(template, source, table, rule));
      return;
    }
    Matcher names =
        Pattern.compile("(\"[^\"]+\"|[^.*{}\"]+)\\.(\".+\"|[^.*{}\"]+)").matcher(source);
    if (template != null || table == null || table.contains("{") || !names.matches()) {
      throw rule.malformed();
    }
    // IoTDB keeps the table model's names in lower case.
    TableId id =
        new TableId(
            lower(RuleWords.unquote(names.group(1))), lower(RuleWords.unquote(names.group(2))));
    if (tableNames.containsValue(table)) {
      throw rule.invalid("names the same table as an earlier rule, and tables cannot be merged");
    }
    if (tableNames.put(id, rule.requireFit(table)) != null) {
      throw rule.invalid("renames the same table as an earlier rule");
    }
  }

  private void addRename(RuleWords rule) {
    renames.add(rule.normalized());
    String column = rule.nextName();
    String table = rule.skip("in") ? cased(rule.nextName()) : "";
    if (!rule.skip("as")) {
      throw rule.malformed();
    }
    String name = rule.requireFit(rule.nextName());
    rule.requireEnd();
    if (columnNames.put(new Renamed(table, column), name) != null) {
      throw rule.invalid("renames the same column as an earlier rule");
    }
  }

  public List<String> maps() {
    return maps;
  }

  public List<String> renames() {
    return renames;
  }

  public boolean lowerCase() {
    return lowerCase;
  }

  public boolean routesDevices() {
    return !deviceRules.isEmpty();
  }

  public boolean usesTemplates() {
    return deviceRules.stream().anyMatch(DeviceRule::usesTemplate);
  }

  /** The first rule that applies decides. A device without a template has an empty one. */
  public Route route(String device, String template) {
    for (DeviceRule rule : deviceRules) {
      Route route = rule.apply(device, template);
      if (route != null) {
        return route.table == null ? route : new Route(cased(route.table), route.levels);
      }
    }
    return Route.DEFAULT;
  }

  /** The names that a table should get, best first. */
  public List<String> tableNames(TableId table) {
    String renamed = table.isMapped() ? table.mappedName() : tableNames.get(table);
    if (renamed != null) {
      return List.of(cased(renamed));
    }
    if (!table.isTree()) {
      return List.of(cased(table.table()), cased(table.database() + "_" + table.table()));
    }
    Stream<String> levels = PathPattern.names(table.database()).stream().skip(1);
    return List.of(cased(levels.collect(joining("."))));
  }

  /** The name that a column should get. */
  public String columnName(TableId table, ColumnId column) {
    String name = PathPattern.unquote(column.name());
    String everywhere = columnNames.getOrDefault(new Renamed("", name), name);
    return cased(columnNames.getOrDefault(new Renamed(tableNames(table).get(0), name), everywhere));
  }

  /** The tag that would get this name. */
  public ColumnId tagNamed(TableId table, String name) {
    return columnNames.keySet().stream()
        .map(renamed -> ColumnId.tag(renamed.column))
        .filter(tag -> columnName(table, tag).equals(name))
        .findAny()
        .orElse(ColumnId.tag(name));
  }

  private String cased(String name) {
    return lowerCase ? lower(name) : name;
  }

  private static String lower(String name) {
    return name.toLowerCase(Locale.ROOT);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Mapping that
        && maps.equals(that.maps)
        && columnNames.equals(that.columnNames)
        && lowerCase == that.lowerCase;
  }

  @Override
  public int hashCode() {
    return Objects.hash(maps, columnNames, lowerCase);
  }

  /** As the flags that give it. */
  @Override
  public String toString() {
    StringJoiner flags = new StringJoiner(" ").setEmptyValue("no mapping");
    maps.forEach(rule -> flags.add("--map '" + rule + "'"));
    renames.forEach(rule -> flags.add("--rename '" + rule + "'"));
    return (lowerCase ? flags.add("--lower-case") : flags).toString();
  }
}
