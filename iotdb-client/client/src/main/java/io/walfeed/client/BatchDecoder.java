package io.walfeed.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import io.walfeed.common.DataType;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.tsfile.enums.TSDataType;
import org.jspecify.annotations.Nullable;

/** Checks a batch against {@link ChangeLayout} and lays views over it. No value is copied. */
final class BatchDecoder {
  private static final Column.Schema[] NO_COLUMNS = {};

  private final Change.Origin origin;
  private final ByteBuffer in;
  private final byte[] data;
  private final int batchAt;

  /** The columns of the batch's inserts, by where they are in it. */
  private final Map<Integer, Column.Schema[]> schemasByPlace = new HashMap<>();

  private final Map<Integer, Column.Layout[]> layoutsByPlace = new HashMap<>();

  // Neighbours mostly have the same columns, so their names are decoded once.
  private Column.Schema[] schemas = NO_COLUMNS;
  private int schemasAt;
  private int schemasLength;

  // The same for the short rows.
  private Column.Layout[] rowLayouts = {};
  private int rowLayoutsPlace;

  /** What the values of such a row take, or 0 if that varies. */
  private long rowValueBytes;

  private @Nullable Insert previousInsert;

  private BatchDecoder(Replies.Batch batch, ByteBuffer buffer) {
    this.origin =
        new Change.Origin(
            RegionStream.of(batch.stream()),
            batch.epoch(),
            batch.database(),
            batch.tableModel(),
            false,
            Boolean.TRUE.equals(batch.possibleRepeats()));
    this.data = buffer.array();
    this.batchAt = buffer.arrayOffset() + buffer.position();
    this.in = ByteBuffer.wrap(data, batchAt, buffer.remaining());
  }

  /** The changes keep the buffer's array, which nobody may write to afterwards. */
  static List<Change> decode(Replies.Batch batch, ByteBuffer buffer) {
    try {
      Integer length = batch.uncompressedBytes();
      return new BatchDecoder(batch, length == null ? buffer : decompress(buffer, length))
          .changes();
    } catch (IllegalArgumentException | BufferUnderflowException | ZstdException e) {
      throw new WalfeedException(
          WalfeedException.Kind.PROTOCOL,
          "cannot read the batch of %s at %s (%s); use the client of the agent's release"
              .formatted(
                  RegionStream.of(batch.stream()),
                  batch.from(),
                  e.getMessage() == null ? "it is cut short" : e.getMessage()),
          e);
    }
  }

  private static ByteBuffer decompress(ByteBuffer buffer, int length) {
    if (length < 0) {
      throw new IllegalArgumentException("its length is negative");
    }
    byte[] plain = new byte[length];
    int at = buffer.arrayOffset() + buffer.position();
    if (Zstd.decompressByteArray(plain, 0, length, buffer.array(), at, buffer.remaining())
        != length) {
      throw new BufferUnderflowException();
    }
    return ByteBuffer.wrap(plain);
  }

  private List<Change> changes() {
    List<Change> changes = new ArrayList<>();
    while (in.hasRemaining()) {
      byte kind = in.get();
      changes.add(kind == ChangeLayout.ROW ? shortRow() : change(kind));
    }
    return changes;
  }

  private Change change(byte kind) {
    int end = in.limit();
    int length = in.getInt();
    long file = in.getLong();
    Change.Header header =
        new Change.Header(
            origin,
            position(file),
            position(file),
            in.getLong(),
            ChangeLayout.HEADER_BYTES + length);
    int bodyEnd = in.position() + available(length);
    in.limit(bodyEnd);
    Change change =
        switch (kind) {
          case ChangeLayout.INSERT -> insert(header);
          case ChangeLayout.EVENT -> event(header);
          default -> throw new IllegalArgumentException("unknown kind of change " + kind);
        };
    in.limit(end).position(bodyEnd);
    return change;
  }

  private LogPosition position(long file) {
    return new LogPosition(file, in.getLong(), in.getLong());
  }

  private Insert shortRow() {
    Insert previous = previousInsert;
    if (previous == null) {
      throw new IllegalArgumentException("a row follows no insert");
    }
    int start = in.position() - 1;
    LogPosition before = previous.start();
    long file = before.file();
    long offset = before.offset() + in.getInt();
    int row = in.getInt();
    int entryLength = in.getInt();
    long arrivalMs = previous.arrivalMs() + in.getInt();
    Column.Layout[] columns = layoutsOfRow(in.getInt());
    int targetAt = skipString();
    int timeAt = skip(Long.BYTES + rowValueBytes);
    for (int i = 0; rowValueBytes == 0 && i < columns.length; i++) {
      int width = columns[i].schema().width();
      skip(width == DataType.VARIABLE ? in.getInt() : width);
    }
    LogPosition next =
        entryLength == 0
            ? LogPosition.ofRow(file, offset, row + 1)
            : LogPosition.at(file, offset + entryLength);
    Change.Header header =
        new Change.Header(
            origin, LogPosition.ofRow(file, offset, row), next, arrivalMs, in.position() - start);
    previousInsert = new Insert(header, targetAt, 1, data, timeAt, columns, null);
    return previousInsert;
  }

  private Column.Layout[] layoutsOfRow(int place) {
    if (place != rowLayoutsPlace || rowLayouts.length == 0) {
      Column.Schema[] found = schemasByPlace.get(place);
      if (found == null) {
        throw new IllegalArgumentException("a row refers to columns that no insert has");
      }
      rowLayouts =
          layoutsByPlace.computeIfAbsent(
              place,
              first ->
                  Arrays.stream(found)
                      .map(schema -> Column.Layout.ofShortRows(schema, data))
                      .toArray(Column.Layout[]::new));
      rowLayoutsPlace = place;
      rowValueBytes = 0;
      for (Column.Schema column : found) {
        if (column.width() == DataType.VARIABLE) {
          rowValueBytes = 0;
          break;
        }
        rowValueBytes += column.width();
      }
    }
    return rowLayouts;
  }

  private Change event(Change.Header header) {
    Event event = Codec.decode(in, Event.class);
    return switch (event.kind()) {
      case DELETE, DROP_DATABASE -> new Delete(header, event);
      case LOAD, UNOBSERVED, UNCERTAIN_DELETE -> new Notice(header, event);
    };
  }

  private Insert insert(Change.Header header) {
    int targetAt = skipString();
    int rows = in.getInt();
    int place = in.position() - batchAt;
    readSchemas(available(in.getInt()));
    if (rows == 1) {
      schemasByPlace.put(place, schemas);
    }
    int timesAt = skip((long) Long.BYTES * rows);
    Column.Layout[] layouts = new Column.Layout[schemas.length];
    Column[] columns = new Column[schemas.length];
    for (int i = 0; i < columns.length; i++) {
      int nullsAt = in.get() == 0 ? Column.NO_NULLS : skip(rows / 8 + 1);
      int valuesAt = in.position();
      layouts[i] =
          new Column.Layout(
              schemas[i], schemas[i].type(), data, rows, nullsAt, skipCells(schemas[i], rows));
      columns[i] = new Column(layouts[i], valuesAt);
    }
    previousInsert = new Insert(header, targetAt, rows, data, timesAt, layouts, List.of(columns));
    return previousInsert;
  }

  private void readSchemas(int count) {
    int at = in.position();
    if (count == schemas.length
        && schemasLength <= in.remaining()
        && Arrays.equals(
            data, at, at + schemasLength, data, schemasAt, schemasAt + schemasLength)) {
      skip(schemasLength);
      return;
    }
    schemas = new Column.Schema[count];
    for (int i = 0; i < count; i++) {
      schemas[i] = schema(string(), in.get());
    }
    schemasAt = at;
    schemasLength = in.position() - at;
  }

  private Column.Schema schema(String name, byte code) {
    DataType type = DataType.ofCode(code);
    if (type == null) {
      throw new IllegalArgumentException("unknown column type " + code);
    }
    return new Column.Schema(name, TSDataType.deserialize(code), type.width(), category());
  }

  private Column.Category category() {
    byte code = in.get();
    return switch (code) {
      case ChangeLayout.TAG -> Column.Category.TAG;
      case ChangeLayout.FIELD -> Column.Category.FIELD;
      case ChangeLayout.ATTRIBUTE -> Column.Category.ATTRIBUTE;
      default -> throw new IllegalArgumentException("unknown column category " + code);
    };
  }

  /** Returns the cells of a {@link Column.Layout}. */
  private int[] skipCells(Column.Schema schema, int rows) {
    if (schema.width() != DataType.VARIABLE) {
      skip((long) schema.width() * rows);
      return Column.NO_CELLS;
    }
    int valuesAt = in.position();
    int[] cells = new int[rows];
    for (int row = 0; row < rows; row++) {
      cells[row] = in.position() - valuesAt;
      skip(in.getInt());
    }
    return cells;
  }

  private String string() {
    int length = in.getInt();
    return new String(data, skip(length), length, UTF_8);
  }

  /** Returns where its length is. */
  private int skipString() {
    return skip(in.getInt()) - Integer.BYTES;
  }

  /** Returns where the skipped bytes start. */
  private int skip(long bytes) {
    int at = in.position();
    in.position(at + available(bytes));
    return at;
  }

  private int available(long bytes) {
    if (bytes < 0 || bytes > in.remaining()) {
      throw new BufferUnderflowException();
    }
    return (int) bytes;
  }
}
