package io.walfeed.replay;

import org.jspecify.annotations.Nullable;

/**
 * A column as the source knows it. {@link Catalog} records what it is called in the target.
 *
 * @param otherType set in a further column, for a field's values that its first cannot hold
 */
record ColumnId(Role role, String name, @Nullable ValueType otherType) {
  static final ColumnId DEVICE = new ColumnId(Role.KEY, "device");
  static final ColumnId MEASUREMENT = new ColumnId(Role.KEY, "measurement");
  static final ColumnId TIME = new ColumnId(Role.OWN, "time");
  static final ColumnId REGION = new ColumnId(Role.OWN, "_region");
  static final ColumnId STREAM = new ColumnId(Role.OWN, "_stream");
  static final ColumnId POSITION = new ColumnId(Role.OWN, "_position");

  /** The names are stored in the target. */
  enum Role {
    /** A key column that the replay adds. */
    KEY,
    /** Any other column that the replay adds. */
    OWN,
    TAG,
    FIELD,
    ATTRIBUTE
  }

  ColumnId(Role role, String name) {
    this(role, name, null);
  }

  ColumnId forType(ValueType type) {
    return new ColumnId(role, name, type);
  }

  static ColumnId tag(String name) {
    return new ColumnId(Role.TAG, name);
  }

  static ColumnId field(String name) {
    return new ColumnId(Role.FIELD, name);
  }

  boolean isKey() {
    return role == Role.KEY || role == Role.TAG;
  }

  boolean isField() {
    return role == Role.FIELD;
  }
}
