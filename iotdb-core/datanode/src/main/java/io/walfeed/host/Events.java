package io.walfeed.host;

import io.walfeed.protocol.Event;
import io.walfeed.wal.RegionName;
import io.walfeed.wal.RegionTap;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.common.rpc.thrift.TConsensusGroupId;
import org.apache.iotdb.common.rpc.thrift.TConsensusGroupType;
import org.apache.iotdb.commons.path.PartialPath;
import org.apache.iotdb.commons.schema.table.TsTable;
import org.apache.iotdb.commons.schema.table.column.TsTableColumnSchema;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.pipe.PipeEnrichedDeleteDataNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.DeleteDataNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.RelationalDeleteDataNode;
import org.apache.iotdb.db.schemaengine.table.DataNodeTableCache;
import org.apache.iotdb.db.storageengine.dataregion.DataRegion;
import org.apache.iotdb.db.storageengine.dataregion.modification.IDPredicate;
import org.apache.iotdb.db.storageengine.dataregion.modification.TableDeletionEntry;
import org.apache.iotdb.db.storageengine.dataregion.tsfile.TsFileResource;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Records what changes a region's data other than by inserts. */
public final class Events {
  private static final Logger LOG = LoggerFactory.getLogger(Events.class);

  /** A load of more devices than this is reported for the whole database. */
  private static final int MOST_LOADED_DEVICES = 1000;

  private Events() {}

  /**
   * A replicated request comes wrapped in a batch, so a bare delete originated here. It is recorded
   * before it is applied, as the WAL would, while the region's other local writes wait.
   */
  public static void beforeWrite(Object request, DataRegion region) {
    if (request instanceof PipeEnrichedDeleteDataNode piped) {
      beforeWrite(piped.getDeleteDataNode(), region);
    } else if (request instanceof DeleteDataNode delete) {
      record(region.getDataRegionId(), name -> List.of(treeDelete(delete)));
    } else if (request instanceof RelationalDeleteDataNode delete) {
      record(region.getDataRegionId(), name -> tableDeletes(delete, name.database()));
    }
  }

  public static void afterLoad(DataRegion region, TsFileResource file) {
    record(region.getDataRegionId(), name -> loads(file, name));
  }

  public static void beforeDrop(TConsensusGroupId id) {
    if (id.getType() == TConsensusGroupType.DataRegion) {
      record(Integer.toString(id.getId()), name -> whole(Event.Kind.DROP_DATABASE, name));
    }
  }

  private static void record(String region, Function<RegionName, List<Event>> describe) {
    Lifecycle.withBroker(
        "record an event",
        broker -> {
          RegionTap tap = broker.subscribedTap(Integer.parseInt(region));
          if (tap != null) {
            describeSafely(describe, tap.log().name()).forEach(tap::record);
          }
        });
  }

  private static List<Event> describeSafely(
      Function<RegionName, List<Event>> describe, RegionName name) {
    try {
      return describe.apply(name);
    } catch (RuntimeException e) {
      LOG.error("Walfeed: cannot tell what has changed in {}", name, e);
      return whole(Event.Kind.UNOBSERVED, name);
    }
  }

  private static List<Event> whole(Event.Kind kind, RegionName name) {
    return List.of(Event.ofRegion(kind, name.database(), name.tableModel()));
  }

  private static Event treeDelete(DeleteDataNode delete) {
    return new Event(
        Event.Kind.DELETE,
        delete.getPathList().stream().map(PartialPath::getFullPath).toList(),
        null,
        List.of(),
        List.of(),
        delete.getDeleteStartTime(),
        delete.getDeleteEndTime());
  }

  private static List<Event> tableDeletes(RelationalDeleteDataNode delete, String database) {
    if (delete.getDatabaseName() != null && !delete.getDatabaseName().equals(database)) {
      return List.of();
    }
    List<Event> events = new ArrayList<>();
    for (TableDeletionEntry entry : delete.getModEntries()) {
      List<Event.TagMatch> tags = new ArrayList<>();
      IDPredicate devices = Fields.read(entry.getPredicate(), "idPredicate", IDPredicate.class);
      addMatches(devices, tagNames(database, entry.getTableName()), tags);
      events.add(
          new Event(
              Event.Kind.DELETE,
              List.of(),
              entry.getTableName(),
              tags,
              entry.getPredicate().getMeasurementNames(),
              entry.getStartTime(),
              entry.getEndTime()));
    }
    return events;
  }

  /** A device's first segment is its table's name, and its tags follow. */
  private static void addMatches(Object predicate, List<String> names, List<Event.TagMatch> into) {
    if (predicate instanceof IDPredicate.And) {
      for (Object part : Fields.read(predicate, "predicates", Iterable.class)) {
        addMatches(part, names, into);
      }
    } else if (predicate instanceof IDPredicate.SegmentExactMatch) {
      int index = Fields.read(predicate, "segmentIndex", Integer.class) - 1;
      into.add(match(index, names, Fields.read(predicate, "pattern")));
    } else if (predicate instanceof IDPredicate.FullExactMatch) {
      IDeviceID device = Fields.read(predicate, "deviceID", IDeviceID.class);
      for (int i = 0; i < Math.max(names.size(), device.segmentNum() - 1); i++) {
        into.add(match(i, names, i + 1 < device.segmentNum() ? device.segment(i + 1) : null));
      }
    } else if (!(predicate instanceof IDPredicate.NOP)) {
      throw new IllegalArgumentException("unknown condition " + predicate);
    }
  }

  private static Event.TagMatch match(int index, List<String> names, @Nullable Object value) {
    return new Event.TagMatch(
        index,
        index < names.size() ? names.get(index) : null,
        value == null ? null : value.toString());
  }

  /** Empty for a table that is being dropped. */
  private static List<String> tagNames(String database, String tableName) {
    TsTable table = DataNodeTableCache.getInstance().getTableInWrite(database, tableName);
    return table == null
        ? List.of()
        : table.getIdColumnSchemaList().stream().map(TsTableColumnSchema::getColumnName).toList();
  }

  private static List<Event> loads(TsFileResource file, RegionName name) {
    Set<IDeviceID> devices = file.getDevices();
    if (name.tableModel()) {
      return devices.stream()
          .map(IDeviceID::getTableName)
          .distinct()
          .map(table -> load(file, List.of(), table))
          .toList();
    }
    List<String> paths =
        devices.size() > MOST_LOADED_DEVICES
            ? List.of(name.database() + ".**")
            : devices.stream().map(device -> device + ".*").sorted().toList();
    return List.of(load(file, paths, null));
  }

  private static Event load(TsFileResource file, List<String> paths, @Nullable String table) {
    return new Event(
        Event.Kind.LOAD,
        paths,
        table,
        List.of(),
        List.of(),
        file.getFileStartTime(),
        file.getFileEndTime());
  }

  static final class BeforeWrite {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(
        @Advice.Argument(0) Object request, @Advice.FieldValue("region") DataRegion region) {
      beforeWrite(request, region);
    }
  }

  static final class AfterLoad {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(@Advice.This DataRegion region, @Advice.Argument(0) TsFileResource file) {
      afterLoad(region, file);
    }
  }

  static final class BeforeDrop {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.Argument(0) TConsensusGroupId id) {
      beforeDrop(id);
    }
  }
}
