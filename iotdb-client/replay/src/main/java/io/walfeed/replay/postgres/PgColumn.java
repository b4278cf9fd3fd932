package io.walfeed.replay.postgres;

import static java.util.Objects.requireNonNull;

import io.walfeed.common.DataType;
import io.walfeed.replay.support.FatalException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PGBinaryObject;
import org.postgresql.util.PGobject;

/** The values of one column in PostgreSQL's binary form, which is the same for arrays and COPY. */
public final class PgColumn {
  private static final int ARRAY_HEADER_BYTES = 5 * Integer.BYTES;

  public final PgType type;

  /** The type whose values need no check. Null if all do. */
  public final @Nullable DataType unchecked;

  private final @Nullable ExactValues exact;

  private final BitSet present = new BitSet();
  private long[] numbers = {};
  private byte[][] bytes = {};
  private int payloadBytes;

  public PgColumn(PgType type) {
    this.type = type;
    unchecked = type.iotdbType;
    exact = null;
  }

  /** For a column of a table. */
  public PgColumn(ExactValues exact) {
    this.exact = exact;
    type = exact.type().wire();
    unchecked = exact.type().kind() == ColumnType.Kind.STANDARD ? type.iotdbType : null;
  }

  /** Converts and checks the values that are not of the {@link #unchecked} type. */
  public ExactValues exact() {
    return requireNonNull(exact);
  }

  /** Returns by how much the payload grew. */
  public int set(int row, long number) {
    if (row >= numbers.length) {
      numbers = Arrays.copyOf(numbers, 2 * row + 8);
    }
    numbers[row] = number;
    return grow(row, present.get(row) ? 0 : type.iotdbType.width());
  }

  public int set(int row, byte[] value) {
    if (row >= bytes.length) {
      bytes = Arrays.copyOf(bytes, 2 * row + 8);
    }
    int growth = value.length - (present.get(row) ? bytes[row].length : 0);
    bytes[row] = value;
    return grow(row, growth);
  }

  /** Makes the row's value null. Returns by how much the payload grew. */
  public int clear(int row) {
    if (!present.get(row)) {
      return 0;
    }
    int size = type.iotdbType.width() == 0 ? bytes[row].length : type.iotdbType.width();
    present.clear(row);
    payloadBytes -= size;
    return -size;
  }

  private int grow(int row, int growth) {
    present.set(row);
    payloadBytes += growth;
    return growth;
  }

  public boolean isEmpty() {
    return present.isEmpty();
  }

  public boolean isFull(int rows) {
    return present.cardinality() == rows;
  }

  public void write(int row, ByteBuffer out) {
    if (!present.get(row)) {
      out.putInt(-1);
      return;
    }
    switch (type.iotdbType.width()) {
      case 0 -> out.putInt(bytes[row].length).put(bytes[row]);
      case 1 -> out.putInt(1).put((byte) numbers[row]);
      case 4 -> out.putInt(4).putInt((int) numbers[row]);
      default -> out.putInt(8).putLong(numbers[row]);
    }
  }

  /** The values as an array, to be bound to {@link #placeholder}. */
  public Object toArray(int rows) {
    ByteBuffer out = ByteBuffer.allocate(ARRAY_HEADER_BYTES + Integer.BYTES * rows + payloadBytes);
    out.putInt(1).putInt(present.cardinality() < rows ? 1 : 0).putInt(type.oid);
    out.putInt(rows).putInt(1);
    for (int row = 0; row < rows; row++) {
      write(row, out);
    }
    return new Binary(type.arrayName, out.array());
  }

  public String placeholder() {
    return "?::" + type.sql + "[]" + (unchecked == null ? "::" + exact().type().sql() + "[]" : "");
  }

  public static Object timestamp(long micros) {
    return new Binary("timestamptz", ByteBuffer.allocate(Long.BYTES).putLong(micros).array());
  }

  /** A parameter that the driver sends as it is. */
  private static final class Binary extends PGobject implements PGBinaryObject {
    private static final long serialVersionUID = 1L;

    private final byte[] encoded;

    Binary(String typeName, byte[] encoded) {
      setType(typeName);
      this.encoded = encoded;
    }

    @Override
    public @Nullable String getValue() {
      throw new FatalException("the replay needs binary transfer, which the target's URL disables");
    }

    @Override
    public void setByteValue(byte[] value, int offset) {
      throw new UnsupportedOperationException("this parameter is only ever sent");
    }

    @Override
    public int lengthInBytes() {
      return encoded.length;
    }

    @Override
    public void toBytes(byte[] out, int offset) {
      System.arraycopy(encoded, 0, out, offset, encoded.length);
    }
  }
}
