package io.walfeed.wal.format;

import static io.walfeed.io.BufferPool.NO_BYTES;

import io.walfeed.common.BigEndian;
import io.walfeed.common.DataType;
import io.walfeed.protocol.ChangeLayout;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The device or table and the columns of one row or tablet, and which columns the caller has
 * selected. It keeps a copy of their bytes, so the next row with the same columns needs no parsing.
 *
 * <pre>
 * header  = str deviceOrTable, int columns, schema*        before the values
 * trailer = byte aligned, [table model: byte category*]    after them
 * </pre>
 *
 * Names and schemas are handed out as they are stored, each name with its length. Each {@code copy}
 * method returns the index after what it wrote.
 */
public final class InsertHeader {
  private static final int NEVER_PLAIN = -1;
  private static final int LONG_STRIDE = 1 + Long.BYTES;

  private byte[] name = new byte[64];
  private int nameBytes;

  /** The number of columns, then their schemas. */
  private byte[] schemas = new byte[64];

  private int schemasBytes;
  private int columns;

  /** Where each column's schema starts, and where the last one ends. */
  private int[] schemaAt = new int[1];

  private byte[] types = {};
  private byte[] widths = {};
  private byte[] categories = {};
  private int[] selected = {};
  private int selectedCount;

  /** Whether {@link #selected} starts with every column, in order. */
  private boolean listsAll;

  /** What the values of a plain row take, and where each is among them. */
  private int plainBytes;

  private int[] plainCellAt = {};

  /** The usual row, whose values lie at a constant stride and so need no look-up. */
  private boolean hasOnlyLongs;

  /** Counts what may have changed the columns or their selection. */
  private long revision;

  /** Counts what may have changed the columns, their types or their categories. */
  private long columnsRevision;

  /** The revision of the header that this one was last set to. */
  private long copiedRevision = -1;

  /** Reads the columns that follow the name at {@code nameAt}. None is selected afterwards. */
  void read(EntryInput in, int nameAt) {
    selectedCount = 0;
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
    resize(in.readCount(FieldGrammar.SMALLEST_SCHEMA));
    for (int column = 0; column < columns; column++) {
      schemaAt[column] = in.at - start;
      in.skipBinary();
      int typeAt = in.at;
      in.skipTo(FieldGrammar.schemas(in.bytes, start + schemaAt[column], in.end, 1));
      setType(column, in.bytes[typeAt]);
      categories[column] = ChangeLayout.FIELD;
    }
    schemasBytes = in.at - start;
    schemaAt[columns] = schemasBytes;
    schemas = copy(in.bytes, start, schemasBytes, schemas);
    columnsChanged();
  }

  private void columnsChanged() {
    revision++;
    columnsRevision++;
    plainBytes = 0;
    for (int column = 0; column < columns && plainBytes != NEVER_PLAIN; column++) {
      plainCellAt[column] = plainBytes + 1;
      plainBytes =
          widths[column] == DataType.VARIABLE ? NEVER_PLAIN : plainBytes + 1 + widths[column];
    }
    hasOnlyLongs = plainBytes == LONG_STRIDE * columns;
  }

  /**
   * Moves past a row's values if each has its column's type, and a fixed width. Such a row is
   * <i>plain</i>. It is the usual one, and where its values are follows from the columns alone.
   */
  boolean skipPlainValues(EntryInput in) {
    if (plainBytes == NEVER_PLAIN || plainBytes > in.end - in.at) {
      return false;
    }
    int differences = 0;
    byte[] bytes = in.bytes;
    for (int column = 0, at = in.at; column < columns; column++) {
      differences |=
          bytes[at + (hasOnlyLongs ? LONG_STRIDE * column : plainCellAt[column] - 1)]
              ^ types[column];
    }
    in.at += differences == 0 ? plainBytes : 0;
    return differences == 0;
  }

  int plainCellAt(int column) {
    return plainCellAt[column];
  }

  void copyPlainValues(byte[] bytes, int valuesAt, long[] out, int at) {
    if (hasOnlyLongs && listsAll) {
      for (int i = 0, count = selectedCount; i < count; i++) {
        out[at + i] = BigEndian.getLong(bytes, valuesAt + 1 + LONG_STRIDE * i);
      }
      return;
    }
    int[] chosen = selected;
    int[] cellAt = plainCellAt;
    byte[] cellWidths = widths;
    for (int i = 0, count = selectedCount; i < count; i++) {
      int column = chosen[i];
      out[at + i] = RowView.bitsAt(bytes, valuesAt + cellAt[column], cellWidths[column]);
    }
  }

  static void skip(EntryInput in) {
    in.skipTo(FieldGrammar.string(in.bytes, in.at, in.end));
    int count = in.readInt();
    in.skipTo(FieldGrammar.schemas(in.bytes, in.at, in.end, count));
  }

  /** The grammar rule for the trailer. */
  static long endOfTrailer(byte[] b, long at, int limit, int columns, boolean tableModel) {
    FieldGrammar.flag(b, at, limit);
    return at + 1 + (tableModel ? columns : 0);
  }

  /** Skips the aligned flag, which no consumer is sent. */
  void readTrailer(EntryInput in, boolean tableModel) {
    in.take(1);
    if (tableModel) {
      int at = in.take(columns);
      for (int column = 0; column < columns; column++) {
        byte category = categoryOf(in.bytes[at + column]);
        if (category != categories[column]) {
          revision++;
          columnsRevision++;
          categories[column] = category;
        }
      }
    }
  }

  private static byte categoryOf(byte stored) {
    return switch (stored) {
      case 0 -> ChangeLayout.TAG;
      case 1 -> ChangeLayout.ATTRIBUTE;
      case 2, 3 -> ChangeLayout.FIELD;
      default -> throw new MalformedEntryException("unknown column category " + stored);
    };
  }

  /** Makes a column's schema agree with a value that IoTDB logged as another type. */
  void overrideType(int column, byte type) {
    setType(column, type);
    schemas[FieldGrammar.endOfName(schemas, schemaAt[column])] = type;
    columnsChanged();
  }

  private void setType(int column, byte type) {
    widths[column] = (byte) TypeCodes.width(type);
    types[column] = type;
  }

  /** While this stays the same, so do the columns, their types and their categories. */
  public long columnsRevision() {
    return columnsRevision;
  }

  public int columns() {
    return columns;
  }

  /** The code of the column's {@link io.walfeed.common.DataType}. */
  public byte type(int column) {
    return types[column];
  }

  public int width(int column) {
    return widths[column];
  }

  /** As consumers number it: see {@link ChangeLayout}. */
  public byte category(int column) {
    return categories[column];
  }

  /** Adds a column to the selection. */
  public void select(int column) {
    selected[selectedCount++] = column;
    listsAll = false;
    revision++;
  }

  /** Selects again the columns that were selected last. The columns must not have changed. */
  public void selectAgain(int count) {
    selectedCount = count;
  }

  public void selectAll() {
    if (!listsAll) {
      for (int column = 0; column < columns; column++) {
        select(column);
      }
      listsAll = true;
    }
    selectedCount = columns;
  }

  public int selectedCount() {
    return selectedCount;
  }

  /** The column that is at that index of the selection. */
  public int selected(int index) {
    return selected[index];
  }

  /** A view of the device or table's name, until the header changes. */
  public ByteBuffer name() {
    return ByteBuffer.wrap(name, 0, nameBytes);
  }

  public int nameBytes() {
    return nameBytes;
  }

  /** The array in which each column's name starts at {@link #columnNameAt}. */
  public byte[] columnNames() {
    return schemas;
  }

  public int columnNameAt(int column) {
    return schemaAt[column];
  }

  public int schemaBytes(int column) {
    return schemaAt[column + 1] - schemaAt[column];
  }

  public int copyName(byte[] out, int at) {
    return BigEndian.putBytes(out, at, name, 0, nameBytes);
  }

  public int copySchema(int column, byte[] out, int at) {
    return BigEndian.putBytes(out, at, schemas, schemaAt[column], schemaBytes(column));
  }

  public int copyColumnName(int column, byte[] out, int at) {
    int from = schemaAt[column];
    return BigEndian.putBytes(out, at, schemas, from, FieldGrammar.endOfName(schemas, from) - from);
  }

  public boolean sameAs(InsertHeader other) {
    return Arrays.equals(name, 0, nameBytes, other.name, 0, other.nameBytes)
        && Arrays.equals(schemas, 0, schemasBytes, other.schemas, 0, other.schemasBytes)
        && Arrays.equals(categories, 0, columns, other.categories, 0, columns);
  }

  /**
   * Copies that header, which is always the same object. Returns whether more than the name has
   * changed.
   */
  public boolean setTo(InsertHeader other) {
    nameBytes = other.nameBytes;
    name = copy(other.name, 0, nameBytes, name);
    if (copiedRevision == other.revision) {
      return false;
    }
    copiedRevision = other.revision;
    if (!Arrays.equals(schemas, 0, schemasBytes, other.schemas, 0, other.schemasBytes)) {
      resize(other.columns);
      schemasBytes = other.schemasBytes;
      schemas = copy(other.schemas, 0, schemasBytes, schemas);
      System.arraycopy(other.schemaAt, 0, schemaAt, 0, columns + 1);
      System.arraycopy(other.types, 0, types, 0, columns);
      System.arraycopy(other.widths, 0, widths, 0, columns);
    } else if (Arrays.equals(categories, 0, columns, other.categories, 0, columns)
        && Arrays.equals(selected, 0, selectedCount, other.selected, 0, other.selectedCount)) {
      return false;
    }
    selectedCount = other.selectedCount;
    System.arraycopy(other.categories, 0, categories, 0, columns);
    System.arraycopy(other.selected, 0, selected, 0, selectedCount);
    return true;
  }

  /** Frees the arrays that a very wide row needed, and returns whether there were any. */
  public boolean trim() {
    if (schemas.length + name.length <= InsertReader.KEPT_SCRATCH_BYTES) {
      return false;
    }
    name = schemas = types = widths = categories = NO_BYTES;
    schemaAt = new int[1];
    selected = plainCellAt = new int[0];
    nameBytes = schemasBytes = columns = selectedCount = 0;
    listsAll = false;
    copiedRevision = -1;
    return true;
  }

  private void resize(int count) {
    columns = count;
    listsAll = false;
    if (types.length < count) {
      schemaAt = new int[count + 1];
      types = new byte[count];
      widths = new byte[count];
      categories = new byte[count];
      selected = new int[count];
      plainCellAt = new int[count];
    }
  }

  private static byte[] copy(byte[] source, int from, int length, byte[] reused) {
    byte[] target = reused.length < length ? new byte[length] : reused;
    System.arraycopy(source, from, target, 0, length);
    return target;
  }
}
