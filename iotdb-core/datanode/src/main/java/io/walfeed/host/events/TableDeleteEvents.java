package io.walfeed.host.events;

import io.walfeed.host.support.PrivateFields;
import io.walfeed.host.support.TableCatalog;
import io.walfeed.protocol.Event;
import java.util.ArrayList;
import java.util.List;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.RelationalDeleteDataNode;
import org.apache.iotdb.db.storageengine.dataregion.modification.IDPredicate;
import org.apache.iotdb.db.storageengine.dataregion.modification.TableDeletionEntry;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.jspecify.annotations.Nullable;

/** Converts a delete of the table model into events. */
final class TableDeleteEvents {
  private TableDeleteEvents() {}

  static boolean isDelete(Object request) {
    return request instanceof RelationalDeleteDataNode;
  }

  static List<Event> describe(Object request, String database) {
    RelationalDeleteDataNode delete = (RelationalDeleteDataNode) request;
    if (delete.getDatabaseName() != null && !delete.getDatabaseName().equals(database)) {
      return List.of();
    }
    List<Event> events = new ArrayList<>();
    for (TableDeletionEntry entry : delete.getModEntries()) {
      List<Event.TagMatch> tags = new ArrayList<>();
      IDPredicate devices =
          PrivateFields.read(entry.getPredicate(), "idPredicate", IDPredicate.class);
      addMatches(devices, TableCatalog.tagNames(database, entry.getTableName()), tags);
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
      for (Object part : PrivateFields.read(predicate, "predicates", Iterable.class)) {
        addMatches(part, names, into);
      }
    } else if (predicate instanceof IDPredicate.SegmentExactMatch) {
      int index = PrivateFields.read(predicate, "segmentIndex", Integer.class) - 1;
      into.add(match(index, names, PrivateFields.read(predicate, "pattern")));
    } else if (predicate instanceof IDPredicate.FullExactMatch) {
      IDeviceID device = PrivateFields.read(predicate, "deviceID", IDeviceID.class);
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
}
