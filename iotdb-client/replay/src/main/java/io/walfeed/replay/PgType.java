package io.walfeed.replay;

import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The column types that the replay writes. */
enum PgType {
  BOOLEAN("boolean", "_bool", 16, 1000, 1),
  INTEGER("integer", "_int4", 23, 1007, 4),
  BIGINT("bigint", "_int8", 20, 1016, 8),
  REAL("real", "_float4", 700, 1021, 4),
  DOUBLE("double precision", "_float8", 701, 1022, 8),
  TEXT("text", "_text", 25, 1009, 0),
  TIMESTAMPTZ("timestamp with time zone", "_timestamptz", 1184, 1185, 8),
  DATE("date", "_date", 1082, 1182, 4),
  BYTEA("bytea", "_bytea", 17, 1001, 0);

  final String sql;
  final String arrayName;
  final int oid;
  final int arrayOid;

  /** Of a value in binary form; 0 if it varies. */
  final int width;

  PgType(String sql, String arrayName, int oid, int arrayOid, int width) {
    this.sql = sql;
    this.arrayName = arrayName;
    this.oid = oid;
    this.arrayOid = arrayOid;
    this.width = width;
  }

  /** Null for any other type, also one with a modifier, since that would round or pad. */
  static @Nullable PgType named(String sql) {
    return Stream.of(values()).filter(type -> type.sql.equals(sql)).findFirst().orElse(null);
  }
}
