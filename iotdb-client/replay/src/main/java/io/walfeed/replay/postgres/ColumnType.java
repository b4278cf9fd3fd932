package io.walfeed.replay.postgres;

import io.walfeed.common.DataType;
import java.util.EnumSet;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The type of a column that the replay can write: one of its own choosing, or one that a user has
 * preferred, such as {@code numeric(8,2)}. {@link ExactValues} checks what the type cannot promise.
 *
 * @param sql as PostgreSQL prints it
 * @param wire the type that its values are sent as
 * @param limit its characters, its digits, or its digits after the second; {@link #UNLIMITED}
 * @param scale a numeric's digits after the point
 */
public record ColumnType(String sql, Kind kind, PgType wire, int limit, int scale) {
  static final int UNLIMITED = Integer.MAX_VALUE;

  private static final Pattern MODIFIER = Pattern.compile("\\((\\d+)(?:,(-?\\d+))?\\)");
  private static final Set<DataType> NUMBERS =
      EnumSet.of(DataType.INT32, DataType.INT64, DataType.FLOAT, DataType.DOUBLE);

  /** A standard type is one of {@link PgType}'s, without a modifier. */
  public enum Kind {
    STANDARD,
    SMALLINT,
    NUMERIC,
    VARCHAR,
    ROUNDED_TIMESTAMP
  }

  public static ColumnType of(PgType type) {
    return new ColumnType(type.sql, Kind.STANDARD, type, UNLIMITED, 0);
  }

  /** Null for any other type, such as {@code character(n)}, which pads, or a domain. */
  public static @Nullable ColumnType named(String sql) {
    PgType standard = PgType.named(sql);
    if (standard != null) {
      return of(standard);
    }
    Matcher modifier = MODIFIER.matcher(sql);
    boolean limited = modifier.find();
    int limit = limited ? Integer.parseInt(modifier.group(1)) : UNLIMITED;
    int scale = limited && modifier.group(2) != null ? Integer.parseInt(modifier.group(2)) : 0;
    return switch (modifier.replaceFirst("")) {
      case "smallint" -> new ColumnType(sql, Kind.SMALLINT, PgType.INTEGER, limit, scale);
      case "numeric" -> new ColumnType(sql, Kind.NUMERIC, PgType.TEXT, limit, scale);
      case "character varying" -> new ColumnType(sql, Kind.VARCHAR, PgType.TEXT, limit, scale);
      case "timestamp with time zone" ->
          new ColumnType(sql, Kind.ROUNDED_TIMESTAMP, PgType.TIMESTAMPTZ, limit, scale);
      default -> null;
    };
  }

  /** Whether the column takes every value of the type that a column made for the type would. */
  public boolean holdsAll(DataType type) {
    return switch (kind) {
      case STANDARD ->
          wire.canHold(type)
              || (type == DataType.INT32 && (wire == PgType.BIGINT || wire == PgType.DOUBLE))
              || (type == DataType.FLOAT && wire == PgType.DOUBLE);
      case NUMERIC -> limit == UNLIMITED && (type == DataType.INT32 || type == DataType.INT64);
      case VARCHAR -> limit == UNLIMITED && type == DataType.TEXT;
      case SMALLINT, ROUNDED_TIMESTAMP -> false;
    };
  }

  /** Whether the column takes any value of the type. */
  public boolean mayHold(DataType type) {
    if (kind == Kind.NUMERIC) {
      return NUMBERS.contains(type);
    }
    return wire.canHold(type) || (NUMBERS.contains(type) && NUMBERS.contains(wire.iotdbType));
  }

  /** The type that holds all values of this one and of the other; null if there is none. */
  public @Nullable PgType widenedFor(DataType other) {
    return Stream.of(PgType.BIGINT, PgType.DOUBLE)
        .filter(wider -> kind == Kind.STANDARD && NUMBERS.contains(other))
        .filter(wider -> of(wider).holdsAll(wire.iotdbType) && of(wider).holdsAll(other))
        .findFirst()
        .orElse(null);
  }

  /** Binary COPY casts nothing, so the column must have the binary form of the wire type. */
  public boolean takesCopy() {
    return kind != Kind.NUMERIC && kind != Kind.SMALLINT;
  }
}
