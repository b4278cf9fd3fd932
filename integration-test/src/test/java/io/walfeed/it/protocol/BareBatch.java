package io.walfeed.it.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertFalse;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.List;

/** Decodes a batch, written from docs/reference/protocol.md alone. */
final class BareBatch {
  private record Column(String name, byte type, byte category) {}

  /** Each row as its target, its time and its cells, and each event as its kind and scope. */
  final List<String> lines = new ArrayList<>();

  /** Each change's position and end, as JSON. */
  final List<JsonObject> bounds = new ArrayList<>();

  private final ByteBuffer in;
  private long file;
  private long offset;

  BareBatch(byte[] batch) {
    in = ByteBuffer.wrap(batch);
    while (in.hasRemaining()) {
      byte kind = in.get();
      if (kind == 3) {
        shortRow();
      } else {
        change(kind);
      }
    }
  }

  private void bound(long at, long item) {
    bounds.add(
        JsonParser.parseString("{file:%s,offset:%s,item:%s}".formatted(file, at, item))
            .getAsJsonObject());
  }

  private void change(byte kind) {
    byte[] body = new byte[in.getInt()];
    file = in.getLong();
    long newOffset = in.getLong();
    bound(newOffset, in.getLong());
    bound(in.getLong(), in.getLong());
    in.getLong();
    in.get(body);
    if (kind == 1) {
      offset = newOffset;
      insert(ByteBuffer.wrap(body));
    } else {
      JsonObject event = BareClient.messageIn(body);
      lines.add(
          event.get("kind").getAsString() + " " + event.get("table") + " " + event.get("tags"));
    }
  }

  private void insert(ByteBuffer body) {
    String target = string(body);
    int count = body.getInt();
    List<Column> columns = columns(body);
    List<StringBuilder> rows = new ArrayList<>();
    for (int row = 0; row < count; row++) {
      rows.add(new StringBuilder(target + " " + body.getLong()));
    }
    for (Column column : columns) {
      byte[] nulls = new byte[body.get() == 0 ? 0 : count / 8 + 1];
      body.get(nulls);
      for (int row = 0; row < count; row++) {
        String cell = cell(column, body);
        rows.get(row).append(BitSet.valueOf(nulls).get(row) ? "" : cell);
      }
    }
    assertFalse(body.hasRemaining());
    rows.forEach(row -> lines.add(row.toString()));
  }

  private void shortRow() {
    offset += in.getInt();
    long item = (1L << 32) + in.getInt();
    int entryLength = in.getInt();
    bound(offset, item);
    bound(offset + entryLength, entryLength == 0 ? item + 1 : 0);
    in.getInt();
    List<Column> columns = columns(in.duplicate().position(in.getInt()));
    StringBuilder row = new StringBuilder(string(in) + " " + in.getLong());
    columns.forEach(column -> row.append(cell(column, in)));
    lines.add(row.toString());
  }

  private static List<Column> columns(ByteBuffer from) {
    List<Column> columns = new ArrayList<>();
    for (int left = from.getInt(); left > 0; left--) {
      columns.add(new Column(string(from), from.get(), from.get()));
    }
    return columns;
  }

  private static String cell(Column column, ByteBuffer from) {
    Object value =
        switch (column.type) {
          case 0 -> from.get() != 0;
          case 1, 9 -> from.getInt();
          case 2, 8 -> from.getLong();
          case 3 -> from.getFloat();
          case 4 -> from.getDouble();
          case 5, 11 -> string(from);
          case 10 -> HexFormat.of().formatHex(BareClient.bytes(from));
          default -> throw new AssertionError("type " + column.type);
        };
    return " " + (column.category == 0 ? "#" : "") + column.name + "=" + value;
  }

  private static String string(ByteBuffer from) {
    return new String(BareClient.bytes(from), UTF_8);
  }
}
