package io.walfeed.replay.schema;

import static io.walfeed.common.Identifiers.quote;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TableOptions;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.state.NameRegistry;
import io.walfeed.replay.state.NameRegistry.SourceColumn;
import io.walfeed.replay.state.NameRegistry.TableKind;
import io.walfeed.replay.state.NameRegistry.TableName;
import io.walfeed.replay.state.StateSchema;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.state.StoredRoutes;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Collects IoTDB's series and tables, and prints the DDL that a replay would run for them. */
public final class SchemaPreview {
  /** What would be written to one table. */
  private static final class Content {
    final WantedColumns columns = new WantedColumns();
    final Set<DeviceKey> devices = new HashSet<>();
    List<ColumnId> tagsAndAttributes = List.of();
  }

  private final TablePlanner planner;
  private final TableRouter router;
  private final Map<TableId, Content> tables = new TreeMap<>(comparing(TableId::toString));

  /** The store is null if the target does not know the replay yet. */
  public SchemaPreview(
      PgSession session, @Nullable StateStore store, FixedSettings settings, TableOptions options)
      throws SQLException {
    int replayId = store == null ? -1 : store.id();
    NameRegistry names = StateSchema.exists(session) ? new NameRegistry(session, replayId) : null;
    planner = new TablePlanner(session, names, settings, options);
    router = new TableRouter(options.mapping());
    if (StateSchema.isCurrent(session)) {
      router.load(new StoredRoutes(session, replayId));
    }
  }

  public void addSeries(
      TableId database,
      DeviceKey device,
      String name,
      DataType type,
      TableRouter.Templates templates) {
    router.assume(database, device, templates);
    Content content = tables.computeIfAbsent(router.tableOf(database, device), id -> new Content());
    content.devices.add(device);
    router.levelsOf(device).keySet().forEach(level -> content.columns.add(level, DataType.TEXT));
    if (!planner.settings().narrow()) {
      content.columns.add(ColumnId.field(name), type);
    }
  }

  /** {@code inFeed} says whether the rows bring their attributes. */
  public void addTable(TableId table, Map<ColumnId, DataType> columns, boolean inFeed) {
    Content content = tables.computeIfAbsent(table, id -> new Content());
    content.tagsAndAttributes = columns.keySet().stream().filter(id -> !id.isField()).toList();
    columns.forEach(
        (id, type) -> {
          if (id.isField() ? !planner.settings().narrow() : id.isKey() || inFeed) {
            content.columns.add(id, type);
          }
        });
  }

  /** SQL with comments. Each source gets its main table, and those of the other kinds. */
  public List<String> lines(Set<TableKind> otherKinds) throws SQLException {
    List<String> lines = new ArrayList<>();
    String schema = planner.settings().schema();
    if (!StateSchema.schemaExists(planner.session(), schema)) {
      lines.addAll(List.of("CREATE SCHEMA " + quote(schema) + ";", ""));
    }
    Set<String> taken = new HashSet<>();
    for (Map.Entry<TableId, Content> table : tables.entrySet()) {
      TableId id = table.getKey();
      Content content = table.getValue();
      int devices = content.devices.size();
      lines.add(
          comment(
              id.isTree()
                  ? id + ": " + devices + (devices == 1 ? " device" : " devices")
                  : "" + id));
      WantedColumns main = content.columns.forMainTable(id, planner.settings().narrow());
      plan(id, TableKind.MAIN, main, taken, lines);
      if (otherKinds.contains(TableKind.LATEST)) {
        plan(id, TableKind.LATEST, WantedColumns.forLatestTable(id, main.ids()), taken, lines);
      }
      if (otherKinds.contains(TableKind.METADATA)
          && (id.isTree() || !content.tagsAndAttributes.isEmpty())) {
        plan(
            id,
            TableKind.METADATA,
            WantedColumns.forMetadataTable(id, content.tagsAndAttributes),
            taken,
            lines);
      }
      lines.add("");
    }
    if (tables.isEmpty()) {
      lines.add(comment("IoTDB has no series or table that the topic selects"));
    } else if (planner.options().partitionMs() > 0) {
      lines.add(comment("Partitions are made as rows need them"));
    }
    return lines;
  }

  private void plan(
      TableId id, TableKind kind, WantedColumns wanted, Set<String> taken, List<String> lines)
      throws SQLException {
    TableName known = planner.find(id, kind);
    String name = known == null ? planner.chooseName(id, kind, taken) : known.name();
    taken.add(name);
    Map<String, SourceColumn> recorded =
        known == null ? Map.of() : requireNonNull(planner.names()).columns(known);
    TablePlanner.Change change = planner.plan(id, kind, name, recorded, wanted);
    change.columns().remarks.forEach(remark -> lines.add(comment(remark)));
    if (change.statements().isEmpty()) {
      lines.add(comment(change.sql() + " needs no change"));
    }
    change.statements().forEach(statement -> lines.addAll((statement + ";").lines().toList()));
  }

  private static String comment(String text) {
    return "-- " + text.replaceAll("\\R", " ");
  }
}
