package io.walfeed.host.events;

import io.walfeed.broker.Broker;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.log.RegionName;
import io.walfeed.log.RegionTap;
import io.walfeed.log.WriteOrigin;
import io.walfeed.protocol.Event;
import java.util.List;
import net.bytebuddy.asm.Advice;
import org.apache.iotdb.common.rpc.thrift.TConsensusGroupId;
import org.apache.iotdb.common.rpc.thrift.TConsensusGroupType;
import org.apache.iotdb.commons.consensus.DataRegionId;
import org.apache.iotdb.consensus.common.Peer;
import org.apache.iotdb.consensus.iot.IoTConsensus;
import org.apache.iotdb.consensus.iot.IoTConsensusServerImpl;
import org.apache.iotdb.db.conf.IoTDBDescriptor;
import org.apache.iotdb.db.consensus.DataRegionConsensusImpl;

/**
 * Journals the drop of a database, which the ConfigNode tells every replica of. The replica with
 * the lowest id reports it. If that one is down, the next does too.
 */
public final class DatabaseDropCapture {
  private DatabaseDropCapture() {}

  public static void beforeRegionDeleted(TConsensusGroupId id) {
    RunningAgent.withBroker(
        "record the drop of a database",
        broker -> {
          RegionTap tap = broker.subscribedTap(id.getId());
          if (id.getType() == TConsensusGroupType.DataRegion && tap != null) {
            RegionName name = tap.log().name();
            report(
                broker,
                tap,
                Event.ofRegion(Event.Kind.DROP_DATABASE, name.database(), name.tableModel()));
          }
        });
  }

  /** Journals the drop. If a replica with a lower id is up, it counts as a copy of that one's. */
  static void report(Broker broker, RegionTap tap, Event drop) {
    int self = IoTDBDescriptor.getInstance().getConfig().getDataNodeId();
    IoTConsensusServerImpl replica =
        DataRegionConsensusImpl.getInstance() instanceof IoTConsensus consensus
            ? consensus.getImpl(new DataRegionId(tap.log().name().region()))
            : null;
    List<Peer> peers = replica == null ? List.of() : List.copyOf(replica.getConfiguration());
    int reporter =
        peers.stream()
            .mapToInt(Peer::getNodeId)
            .filter(node -> node < self && !broker.isKnownToBeDown(node))
            .min()
            .orElse(WriteOrigin.LOCAL);
    if (EventCapture.keepsChangesOf(reporter)) {
      tap.record(List.of(drop), new WriteOrigin(reporter, WriteOrigin.NO_INDEX));
    }
  }

  public static final class BeforeRegionDeleted {
    @Advice.OnMethodEnter(suppress = Throwable.class)
    static void enter(@Advice.Argument(0) TConsensusGroupId id) {
      beforeRegionDeleted(id);
    }
  }
}
