package io.walfeed.flink;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.flink.WalfeedSplit.Cursor;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.util.function.BiConsumerWithException;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of splits and of the enumerator's state. A list is an int and its items. A position is
 * its string, which is empty for none. Flink stores the version beside the bytes.
 */
final class CheckpointFormat<T> implements SimpleVersionedSerializer<T> {
  static final CheckpointFormat<WalfeedSplit> SPLIT =
      new CheckpointFormat<>(CheckpointFormat::writeSplit, CheckpointFormat::readSplit);
  static final CheckpointFormat<EnumeratorState> ENUMERATOR =
      new CheckpointFormat<>(CheckpointFormat::writeState, CheckpointFormat::readState);

  private static final int VERSION = 1;

  private interface Writer<T> extends BiConsumerWithException<DataOutput, T, IOException> {}

  private interface Reader<T> extends FunctionWithException<DataInput, T, IOException> {}

  private final Writer<T> writer;
  private final Reader<T> reader;

  private CheckpointFormat(Writer<T> writer, Reader<T> reader) {
    this.writer = writer;
    this.reader = reader;
  }

  @Override
  public int getVersion() {
    return VERSION;
  }

  @Override
  public byte[] serialize(T value) throws IOException {
    DataOutputSerializer out = new DataOutputSerializer(256);
    writer.accept(out, value);
    return out.getCopyOfBuffer();
  }

  @Override
  public T deserialize(int version, byte[] bytes) throws IOException {
    if (version != VERSION) {
      throw new IOException(
          "the checkpoint has version %d of Walfeed's state, and this connector reads %d; upgrade it"
              .formatted(version, VERSION));
    }
    try {
      return reader.apply(new DataInputDeserializer(bytes));
    } catch (IOException | IllegalArgumentException e) {
      throw new IOException("Walfeed's state in the checkpoint is damaged: " + e, e);
    }
  }

  private static void writeState(DataOutput out, EnumeratorState state) throws IOException {
    out.writeUTF(state.topic());
    out.writeUTF(state.group());
    out.writeBoolean(state.bounded());
    out.writeBoolean(state.started());
    writeList(out, state.regions(), DataOutput::writeInt);
    writeList(out, state.unreadParts(), DataOutput::writeInt);
    writeList(out, state.unassigned(), CheckpointFormat::writeSplit);
  }

  private static EnumeratorState readState(DataInput in) throws IOException {
    return new EnumeratorState(
        in.readUTF(),
        in.readUTF(),
        in.readBoolean(),
        in.readBoolean(),
        readList(in, DataInput::readInt),
        readList(in, DataInput::readInt),
        readList(in, CheckpointFormat::readSplit));
  }

  private static void writeSplit(DataOutput out, WalfeedSplit split) throws IOException {
    writeList(out, split.cursors(), CheckpointFormat::writeCursor);
  }

  private static WalfeedSplit readSplit(DataInput in) throws IOException {
    return new WalfeedSplit(readList(in, CheckpointFormat::readCursor));
  }

  private static void writeCursor(DataOutput out, Cursor cursor) throws IOException {
    out.writeInt(cursor.stream().node());
    out.writeInt(cursor.stream().region());
    out.writeLong(cursor.stream().incarnation());
    out.writeUTF(Objects.toString(cursor.position(), ""));
    out.writeUTF(Objects.toString(cursor.stop(), ""));
  }

  private static Cursor readCursor(DataInput in) throws IOException {
    RegionStream stream = new RegionStream(in.readInt(), in.readInt(), in.readLong());
    return new Cursor(stream, readPosition(in), readPosition(in));
  }

  private static @Nullable Position readPosition(DataInput in) throws IOException {
    String text = in.readUTF();
    return text.isEmpty() ? null : Position.parse(text);
  }

  private static <I> void writeList(DataOutput out, List<I> items, Writer<I> item)
      throws IOException {
    out.writeInt(items.size());
    for (I one : items) {
      item.accept(out, one);
    }
  }

  private static <I> List<I> readList(DataInput in, Reader<I> item) throws IOException {
    List<I> items = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      items.add(item.apply(in));
    }
    return items;
  }
}
