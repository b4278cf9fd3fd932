package io.walfeed.host.events;

import io.walfeed.host.support.RunningAgent;
import io.walfeed.log.RegionTap;
import io.walfeed.protocol.Event;
import java.util.List;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.commons.consensus.DataRegionId;
import org.apache.iotdb.db.storageengine.StorageEngine;
import org.apache.iotdb.mpp.rpc.thrift.TInvalidateColumnCacheReq;

/**
 * Journals the drop of an ATTRIBUTE column. Dropping a FIELD column reaches the data regions as a
 * delete, but this does not.
 */
public final class AttributeDropCapture {
  private AttributeDropCapture() {}

  public static void columnDropped(TInvalidateColumnCacheReq column) {
    if (!column.isIsAttributeColumn()) {
      return;
    }
    Event drop =
        new Event(
            Event.Kind.DELETE,
            List.of(),
            column.getTableName(),
            List.of(),
            List.of(column.getColumnName()),
            Long.MIN_VALUE,
            Long.MAX_VALUE);
    RunningAgent.withBroker(
        "record the drop of an attribute",
        broker -> {
          for (DataRegionId region : StorageEngine.getInstance().getAllDataRegionIds()) {
            RegionTap tap = broker.subscribedTap(region.getId());
            if (tap != null && tap.log().name().database().equals(column.getDatabase())) {
              DatabaseDropCapture.report(broker, tap, drop);
            }
          }
        });
  }

  public static final class AfterColumnInvalidated {
    @Advice.OnMethodExit(suppress = Throwable.class)
    static void exit(@Advice.Argument(0) TInvalidateColumnCacheReq column) {
      columnDropped(column);
    }
  }
}
