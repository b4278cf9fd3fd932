package io.walfeed.host.events;

import io.walfeed.broker.Broker;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.host.weave.HostMethod;
import io.walfeed.log.RegionName;
import io.walfeed.log.RegionTap;
import io.walfeed.log.WriteOrigin;
import io.walfeed.protocol.Event;
import java.util.List;
import java.util.function.Function;
import org.apache.iotdb.db.storageengine.dataregion.DataRegion;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What {@link DeleteCapture} and {@link LoadCapture} share. */
final class EventCapture {
  private static final Logger LOG = LoggerFactory.getLogger(EventCapture.class);

  private EventCapture() {}

  /** Null unless some group reads the region. */
  static @Nullable RegionTap tapOf(DataRegion region) {
    Broker broker = RunningAgent.broker();
    return broker == null
        ? null
        : broker.subscribedTap(Integer.parseInt((String) HostMethod.REGION_ID.call(region)));
  }

  static boolean keepsChangesOf(int origin) {
    Broker broker = RunningAgent.broker();
    return origin == WriteOrigin.LOCAL || (broker != null && broker.failsOver());
  }

  /** If describing the change fails, this returns a notice for the whole region. */
  static List<Event> describe(RegionTap tap, Function<RegionName, List<Event>> description) {
    RegionName name = tap.log().name();
    try {
      return description.apply(name);
    } catch (RuntimeException | LinkageError e) {
      LOG.error("Walfeed: cannot tell what has changed in {}", name, e);
      return List.of(Event.ofRegion(Event.Kind.UNOBSERVED, name.database(), name.tableModel()));
    }
  }
}
