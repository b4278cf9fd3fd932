package io.walfeed.wal;

import static io.walfeed.wal.WalFixture.PLAN;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.iotdb.commons.path.MeasurementPath;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.DeleteDataNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.RelationalDeleteDataNode;
import org.apache.iotdb.db.storageengine.dataregion.flush.NotifyFlushMemTable;
import org.apache.iotdb.db.storageengine.dataregion.memtable.PrimitiveMemTable;
import org.apache.iotdb.db.storageengine.dataregion.modification.DeletionPredicate;
import org.apache.iotdb.db.storageengine.dataregion.modification.IDPredicate;
import org.apache.iotdb.db.storageengine.dataregion.modification.TableDeletionEntry;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.apache.tsfile.file.metadata.StringArrayDeviceID;
import org.apache.tsfile.read.common.TimeRange;
import org.apache.tsfile.write.schema.IMeasurementSchema;

/** Entries that are not inserts, made by the host's own code. */
public final class OtherEntries {
  private OtherEntries() {}

  public static List<byte[]> all() {
    return List.of(
        WalFixture.separator(),
        treeDelete(),
        tableDelete(new IDPredicate.NOP()),
        tableDelete(
            new IDPredicate.And(
                new IDPredicate.SegmentExactMatch("long ".repeat(40), 1),
                new IDPredicate.And(new IDPredicate.SegmentExactMatch(null, 200)),
                new IDPredicate.FullExactMatch(device("t", null, "b")))),
        WalFixture.entry(1, new NotifyFlushMemTable()),
        WalFixture.entry(1, new PrimitiveMemTable("root.db", "1")),
        snapshot(),
        oldSnapshot());
  }

  public static byte[] treeDelete() {
    List<MeasurementPath> paths =
        List.of(
            new MeasurementPath(new String[] {"root", "db", "d", "s"}),
            new MeasurementPath(new String[] {"root", "db", "**"}));
    return WalFixture.local(new DeleteDataNode(PLAN, paths, 3, 9));
  }

  public static byte[] tableDelete(IDPredicate predicate) {
    List<TableDeletionEntry> deletions =
        List.of(
            new TableDeletionEntry(
                new DeletionPredicate("t", predicate, List.of("a", "ü")), new TimeRange(3, 9)),
            new TableDeletionEntry(new DeletionPredicate("t"), new TimeRange(-1, 1)));
    return WalFixture.local(new RelationalDeleteDataNode(PLAN, deletions, "db"));
  }

  /** Every type, aligned and not, with nulls and with deleted rows. */
  public static byte[] snapshot() {
    PrimitiveMemTable table = new PrimitiveMemTable("root.db", "1");
    List<IMeasurementSchema> schemas = new ArrayList<>();
    Inserts.TYPES.forEach(
        type -> schemas.add(Inserts.Column.field("s" + type.ordinal(), type).schema()));
    Random random = new Random(1);
    for (int time = 0; time < 10; time++) {
      Object[] values = Inserts.TYPES.stream().map(type -> Inserts.value(random, type)).toArray();
      table.write(device("root.db", "plain"), schemas, time, values);
      values[time] = null;
      table.writeAlignedRow(device("root.db", "aligned"), schemas, time, values);
      table.writeAlignedRow(device("t", null, "b"), schemas, time, values);
    }
    table.delete(new TableDeletionEntry(new DeletionPredicate("t"), new TimeRange(2, 4)));
    return WalFixture.entry(1, table);
  }

  /** The host only reads this kind, so it is a new one with its device written the old way. */
  public static byte[] oldSnapshot() {
    PrimitiveMemTable table = new PrimitiveMemTable("root.db", "1");
    IMeasurementSchema schema = Inserts.Column.field("s", Inserts.TYPES.get(1)).schema();
    table.write(device("root.db", "d"), List.of(schema), 1, new Object[] {7});
    byte[] current = WalFixture.entry(1, table);
    int deviceAt = 9 + 1 + 52 + 4;
    int deviceEnd = deviceAt + 1 + (1 + 7) + (1 + 1);
    return ByteBuffer.allocate(current.length + 2)
        .put(current, 0, deviceAt)
        .putInt(9)
        .put(new byte[] {'r', 'o', 'o', 't', '.', 'd', 'b', '.', 'd'})
        .put(current, deviceEnd, current.length - deviceEnd)
        .put(0, (byte) 3)
        .array();
  }

  private static IDeviceID device(String... segments) {
    return new StringArrayDeviceID(segments);
  }
}
