package io.walfeed.transcode;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.DataType;
import io.walfeed.common.Identifiers;
import io.walfeed.filter.Expression;
import io.walfeed.filter.RowCells;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.wal.format.FieldGrammar;
import io.walfeed.wal.format.InsertHeader;
import io.walfeed.wal.format.InsertReader;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Applies a tag filter or a value filter to the row or the tablet that a reader has just read. */
final class RowTest implements RowCells {
  private static final int ABSENT = -1;
  private static final int TIME = -2;

  private final Expression expression;
  private final InsertReader reader;
  private final InsertHeader header;

  /** By slot: the column's index in the header, and its type. */
  private final int[] columns;

  private final @Nullable DataType[] types;

  /** By slot: the name as the WAL may have it. The tree model quotes some names. */
  private final byte[][] plainNames;

  private final byte[][] quotedNames;
  private long boundRevision = -1;
  private boolean isTablet;

  RowTest(Expression expression, InsertReader reader) {
    this.expression = expression;
    this.reader = reader;
    this.header = reader.header;
    List<String> names = expression.names();
    columns = new int[names.size()];
    types = new DataType[names.size()];
    plainNames = names.stream().map(name -> name.getBytes(UTF_8)).toArray(byte[][]::new);
    quotedNames =
        expression.subject() == Expression.Subject.TREE_VALUES
            ? names.stream()
                .map(name -> Identifiers.backquote(name).getBytes(UTF_8))
                .toArray(byte[][]::new)
            : plainNames;
  }

  /** See {@link Expression#select}. A single row is row 0. */
  long select(int first, long candidates) {
    if (boundRevision != header.columnsRevision()) {
      bind();
    }
    isTablet = reader.isTablet();
    return expression.select(this, first, candidates);
  }

  private void bind() {
    boundRevision = header.columnsRevision();
    for (int slot = 0; slot < columns.length; slot++) {
      int column = find(slot);
      columns[slot] = column;
      types[slot] =
          column == TIME
              ? DataType.TIMESTAMP
              : column == ABSENT ? null : DataType.ofCode(header.type(column));
    }
  }

  private int find(int slot) {
    boolean anyCategory = expression.subject().hasValues();
    for (int column = 0; column < header.columns(); column++) {
      if ((anyCategory || header.category(column) == ChangeLayout.TAG)
          && (isNamed(column, plainNames[slot]) || isNamed(column, quotedNames[slot]))) {
        return column;
      }
    }
    return anyCategory && expression.names().get(slot).equals(Expression.TIME) ? TIME : ABSENT;
  }

  private boolean isNamed(int column, byte[] name) {
    byte[] all = header.columnNames();
    int at = header.columnNameAt(column);
    int end = FieldGrammar.endOfName(all, at);
    return Arrays.equals(all, at + Integer.BYTES, end, name, 0, name.length);
  }

  @Override
  public @Nullable DataType type(int slot) {
    return types[slot];
  }

  @Override
  public boolean isNull(int slot, int row) {
    int column = columns[slot];
    return column != TIME
        && (isTablet ? reader.tablet.isNull(column, row) : reader.row.isNull(column));
  }

  @Override
  public byte[] bytes(int slot) {
    return reader.bytes();
  }

  @Override
  public int at(int slot, int row) {
    int column = columns[slot];
    if (column == TIME) {
      return isTablet ? reader.tablet.timeAt(row) : reader.rowTimeAt();
    }
    return isTablet ? reader.tablet.cell(column, row) : reader.row.cell(column);
  }
}
