package io.walfeed.transcode;

import io.walfeed.common.BigEndian;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.wal.format.MalformedEntryException;
import io.walfeed.wal.format.ValueTypes;
import java.util.Arrays;

/**
 * The device or table and the columns of one row or tablet, and which columns the topic selects. It
 * keeps a copy of their bytes, so the next row with the same columns needs no parsing.
 */
final class Header {
  private static final int SMALLEST_SCHEMA = 11;

  /** The length of the device or table's name, then the name. */
  byte[] name = new byte[64];

  int nameBytes;

  /** The number of columns, then their schemas, as in the WAL. */
  byte[] schemas = new byte[64];

  private int schemasBytes;
  int columns;

  /** Where each column's schema starts, and where the last one ends. */
  int[] schemaAt = new int[1];

  byte[] types = {};
  byte[] widths = {};

  /** As on the wire. */
  byte[] categories = {};

  int[] selected = {};
  int selectedCount;

  /** Reads the columns that follow the name at {@code nameAt}. */
  void read(EntryInput in, int nameAt) {
    nameBytes = in.at - nameAt;
    name = copy(in.bytes, nameAt, nameBytes, name);
    int start = in.at;
    if (schemasBytes > 0
        && schemasBytes <= in.bytes.length - start
        && Arrays.equals(schemas, 0, schemasBytes, in.bytes, start, start + schemasBytes)) {
      in.take(schemasBytes);
      return;
    }
    schemasBytes = 0;
    resize(in.readCount(SMALLEST_SCHEMA));
    for (int column = 0; column < columns; column++) {
      schemaAt[column] = in.at - start;
      in.skipBinary();
      setType(column, in.bytes[in.take(3)]);
      for (int strings = 2 * in.readCount(8); strings > 0; strings--) {
        in.skipNullableString();
      }
      categories[column] = ChangeLayout.FIELD;
    }
    schemasBytes = in.at - start;
    schemaAt[columns] = schemasBytes;
    schemas = copy(in.bytes, start, schemasBytes, schemas);
  }

  /** Reads what follows the values: the aligned flag, which no format carries, and categories. */
  void readTrailer(EntryInput in, boolean tableModel) {
    in.take(1);
    if (tableModel) {
      int at = in.take(columns);
      for (int column = 0; column < columns; column++) {
        categories[column] = category(in.bytes[at + column]);
      }
    }
  }

  private static byte category(byte stored) {
    return switch (stored) {
      case 0 -> ChangeLayout.TAG;
      case 1 -> ChangeLayout.ATTRIBUTE;
      case 2, 3 -> ChangeLayout.FIELD;
      default -> throw new MalformedEntryException("unknown column category " + stored);
    };
  }

  /** Makes a column's schema agree with a value that the host logged as another type. */
  void overrideType(int column, byte type) {
    setType(column, type);
    schemas[schemaAt[column] + nameBytes(column)] = type;
  }

  private void setType(int column, byte type) {
    widths[column] = (byte) ValueTypes.width(type);
    types[column] = type;
  }

  /** The bytes of a column's name, with its length, at the start of its schema. */
  int nameBytes(int column) {
    return Integer.BYTES + BigEndian.getInt(schemas, schemaAt[column]);
  }

  int schemaBytes(int column) {
    return schemaAt[column + 1] - schemaAt[column];
  }

  boolean sameAs(Header other) {
    return Arrays.equals(name, 0, nameBytes, other.name, 0, other.nameBytes)
        && Arrays.equals(schemas, 0, schemasBytes, other.schemas, 0, other.schemasBytes)
        && Arrays.equals(categories, 0, columns, other.categories, 0, columns);
  }

  void copyFrom(Header other) {
    nameBytes = other.nameBytes;
    name = copy(other.name, 0, nameBytes, name);
    if (!Arrays.equals(schemas, 0, schemasBytes, other.schemas, 0, other.schemasBytes)) {
      resize(other.columns);
      schemasBytes = other.schemasBytes;
      schemas = copy(other.schemas, 0, schemasBytes, schemas);
      System.arraycopy(other.schemaAt, 0, schemaAt, 0, columns + 1);
      System.arraycopy(other.types, 0, types, 0, columns);
      System.arraycopy(other.widths, 0, widths, 0, columns);
    }
    selectedCount = other.selectedCount;
    System.arraycopy(other.categories, 0, categories, 0, columns);
    System.arraycopy(other.selected, 0, selected, 0, selectedCount);
  }

  /** Lets go of what a very wide row made it allocate. */
  void trim() {
    if (schemas.length + name.length > InsertWriter.KEPT_SCRATCH_BYTES) {
      name = schemas = types = widths = categories = EntryInput.NO_BYTES;
      schemaAt = new int[1];
      selected = new int[0];
      nameBytes = schemasBytes = columns = selectedCount = 0;
    }
  }

  private void resize(int count) {
    columns = count;
    if (types.length < count) {
      schemaAt = new int[count + 1];
      types = new byte[count];
      widths = new byte[count];
      categories = new byte[count];
      selected = new int[count];
    }
  }

  private static byte[] copy(byte[] source, int from, int length, byte[] reused) {
    byte[] target = reused.length < length ? new byte[length] : reused;
    System.arraycopy(source, from, target, 0, length);
    return target;
  }
}
