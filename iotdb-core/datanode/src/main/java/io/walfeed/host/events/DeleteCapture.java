package io.walfeed.host.events;

import io.walfeed.host.support.CurrentWrite;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.host.weave.HostMethod;
import io.walfeed.log.EventIntent;
import io.walfeed.log.RegionTap;
import io.walfeed.log.WriteOrigin;
import io.walfeed.protocol.Event;
import java.util.List;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.pipe.PipeEnrichedDeleteDataNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.DeleteDataNode;
import org.apache.iotdb.db.storageengine.dataregion.DataRegion;
import org.jspecify.annotations.Nullable;

/**
 * Journals one delete, once IoTDB has applied it. Its origin's other writes to the region wait
 * meanwhile, so its position among them is exact. A replicated one is kept for a takeover.
 */
public final class DeleteCapture {
  private final WriteOrigin origin;
  private final EventIntent intent;
  private final List<Event> ifApplied;
  private final List<Event> ifFailed;

  private DeleteCapture(RegionTap tap, WriteOrigin origin, List<Event> ifApplied) {
    this.origin = origin;
    this.ifApplied = ifApplied;
    this.ifFailed = ifApplied.stream().map(DeleteCapture::uncertain).toList();
    this.intent = tap.beginDeleteOrLoad(ifFailed);
  }

  private static Event uncertain(Event event) {
    return event.kind() == Event.Kind.DELETE ? event.withKind(Event.Kind.UNCERTAIN_DELETE) : event;
  }

  /**
   * Null unless the request is a delete that some group may have to be given from this DataNode.
   */
  static @Nullable DeleteCapture begin(Object written, DataRegion region, CurrentWrite write) {
    Object request =
        written instanceof PipeEnrichedDeleteDataNode
            ? HostMethod.DELETE_FROM_PIPE.call(written)
            : written;
    if (!(request instanceof DeleteDataNode || isTableDelete(request))) {
      return null;
    }
    RegionTap tap = EventCapture.tapOf(region);
    if (tap == null || !EventCapture.keepsChangesOf(write.origin().node())) {
      return null;
    }
    List<Event> events =
        EventCapture.describe(
            tap,
            name ->
                request instanceof DeleteDataNode delete
                    ? TreeDeleteEvents.describe(
                        delete.getPathList(),
                        delete.getDeleteStartTime(),
                        delete.getDeleteEndTime(),
                        name.database())
                    : TableDeleteEvents.describe(request, name.database()));
    return events.isEmpty() ? null : new DeleteCapture(tap, write.originIn(tap), events);
  }

  private static boolean isTableDelete(Object request) {
    return RunningAgent.profile().tableModel() && TableDeleteEvents.isDelete(request);
  }

  /** A delete that fails may have been applied in part. */
  void end(boolean applied) {
    RunningAgent.withBroker(
        "record a delete", broker -> intent.resolve(applied ? ifApplied : ifFailed, origin));
  }
}
