package io.walfeed.host;

import io.walfeed.broker.Broker;
import io.walfeed.log.RegionName;
import io.walfeed.log.RegionTap;
import io.walfeed.protocol.Event;
import java.util.List;
import java.util.function.Function;
import org.apache.iotdb.db.storageengine.dataregion.DataRegion;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What {@link Deletes}, {@link Loads} and {@link Drops} share. */
final class Events {
  private static final Logger LOG = LoggerFactory.getLogger(Events.class);

  private Events() {}

  /** Null unless some group reads the region. */
  static @Nullable RegionTap tapOf(DataRegion region) {
    Broker broker = Lifecycle.broker();
    return broker == null
        ? null
        : broker.subscribedTap(Integer.parseInt((String) HostMethod.REGION_ID.call(region)));
  }

  /** If the change cannot be described, a notice for the whole region stands for it. */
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
