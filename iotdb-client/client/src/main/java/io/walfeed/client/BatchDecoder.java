package io.walfeed.client;

import static java.nio.charset.StandardCharsets.UTF_8;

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
import java.util.List;
import org.apache.tsfile.enums.TSDataType;

/** Checks a batch against {@link ChangeLayout} and lays views over it. No value is copied. */
final class BatchDecoder {
  private static final int[] NO_CELLS = {};

  private final Replies.Batch batch;
  private final RegionStream stream;
  private final ByteBuffer in;
  private final byte[] data;

  // Neighbours mostly have the same columns, so their names are decoded once.
  private Column.Schema[] schemas = {};
  private int schemasAt;
  private int schemasLength;

  private BatchDecoder(Replies.Batch batch, ByteBuffer buffer) {
    this.batch = batch;
    this.stream = RegionStream.of(batch.stream());
    this.data = buffer.array();
    this.in = ByteBuffer.wrap(data, buffer.arrayOffset() + buffer.position(), buffer.remaining());
  }

  /** The changes keep the buffer's array, which nobody may write to afterwards. */
  static List<Change> decode(Replies.Batch batch, ByteBuffer buffer) {
    try {
      return new BatchDecoder(batch, buffer).changes();
    } catch (IllegalArgumentException | BufferUnderflowException e) {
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

  private List<Change> changes() {
    List<Change> changes = new ArrayList<>();
    int end = in.limit();
    while (in.hasRemaining()) {
      byte kind = in.get();
      int length = in.getInt();
      long file = in.getLong();
      Change.Header header =
          new Change.Header(
              position(file),
              position(file),
              in.getLong(),
              batch.database(),
              batch.tableModel(),
              ChangeLayout.HEADER_BYTES + length);
      int bodyEnd = in.position() + available(length);
      in.limit(bodyEnd);
      changes.add(
          switch (kind) {
            case ChangeLayout.INSERT -> insert(header);
            case ChangeLayout.EVENT -> event(header);
            default -> throw new IllegalArgumentException("unknown kind of change " + kind);
          });
      in.limit(end).position(bodyEnd);
    }
    return changes;
  }

  private Position position(long file) {
    return new Position(stream, new LogPosition(file, in.getLong(), in.getLong()), batch.epoch());
  }

  private Change event(Change.Header header) {
    Event event = Codec.decode(in, Event.class);
    return switch (event.kind()) {
      case DELETE, DROP_DATABASE -> new Delete(header, event);
      case LOAD, UNOBSERVED, UNCERTAIN_DELETE -> new Notice(header, event);
    };
  }

  private Insert insert(Change.Header header) {
    String target = string();
    int rows = in.getInt();
    readSchemas(available(in.getInt()));
    int timesAt = skip((long) Long.BYTES * rows);
    Column[] columns = new Column[schemas.length];
    for (int i = 0; i < columns.length; i++) {
      columns[i] = column(schemas[i], rows);
    }
    return new Insert(header, target, rows, data, timesAt, List.of(columns));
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
      schemas[i] = new Column.Schema(string(), TSDataType.deserialize(in.get()), category());
    }
    schemasAt = at;
    schemasLength = in.position() - at;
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

  private Column column(Column.Schema schema, int rows) {
    int nullsAt = in.get() == 0 ? Column.NO_NULLS : skip(rows / 8 + 1);
    int valuesAt = in.position();
    int[] cells = NO_CELLS;
    DataType type = DataType.ofCode(schema.type().serialize());
    if (type == null) {
      throw new IllegalArgumentException("unknown column type " + schema.type());
    }
    if (type.width() == DataType.VARIABLE) {
      cells = new int[rows];
      for (int row = 0; row < rows; row++) {
        cells[row] = in.position();
        skip(in.getInt());
      }
    } else {
      skip((long) type.width() * rows);
    }
    return new Column(schema, data, rows, nullsAt, valuesAt, cells);
  }

  private String string() {
    int length = in.getInt();
    return new String(data, skip(length), length, UTF_8);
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
