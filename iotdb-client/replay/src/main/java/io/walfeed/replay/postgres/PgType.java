package io.walfeed.replay.postgres;

import io.walfeed.common.DataType;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The PostgreSQL type for each of IoTDB's, in the order of a narrow table's value columns. */
public enum PgType {
  BOOLEAN(DataType.BOOLEAN, "boolean", "_bool", 16, 1000),
  INTEGER(DataType.INT32, "integer", "_int4", 23, 1007),
  BIGINT(DataType.INT64, "bigint", "_int8", 20, 1016),
  REAL(DataType.FLOAT, "real", "_float4", 700, 1021),
  DOUBLE(DataType.DOUBLE, "double precision", "_float8", 701, 1022),
  TEXT(DataType.TEXT, "text", "_text", 25, 1009),
  TIMESTAMPTZ(DataType.TIMESTAMP, "timestamp with time zone", "_timestamptz", 1184, 1185),
  DATE(DataType.DATE, "date", "_date", 1082, 1182),
  BYTEA(DataType.BLOB, "bytea", "_bytea", 17, 1001);

  /** Its values have the same width in PostgreSQL's binary form. */
  public final DataType iotdbType;

  public final String sql;
  final String arrayName;
  final int oid;
  final int arrayOid;

  PgType(DataType iotdbType, String sql, String arrayName, int oid, int arrayOid) {
    this.iotdbType = iotdbType;
    this.sql = sql;
    this.arrayName = arrayName;
    this.oid = oid;
    this.arrayOid = arrayOid;
  }

  /** Null for any other type, also one with a modifier. */
  static @Nullable PgType named(String sql) {
    return Stream.of(values()).filter(type -> type.sql.equals(sql)).findFirst().orElse(null);
  }

  /** The type of a new column. Nanoseconds go into a bigint, since timestamptz cannot hold them. */
  public static PgType forNewColumn(DataType type, TimeUnit precision) {
    boolean nanoseconds = type == DataType.TIMESTAMP && precision == TimeUnit.NANOSECONDS;
    DataType stored = nanoseconds ? DataType.INT64 : type;
    return Stream.of(values()).filter(pg -> pg.iotdbType == stored).findFirst().orElseThrow();
  }

  public boolean canHold(DataType type) {
    return type == iotdbType || (type == DataType.TIMESTAMP && this == BIGINT);
  }
}
