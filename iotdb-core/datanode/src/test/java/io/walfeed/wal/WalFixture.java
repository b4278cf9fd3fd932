package io.walfeed.wal;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.List;
import java.util.function.ObjLongConsumer;
import java.util.stream.LongStream;
import org.apache.iotdb.commons.path.PartialPath;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.PlanNodeId;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.ContinuousSameSearchIndexSeparatorNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.InsertRowNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.InsertTabletNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.SearchNode;
import org.apache.iotdb.db.storageengine.dataregion.wal.buffer.IWALByteBufferView;
import org.apache.iotdb.db.storageengine.dataregion.wal.buffer.WALEntryValue;
import org.apache.iotdb.db.storageengine.dataregion.wal.buffer.WALInfoEntry;
import org.apache.iotdb.db.storageengine.dataregion.wal.io.WALMetaData;
import org.apache.iotdb.db.storageengine.dataregion.wal.io.WALWriter;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.schema.MeasurementSchema;

/** WAL entries and files, made by the host's own code. */
public final class WalFixture {
  public static final PlanNodeId PLAN = new PlanNodeId("");

  private WalFixture() {}

  /** A local tree row with one INT64 measurement, "s". */
  public static byte[] row(String device, long time, long value) {
    return local(
        new InsertRowNode(
            PLAN,
            path(device),
            false,
            new String[] {"s"},
            new TSDataType[] {TSDataType.INT64},
            new MeasurementSchema[] {new MeasurementSchema("s", TSDataType.INT64)},
            time,
            new Object[] {value},
            false));
  }

  /** A local tree tablet with one INT64 measurement, "s". Times count up, and values equal them. */
  public static byte[] tablet(String device, long firstTime, int rows) {
    long[] times = LongStream.range(firstTime, firstTime + rows).toArray();
    return tablet(device, times, new String[] {"s"}, TSDataType.INT64, new Object[] {times});
  }

  /** A local tree tablet whose columns, arrays of primitives, all have one type. */
  public static byte[] tablet(
      String device, long[] times, String[] names, TSDataType type, Object[] columns) {
    TSDataType[] types = new TSDataType[names.length];
    MeasurementSchema[] schemas = new MeasurementSchema[names.length];
    for (int i = 0; i < names.length; i++) {
      types[i] = type;
      schemas[i] = new MeasurementSchema(names[i], type);
    }
    return local(
        new InsertTabletNode(
            PLAN, path(device), false, names, types, schemas, times, null, columns, times.length));
  }

  public static byte[] separator() {
    return entry(-1, new ContinuousSameSearchIndexSeparatorNode());
  }

  /** The entry of an insert or a delete that this node originated. */
  public static <N extends SearchNode & WALEntryValue> byte[] local(N node) {
    node.setSearchIndex(1);
    return entry(1, node);
  }

  /** The same entry as a follower logs it. */
  public static byte[] replicated(byte[] entry) {
    return ByteBuffer.wrap(entry.clone()).putLong(11, -1).array();
  }

  public static byte[] entry(long memTableId, WALEntryValue value) {
    Sink sink = new Sink();
    new WALInfoEntry(memTableId, value).serialize(sink);
    return sink.bytes.toByteArray();
  }

  /** A device path or a table name, taken as it is. */
  public static PartialPath path(String name) {
    return new PartialPath(name, false);
  }

  public static byte[] concat(List<byte[]> entries) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    entries.forEach(all::writeBytes);
    return all.toByteArray();
  }

  /** Writes a whole file, cut into segments of that size wherever the cuts fall. */
  public static Path write(
      Path file, List<byte[]> entries, int segmentBytes, boolean lz4, boolean sealed)
      throws IOException {
    try (Writer writer = new Writer(file, lz4)) {
      writer.add(entries).flushInSegmentsOf(segmentBytes);
      if (sealed) {
        writer.seal();
      }
    }
    return file;
  }

  /** A file that grows step by step. Closing it without sealing leaves it as a crash would. */
  public static final class Writer implements AutoCloseable {
    private final HostWriter host;
    private final boolean lz4;
    private final ArrayDeque<ByteBuffer> unwritten = new ArrayDeque<>();
    private int unwrittenBytes;
    private ObjLongConsumer<ByteBuffer> hook = (segment, offset) -> {};

    /** Even with {@code lz4}, the host compresses only segments of more than 32 KiB. */
    public Writer(Path file, boolean lz4) throws IOException {
      this.host = new HostWriter(file);
      this.lz4 = lz4;
    }

    /** Is given each segment and its offset, as the agent's advice is. */
    public void onSegment(ObjLongConsumer<ByteBuffer> advice) {
      hook = advice;
    }

    /** Buffers entries; nothing reaches the file yet. */
    public Writer add(List<byte[]> entries) {
      for (byte[] entry : entries) {
        unwritten.add(ByteBuffer.wrap(entry));
        unwrittenBytes += entry.length;
      }
      return this;
    }

    /** Writes these entries, and any that are buffered, as one segment. */
    public Writer segment(byte[]... entries) throws IOException {
      return add(List.of(entries)).flush(unwrittenBytes);
    }

    /** Writes that many of the buffered bytes as one segment. */
    public Writer flush(int bytes) throws IOException {
      ByteBuffer segment = ByteBuffer.allocate(bytes);
      WALMetaData ended = new WALMetaData();
      while (segment.hasRemaining()) {
        ByteBuffer entry = unwritten.element();
        int length = Math.min(entry.remaining(), segment.remaining());
        segment.put(entry.array(), entry.position(), length);
        if (!entry.position(entry.position() + length).hasRemaining()) {
          ended.add(unwritten.remove().capacity(), 1, 1);
        }
      }
      unwrittenBytes -= bytes;
      host.setCompressedByteBuffer(lz4 ? ByteBuffer.allocate(bytes + bytes / 100 + 64) : null);
      host.write(segment, ended);
      hook.accept(ByteBuffer.wrap(segment.array()), host.originalSize() - bytes);
      return this;
    }

    public Writer flushInSegmentsOf(int segmentBytes) throws IOException {
      while (unwrittenBytes > 0) {
        flush(Math.min(segmentBytes, unwrittenBytes));
      }
      return this;
    }

    /** The uncompressed bytes written so far. */
    public long logicalLength() {
      return host.originalSize();
    }

    /** Where the last segment ends in the file. */
    public long physicalLength() throws IOException {
      return host.getOffset();
    }

    /** Writes the end marker and the footer. What is still buffered is lost. */
    public void seal() throws IOException {
      host.close();
    }

    @Override
    public void close() throws IOException {
      host.abandon();
    }
  }

  private static final class HostWriter extends WALWriter {
    HostWriter(Path file) throws IOException {
      super(file.toFile());
    }

    void abandon() throws IOException {
      logStream.close();
    }
  }

  private static final class Sink extends IWALByteBufferView {
    final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    private void number(long value, int width) {
      for (int shift = 8 * (width - 1); shift >= 0; shift -= 8) {
        bytes.write((int) (value >> shift));
      }
    }

    @Override
    public void write(int b) {
      bytes.write(b);
    }

    @Override
    public void put(byte b) {
      bytes.write(b);
    }

    @Override
    public void put(byte[] source) {
      bytes.writeBytes(source);
    }

    @Override
    public void putChar(char value) {
      number(value, Character.BYTES);
    }

    @Override
    public void putShort(short value) {
      number(value, Short.BYTES);
    }

    @Override
    public void putInt(int value) {
      number(value, Integer.BYTES);
    }

    @Override
    public void putLong(long value) {
      number(value, Long.BYTES);
    }

    @Override
    public void putFloat(float value) {
      putInt(Float.floatToRawIntBits(value));
    }

    @Override
    public void putDouble(double value) {
      putLong(Double.doubleToRawLongBits(value));
    }

    @Override
    public int position() {
      return bytes.size();
    }
  }
}
