package io.walfeed.host;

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
 * Journals the deletes that this DataNode took, once the host has applied them. The region's other
 * local writes wait meanwhile, so the place in the stream is exact.
 */
public final class Deletes {
  /**
   * Whether this thread is applying a peer's writes. A delete's search index would not tell: some
   * releases lose it on the way to the state machine.
   */
  private static final ThreadLocal<Boolean> REPLICATING = ThreadLocal.withInitial(() -> false);

  private final EventIntent intent;
  private final List<Event> ifApplied;
  private final List<Event> otherwise;

  private Deletes(RegionTap tap, List<Event> ifApplied) {
    this.ifApplied = ifApplied;
    this.otherwise = ifApplied.stream().map(Deletes::uncertain).toList();
    this.intent = tap.begin(otherwise);
  }

  private static Event uncertain(Event event) {
    return event.kind() == Event.Kind.DELETE ? event.withKind(Event.Kind.UNCERTAIN_DELETE) : event;
  }

  /** Null for any other request, and for a peer's delete. */
  public static @Nullable Deletes begin(Object written, DataRegion region) {
    Object request =
        written instanceof PipeEnrichedDeleteDataNode
            ? HostMethod.DELETE_FROM_PIPE.call(written)
            : written;
    if (!(request instanceof DeleteDataNode || isTableDelete(request)) || REPLICATING.get()) {
      return null;
    }
    RegionTap tap = Events.tapOf(region);
    if (tap == null) {
      return null;
    }
    List<Event> events =
        Events.describe(
            tap,
            name ->
                request instanceof DeleteDataNode delete
                    ? TreeDeletes.describe(
                        delete.getPathList(),
                        delete.getDeleteStartTime(),
                        delete.getDeleteEndTime(),
                        name.database())
                    : TableDeletes.describe(request, name.database()));
    return events.isEmpty() ? null : new Deletes(tap, events);
  }

  private static boolean isTableDelete(Object request) {
    return Agent.profile().tableModel() && TableDeletes.isDelete(request);
  }

  /** The status is null if the host threw. A delete that fails may have been applied in part. */
  public void end(@Nullable TSStatus status) {
    boolean applied = status != null && status.getCode() == RequestType.STATUS_OK;
    Lifecycle.withBroker(
        "record a delete", broker -> intent.resolve(applied ? ifApplied : otherwise));
  }

  public static void replicating(boolean inside) {
    REPLICATING.set(inside);
  }

  static final class AroundReplication {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter() {
      replicating(true);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit() {
      replicating(false);
    }
  }

  static final class AroundWrite {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static @Nullable Deletes enter(
        @Advice.Argument(0) Object request, @Advice.FieldValue("region") DataRegion region) {
      return begin(request, region);
    }

    @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
    static void exit(
        @Advice.Enter @Nullable Deletes begun,
        @Advice.Argument(0) Object request,
        @Advice.FieldValue("region") DataRegion region,
        @Advice.Return @Nullable TSStatus status) {
      // The region's first group may have started meanwhile.
      Deletes delete = begun != null ? begun : begin(request, region);
      if (delete != null) {
        delete.end(status);
      }
    }
  }
}
