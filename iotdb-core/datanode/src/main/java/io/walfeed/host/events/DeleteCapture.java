package io.walfeed.host.events;

import io.walfeed.host.support.RunningAgent;
import io.walfeed.host.weave.HostMethod;
import io.walfeed.log.EventIntent;
import io.walfeed.log.RegionTap;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.RequestType;
import java.util.List;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.pipe.PipeEnrichedDeleteDataNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.DeleteDataNode;
import org.apache.iotdb.db.storageengine.dataregion.DataRegion;
import org.jspecify.annotations.Nullable;

/**
 * Journals one delete that originated on this DataNode, once IoTDB has applied it. The region's
 * other local writes wait meanwhile, so its position in the stream is exact.
 */
public final class DeleteCapture {
  /**
   * Whether this thread is applying replicated writes. A delete's search index cannot tell, since
   * some releases lose it before the state machine.
   */
  private static final ThreadLocal<Boolean> REPLICATING = ThreadLocal.withInitial(() -> false);

  private final EventIntent intent;
  private final List<Event> ifApplied;
  private final List<Event> ifFailed;

  private DeleteCapture(RegionTap tap, List<Event> ifApplied) {
    this.ifApplied = ifApplied;
    this.ifFailed = ifApplied.stream().map(DeleteCapture::uncertain).toList();
    this.intent = tap.beginDeleteOrLoad(ifFailed);
  }

  private static Event uncertain(Event event) {
    return event.kind() == Event.Kind.DELETE ? event.withKind(Event.Kind.UNCERTAIN_DELETE) : event;
  }

  /** Null unless the request is a local delete in a region that some group reads. */
  public static @Nullable DeleteCapture begin(Object written, DataRegion region) {
    Object request =
        written instanceof PipeEnrichedDeleteDataNode
            ? HostMethod.DELETE_FROM_PIPE.call(written)
            : written;
    if (!(request instanceof DeleteDataNode || isTableDelete(request)) || REPLICATING.get()) {
      return null;
    }
    RegionTap tap = EventCapture.tapOf(region);
    if (tap == null) {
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
    return events.isEmpty() ? null : new DeleteCapture(tap, events);
  }

  private static boolean isTableDelete(Object request) {
    return RunningAgent.profile().tableModel() && TableDeleteEvents.isDelete(request);
  }

  /** The status is null if the host threw. A delete that fails may have been applied in part. */
  public void end(@Nullable TSStatus status) {
    boolean applied = status != null && status.getCode() == RequestType.STATUS_OK;
    RunningAgent.withBroker(
        "record a delete", broker -> intent.resolve(applied ? ifApplied : ifFailed));
  }

  public static void replicating(boolean inside) {
    REPLICATING.set(inside);
  }

  public static final class AroundReplication {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter() {
      replicating(true);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit() {
      replicating(false);
    }
  }

  public static final class AroundWrite {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static @Nullable DeleteCapture enter(
        @Advice.Argument(0) Object request, @Advice.FieldValue("region") DataRegion region) {
      return begin(request, region);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit(
        @Advice.Enter @Nullable DeleteCapture begun,
        @Advice.Argument(0) Object request,
        @Advice.FieldValue("region") DataRegion region,
        @Advice.Return @Nullable TSStatus status) {
      // The region's first group may have started meanwhile.
      DeleteCapture delete = begun != null ? begun : begin(request, region);
      if (delete != null) {
        delete.end(status);
      }
    }
  }
}
