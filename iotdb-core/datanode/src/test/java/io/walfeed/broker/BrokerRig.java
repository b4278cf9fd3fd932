package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.io.Clocks;
import io.walfeed.log.LiveRegion;
import io.walfeed.log.RegionTap;
import io.walfeed.wal.FakeClock;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A real broker on real files, with no thread and no clock of its own. */
public final class BrokerRig implements AutoCloseable, LiveRegion.Agent {
  public final FakeClock wall = new FakeClock();
  public final FakeClock monotonic = new FakeClock();
  public final FakeHost host;
  private final Path folder;
  private final Settings settings;
  private final List<LiveRegion> regions = new ArrayList<>();
  private int lastRegion;
  private SteppedScheduler threads;
  private Broker broker;

  public BrokerRig(Path folder, Map<Setting, String> given) {
    this(folder, given, 1);
  }

  public BrokerRig(Path folder, Map<Setting, String> given, int nodeId) {
    Map<Setting, String> values = new HashMap<>(given);
    values.putIfAbsent(Setting.RETENTION_MIN_FREE_DISK_IN_BYTES, "0");
    this.folder = folder;
    this.settings = Settings.of(values);
    this.host = new FakeHost(folder, nodeId);
    createBroker();
    start();
  }

  private void createBroker() {
    threads = new SteppedScheduler();
    broker = new Broker(host, settings, new Clocks(wall, monotonic), threads, "test");
  }

  private void start() {
    host.announceAllTo(broker.metadata());
    broker.start();
  }

  /** A restart replaces it. */
  public Broker broker() {
    return broker;
  }

  /** A restart replaces them. */
  public SteppedScheduler threads() {
    return threads;
  }

  /** Its path is the start of the names of the devices that it selects, such as root.db.in. */
  public void createTopic(String name, String path, String... moreAttributes) {
    Map<String, String> attributes = new HashMap<>(Map.of("mode", "incremental", "path", path));
    for (int i = 0; i < moreAttributes.length; i += 2) {
      attributes.put(moreAttributes[i], moreAttributes[i + 1]);
    }
    announceTopic(name, attributes);
  }

  public void announceTopic(String name, Map<String, String> attributes) {
    host.topics.put(name, new FakeHost.Announced(7, attributes));
    broker.metadata().topicAnnounced(name, 7, attributes);
  }

  /** Regions are numbered from 1. */
  public LiveRegion createRegion(String database) throws IOException {
    return createRegion(database, ++lastRegion);
  }

  public LiveRegion createRegion(String database, int number) throws IOException {
    LiveRegion region = new LiveRegion(folder, database, number, this);
    regions.add(region);
    return region;
  }

  /** Moves both clocks. */
  public void advance(long ms) {
    wall.advance(ms);
    monotonic.advance(ms);
  }

  /** As kill -9 does. Its connections are dead afterwards. */
  public void crash() throws IOException {
    for (LiveRegion region : regions) {
      region.crash();
    }
  }

  public void stop() throws IOException {
    for (LiveRegion region : regions) {
      region.stop();
    }
    broker.stop();
  }

  /** After {@link #crash} or {@link #stop}. */
  public void restart() throws IOException {
    createBroker();
    for (LiveRegion region : regions) {
      region.restart();
    }
    start();
  }

  @Override
  public RegionTap opened(
      String database, int region, long version, long lastIndex, Path file, Runnable wake) {
    return broker.regionOpened(database, region, version, lastIndex, file, wake);
  }

  @Override
  public void deleted(int region) {
    regions.removeIf(one -> one.log().name().region() == region);
    broker.regionDeleted(region);
  }

  @Override
  public void close() throws IOException {
    for (LiveRegion region : regions) {
      region.close();
    }
  }
}
