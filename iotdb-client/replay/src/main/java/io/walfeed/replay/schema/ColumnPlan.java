package io.walfeed.replay.schema;

import static io.walfeed.common.Identifiers.quote;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.postgres.ColumnType;
import io.walfeed.replay.postgres.PgEncoding;
import io.walfeed.replay.postgres.PgType;
import io.walfeed.replay.schema.TableDefinition.Attribute;
import io.walfeed.replay.state.NameRegistry.Maker;
import io.walfeed.replay.state.NameRegistry.SourceColumn;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides which columns to add to one table, or to widen, so that it holds some names and types. It
 * changes nothing itself.
 */
final class ColumnPlan {
  private static final Set<String> SYSTEM_COLUMNS =
      Set.of("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid");

  /** What the plan must ask of the table. */
  interface Table {
    /** The name that a column should get. */
    String preferredName(ColumnId column);

    /** Whether the type of the existing column may be changed. */
    boolean mayWiden(String column) throws SQLException;
  }

  /** By their names in the target: all recorded columns, and those whose record has changed. */
  final Map<String, SourceColumn> recorded;

  final Set<String> changed = new LinkedHashSet<>();

  /** What an operator should know of the plan. */
  final List<String> remarks = new ArrayList<>();

  private final Table table;
  private final Map<String, Attribute> actual;
  private final TimeUnit precision;
  private final PgEncoding encoding;
  private final Map<ColumnId, String> nameOf = new HashMap<>();

  /** The types of the columns that are added or widened. */
  private final Map<String, String> newTypes = new HashMap<>();

  private final List<ColumnId> order = new ArrayList<>();
  private long room;

  ColumnPlan(
      Table table,
      Map<String, SourceColumn> recorded,
      Map<String, Attribute> actual,
      long room,
      TimeUnit precision,
      PgEncoding encoding) {
    this.table = table;
    this.recorded = new LinkedHashMap<>(recorded);
    this.actual = actual;
    this.room = room;
    this.precision = precision;
    this.encoding = encoding;
    recorded.forEach((name, source) -> nameOf.put(source.id(), name));
  }

  /**
   * A column of the replay's own type takes only the types that always fit, so that a series stays
   * in one column. One of the user's choosing takes every value that fits.
   */
  static Set<DataType> acceptedTypes(
      SourceColumn source, @Nullable ColumnType declared, TimeUnit precision) {
    Set<DataType> accepted = EnumSet.noneOf(DataType.class);
    if (declared != null) {
      boolean usersChoice = source.maker() == Maker.USER || !isUsual(source, declared, precision);
      Stream.of(DataType.values())
          .filter(type -> usersChoice ? declared.mayHold(type) : declared.holdsAll(type))
          .forEach(accepted::add);
    }
    return accepted;
  }

  private static boolean isUsual(SourceColumn source, ColumnType declared, TimeUnit precision) {
    return declared.sql().equals(PgType.forNewColumn(source.type(), precision).sql);
  }

  /** With {@code siblings}, a field may get a further column for each further type. */
  void want(WantedColumns wanted, boolean siblings) throws SQLException {
    order.addAll(wanted.ids());
    // The replay's own columns are first to get their names, and room in the table.
    List<ColumnId> ids = wanted.ids().stream().sorted(comparing(ColumnId::role)).toList();
    for (ColumnId id : ids) {
      if (id.otherType() == null && encoding.canStore(id.name())) {
        add(id, wanted.typesOf(id).get(0), table.preferredName(id));
      }
    }
    for (ColumnId id : siblings ? ids : List.<ColumnId>of()) {
      for (DataType type : id.isField() ? wanted.typesOf(id) : List.<DataType>of()) {
        makeRoomFor(ColumnId.field(id.name()), type, id.otherType() != null);
      }
    }
  }

  private boolean exists(@Nullable String name) {
    return name != null && (actual.containsKey(name) || newTypes.containsKey(name));
  }

  /** Adds the column unless it exists, or takes the one that the user has prepared. */
  private void add(ColumnId id, DataType type, String preferredName) {
    String name = nameOf.get(id);
    if (exists(name)) {
      return;
    }
    name = name != null ? name : freeName(id, preferredName);
    boolean prepared = actual.containsKey(name);
    if (!prepared) {
      if (room-- <= 0) {
        return;
      }
      newTypes.put(name, id.isJson() ? "jsonb" : PgType.forNewColumn(type, precision).sql);
    }
    DataType madeFor = prepared && id.isField() ? typeOfPrepared(name, type) : type;
    record(
        name,
        new SourceColumn(
            id, id.otherType() == null ? madeFor : type, prepared ? Maker.USER : Maker.REPLAY));
  }

  /** The first value may be the odd one, so the column's own type counts if it names one. */
  private DataType typeOfPrepared(String name, DataType firstValue) {
    ColumnType declared = ColumnType.named(requireNonNull(actual.get(name)).type());
    boolean standard = declared != null && declared.kind() == ColumnType.Kind.STANDARD;
    return declared != null && standard && !declared.holdsAll(firstValue)
        ? declared.wire().iotdbType
        : firstValue;
  }

  private void record(String name, SourceColumn source) {
    recorded.put(name, source);
    nameOf.put(source.id(), name);
    changed.add(name);
  }

  private String freeName(ColumnId id, String preferred) {
    Iterator<String> candidates =
        PgNames.candidates(List.of(encoding.approximate(preferred)), id.role() + "/" + id.name());
    String name = candidates.next();
    while (recorded.containsKey(name)
        || SYSTEM_COLUMNS.contains(name)
        || (actual.containsKey(name) && actual.get(name).automatic())) {
      name = candidates.next();
    }
    return name;
  }

  /** {@code misfit} says that the field's column takes the type, but not one of its values. */
  private void makeRoomFor(ColumnId field, DataType type, boolean misfit) throws SQLException {
    String name = nameOf.get(field);
    ColumnId sibling = field.forType(type);
    if (name == null
        || !exists(name)
        || exists(nameOf.get(sibling))
        || actual.containsKey(PgNames.ofOtherType(name, type))) {
      return;
    }
    SourceColumn source = requireNonNull(recorded.get(name));
    String current =
        newTypes.containsKey(name) ? newTypes.get(name) : requireNonNull(actual.get(name)).type();
    ColumnType declared = ColumnType.named(current);
    String siblingName = name + "_" + type.name().toLowerCase(Locale.ROOT);
    boolean prepared =
        source.maker() == Maker.USER && source.type() != type && actual.containsKey(siblingName);
    if (!misfit && !prepared && acceptedTypes(source, declared, precision).contains(type)) {
      return;
    }
    boolean own =
        declared != null && source.maker() == Maker.REPLAY && isUsual(source, declared, precision);
    PgType wider = own && declared != null ? declared.widenedFor(type) : null;
    if (wider != null && (newTypes.containsKey(name) || table.mayWiden(name))) {
      newTypes.put(name, wider.sql);
      record(name, new SourceColumn(field, wider.iotdbType, Maker.REPLAY));
      remarks.add(
          "%s has %s values too, so column %s is %s"
              .formatted(field.name(), type, quote(name), wider.sql));
      return;
    }
    add(sibling, type, siblingName);
    String added = nameOf.get(sibling);
    if (added != null && exists(added)) {
      order.add(Math.max(order.indexOf(field), order.indexOf(sibling)) + 1, sibling);
      String remark = "the %s values of %s go to column %s, since %s is %s";
      remarks.add(remark.formatted(type, field.name(), quote(added), quote(name), current));
    }
  }

  /** The definitions of the new columns, in the order in which they were wanted. */
  List<String> newColumns() {
    List<String> definitions = new ArrayList<>();
    for (ColumnId id : new LinkedHashSet<>(order)) {
      String name = nameOf.get(id);
      if (name != null && newTypes.containsKey(name) && !actual.containsKey(name)) {
        // Keys are only ever tested for equality, and bytes compare fastest.
        definitions.add(
            quote(name) + " " + newTypes.get(name) + (id.isKey() ? " COLLATE \"C\"" : ""));
      }
    }
    return definitions;
  }

  /** The clauses of ALTER TABLE that carry the plan out. */
  List<String> alterations() {
    List<String> clauses = new ArrayList<>();
    for (String name : changed) {
      if (newTypes.containsKey(name) && actual.containsKey(name)) {
        clauses.add("ALTER COLUMN " + quote(name) + " TYPE " + newTypes.get(name));
      }
    }
    newColumns().forEach(definition -> clauses.add("ADD COLUMN " + definition));
    return clauses;
  }

  String nameOf(ColumnId id) {
    return requireNonNull(nameOf.get(id));
  }
}
