package io.walfeed.replay.model;

import io.walfeed.common.DataType;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A column by its name in the source. The target may have another name for it.
 *
 * @param otherType set for an extra column, which holds a field's values of a second type
 */
public record ColumnId(Role role, String name, @Nullable DataType otherType) {
  public static final ColumnId DEVICE = new ColumnId(Role.KEY, "device");
  public static final ColumnId MEASUREMENT = new ColumnId(Role.KEY, "measurement");
  public static final ColumnId TIME = new ColumnId(Role.OWN, "time");
  public static final ColumnId REGION = new ColumnId(Role.OWN, "_region");
  public static final ColumnId STREAM = new ColumnId(Role.OWN, "_stream");
  public static final ColumnId POSITION = new ColumnId(Role.OWN, "_position");

  // The columns of a table of series.
  public static final ColumnId TYPE = new ColumnId(Role.OWN, "type");
  public static final ColumnId ALIAS = new ColumnId(Role.OWN, "alias");
  public static final ColumnId TAGS = new ColumnId(Role.OWN, "tags");
  public static final ColumnId ATTRIBUTES = new ColumnId(Role.OWN, "attributes");
  public static final List<ColumnId> OF_SERIES =
      List.of(DEVICE, MEASUREMENT, TYPE, ALIAS, TAGS, ATTRIBUTES);

  private static final List<ColumnId> VALUE_COLUMNS =
      Stream.of(DataType.values())
          .map(type -> field("value_" + type.name().toLowerCase(Locale.ROOT)))
          .toList();

  /** What a column is for. The names are stored in the target. */
  public enum Role {
    /** A key column that the replay adds. */
    KEY,
    /** Any other column that the replay adds. */
    OWN,
    /** A level of the device's path, by the mapping. */
    LEVEL,
    TAG,
    FIELD,
    ATTRIBUTE
  }

  public ColumnId(Role role, String name) {
    this(role, name, null);
  }

  public ColumnId forType(DataType type) {
    return new ColumnId(role, name, type);
  }

  public static ColumnId tag(String name) {
    return new ColumnId(Role.TAG, name);
  }

  public static ColumnId field(String name) {
    return new ColumnId(Role.FIELD, name);
  }

  /** The column for a point of this type, in a table that has one row for each point. */
  public static ColumnId valueColumn(DataType type) {
    return VALUE_COLUMNS.get(type.ordinal());
  }

  /** Whether it is a field or an attribute. */
  public boolean isValue() {
    return role == Role.FIELD || role == Role.ATTRIBUTE;
  }

  public boolean isKey() {
    return role == Role.KEY || role == Role.TAG;
  }

  /** Whether it is part of the key, and not the measurement. */
  public boolean isDeviceKey() {
    return isKey() && !equals(MEASUREMENT);
  }

  public boolean isField() {
    return role == Role.FIELD;
  }

  public boolean isLevel() {
    return role == Role.LEVEL;
  }

  public boolean isJson() {
    return equals(TAGS) || equals(ATTRIBUTES);
  }
}
