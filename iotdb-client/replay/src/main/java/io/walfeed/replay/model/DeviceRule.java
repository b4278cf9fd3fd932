package io.walfeed.replay.model;

import static java.util.Objects.requireNonNull;

import io.walfeed.common.PathPattern;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Sends the tree model devices that match a pattern or use a device template to a table, and makes
 * columns of their path levels.
 */
final class DeviceRule {
  private static final Pattern VARIABLE = Pattern.compile("\\{([^{}]+)}");
  private static final String ANY_LEVELS = "**";
  private static final String TEMPLATE = "template";

  /** One level of the pattern. It has a variable if it is written in braces. */
  private record Level(Predicate<String> matcher, @Nullable String variable) {}

  private final @Nullable String template;
  private final @Nullable String table;
  private final List<Level> levels = new ArrayList<>();
  private final Set<String> inTableName = new HashSet<>();

  /** How many levels come before the {@code **}; -1 if there is none. */
  private int anyLevelsAt = -1;

  /** A null template matches every device, and a null table stands for that of its database. */
  DeviceRule(@Nullable String template, String pattern, @Nullable String table, RuleWords rule) {
    this.template = template;
    this.table = table;
    Set<String> variables = new HashSet<>(template == null ? Set.of() : Set.of(TEMPLATE));
    for (String level : PathPattern.split(pattern)) {
      Matcher variable = VARIABLE.matcher(level);
      if (variable.matches()) {
        if (!variables.add(rule.requireFit(variable.group(1)))) {
          throw rule.invalid("defines " + level + " twice");
        }
        levels.add(new Level(name -> true, variable.group(1)));
      } else if (level.equals(ANY_LEVELS) && anyLevelsAt < 0) {
        anyLevelsAt = levels.size();
      } else if (level.matches("`.+`|[^`{}\"]+") && !level.equals(ANY_LEVELS)) {
        levels.add(new Level(PathPattern.matcher(level), null));
      } else {
        throw rule.invalid(
            "cannot have the level '" + level + "': a level is a name, *, {column} or, once, **");
      }
    }
    String fixedPart = table == null ? "" : VARIABLE.matcher(table).replaceAll("");
    if (rule.requireFit(fixedPart).matches(".*[{}].*")) {
      throw rule.invalid("has a brace without its partner in the table's name");
    }
    for (Matcher used = VARIABLE.matcher(table == null ? "" : table); used.find(); ) {
      if (!variables.contains(used.group(1))) {
        throw rule.invalid("uses " + used.group() + ", which its pattern does not have");
      }
      inTableName.add(used.group(1));
    }
  }

  boolean usesTemplate() {
    return template != null;
  }

  /** Null if the rule does not apply. A device without a template has an empty one. */
  Mapping.@Nullable Route apply(String device, String deviceTemplate) {
    if (template != null
        && (deviceTemplate.isEmpty()
            || !(template.equals("*") || template.equals(deviceTemplate)))) {
      return null;
    }
    List<String> path = PathPattern.split(device);
    int skipped = path.size() - levels.size();
    if (skipped < 0 || (skipped > 0 && anyLevelsAt < 0)) {
      return null;
    }
    Map<String, String> values = new HashMap<>(Map.of(TEMPLATE, deviceTemplate));
    Map<ColumnId, String> columns = new LinkedHashMap<>();
    for (int i = 0; i < levels.size(); i++) {
      Level level = levels.get(i);
      String name = path.get(i < anyLevelsAt ? i : i + skipped);
      if (!level.matcher.test(name)) {
        return null;
      }
      if (level.variable != null) {
        values.put(level.variable, PathPattern.unquote(name));
        if (!inTableName.contains(level.variable)) {
          columns.put(new ColumnId(ColumnId.Role.LEVEL, level.variable), PathPattern.unquote(name));
        }
      }
    }
    return new Mapping.Route(table == null ? null : fill(table, values), columns);
  }

  private static String fill(String name, Map<String, String> values) {
    return VARIABLE
        .matcher(name)
        .replaceAll(used -> Matcher.quoteReplacement(requireNonNull(values.get(used.group(1)))));
  }
}
