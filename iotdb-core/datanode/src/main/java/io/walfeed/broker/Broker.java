package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.io.Clocks;
import io.walfeed.log.LogContext;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionTap;
import io.walfeed.log.Regions;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.queue.QueueContext;
import io.walfeed.topic.Topic;
import io.walfeed.topic.TopicAttributes;
import io.walfeed.wal.ReadCounters;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Walfeed on one DataNode: it puts the parts together, owns the threads, and is all that the host's
 * hooks talk to. The number of threads does not depend on the number of groups.
 */
public final class Broker {
  private static final Logger LOG = LoggerFactory.getLogger(Broker.class);
  private static final long LARGEST_REPLY_BYTES = 48 << 20;
  private static final long UNREGISTER_EVERY_MS = 2000;

  private static final int STORAGE_THREADS = 2;

  /** Gathers the marks and checksums of several WAL batches into one write. */
  private static final long STORAGE_DELAY_MS = 10;

  /** Every client asks for the resources every few seconds, and they take a look at each file. */
  private static final long RESOURCES_FRESH_MS = 500;

  private record Measured(Replies.Resources resources, long atMs) {}

  private final Parts parts;
  private final String version;
  private final List<String> problems = new CopyOnWriteArrayList<>();
  private final Threads unwatched;
  private final WatchedThreads threads;
  private final Executor control;
  private final NodeMemory memory;
  private final Retention retention;
  private final StatusReport status;
  private final ClusterEvents events;
  private final HeldLoads loads;
  private final OfficialEndpoint official;
  private final NativeEndpoint ours;
  private final AtomicBoolean attachScheduled = new AtomicBoolean();
  private volatile @Nullable Measured measured;
  private volatile boolean stopping;

  /** Finds what earlier runs retained. This must come before the host recovers its WAL. */
  public Broker(Host host, Settings settings, Clocks clocks, Threads background, String version) {
    this.version = version;
    unwatched = background;
    threads = new WatchedThreads(background, clocks.monotonic());
    control = threads.pool("control", 1, 0);
    Host.Facts facts = host.facts();
    problems.addAll(facts.problems());
    problems.addAll(settings.problems());
    memory = new NodeMemory(settings, facts.walBufferBytes(), clocks.monotonic());
    Regions regions =
        new Regions(
            retentionRoots(facts.walRoots(), settings),
            new LogContext(
                memory.segments,
                memory.pending,
                clocks,
                settings.get(Setting.FLUSH_DEADLINE_IN_MS),
                threads.pool("storage", STORAGE_THREADS, STORAGE_DELAY_MS)));
    recover(regions);
    Topics topics = new Topics(host.syntax());
    ProgressStore store = new ProgressStore(facts.systemDirectory().resolve("walfeed/progress"));
    Subscriptions subscriptions =
        new Subscriptions(
            regions,
            topics,
            store,
            queueContext(settings, clocks.monotonic()),
            clocks.wall(),
            memory.batches);
    Access access = new Access(host, subscriptions, problems);
    ClusterView cluster = new ClusterView(host, background.pool("cluster", 1, 0));
    Groups groups = new Groups(host, topics, subscriptions, access, cluster, memory.mostQueues());
    int autoWorkers = Math.max(2, Math.min(8, Runtime.getRuntime().availableProcessors() / 2));
    int workers = (int) settings.get(Setting.WORKER_THREADS, autoWorkers);
    Prefetcher prefetcher = new Prefetcher(threads.pool("prefetch", workers, 0), workers);
    // A reply may exceed this by one batch, and by its framing.
    long replyBytes =
        Math.min(
            Math.min(LARGEST_REPLY_BYTES, memory.limitBytes / 4), facts.largestFrameBytes() / 2);
    parts =
        new Parts(
            host,
            settings,
            clocks,
            regions,
            topics,
            subscriptions,
            groups,
            access,
            cluster,
            new Poller(prefetcher, clocks.monotonic()),
            Math.min(memory.batchBytes(settings), facts.largestFrameBytes() / 4),
            replyBytes);
    retention = new Retention(regions, subscriptions, settings, clocks.wall());
    status = new StatusReport(parts, memory.answers);
    events = new ClusterEvents(topics, groups, cluster, control);
    loads = new HeldLoads(clocks.monotonic());
    official = new OfficialEndpoint(parts);
    ours = new NativeEndpoint(parts, status, this::hello, memory.answers);
  }

  private Map<Path, Path> retentionRoots(List<Path> walRoots, Settings settings) {
    List<String> given = settings.list(Setting.RETENTION_DIRS);
    if (!given.isEmpty() && given.size() != walRoots.size()) {
      problems.add(
          Setting.RETENTION_DIRS.key()
              + " must name "
              + walRoots.size()
              + " folders, as dn_wal_dirs does");
    }
    Map<Path, Path> roots = new LinkedHashMap<>();
    for (int i = 0; i < walRoots.size(); i++) {
      Path walRoot = walRoots.get(i).toAbsolutePath().normalize();
      Path root = i < given.size() ? Path.of(given.get(i)) : walRoot.resolveSibling("walfeed");
      roots.put(walRoot, root.toAbsolutePath().normalize());
    }
    return roots;
  }

  private void recover(Regions regions) {
    for (String problem : regions.probeLinks()) {
      problems.add(problem + "; set " + Setting.RETENTION_DIRS.key());
    }
    try {
      regions.recover();
    } catch (IOException e) {
      problems.add("cannot read the retained WAL: " + e);
    }
  }

  private QueueContext queueContext(Settings settings, InstantSource clock) {
    return new QueueContext(
        clock,
        memory.pool,
        new AtomicLong()::incrementAndGet,
        new QueueContext.Limits(
            (int) settings.get(Setting.BATCH_MAX_TABLET_COUNT),
            (int) settings.get(Setting.BATCH_MAX_WAL_ENTRIES),
            settings.get(Setting.BATCH_MAX_DELAY_IN_MS),
            settings.get(Setting.ACK_TIMEOUT_IN_MS),
            settings.get(Setting.IN_FLIGHT_MAX_SIZE_IN_BYTES)));
  }

  /** The host has opened its regions, and has announced every topic and group. */
  public void start() {
    if (open()) {
      new Housekeeper(parts, retention, memory).start(threads, loads);
      // It may wait for the ConfigNode for long, and nothing else waits for it.
      unwatched.repeat("unregister", UNREGISTER_EVERY_MS, parts.groups()::unregisterObsolete);
    }
    if (problems.isEmpty()) {
      LOG.info("Walfeed {} serves incremental topics", version);
    } else {
      LOG.error("Walfeed {} serves no incremental topic: {}", version, String.join("; ", problems));
    }
  }

  /** False if the groups are unknown, in which case no WAL may be deleted. */
  private boolean open() {
    if (!parts.host().facts().problems().isEmpty()) {
      return false;
    }
    parts.regions().retireUnopened();
    try {
      parts.subscriptions().recover(events.registeredAtStart(), problems.isEmpty());
    } catch (IOException e) {
      problems.add("cannot read the groups' progress: " + e);
      return false;
    }
    events.start();
    return true;
  }

  /** From now on each request saves what it commits, as the process may end at any moment. */
  public void stop() {
    stopping = true;
    saveProgress();
    parts.regions().logs().forEach(RegionLog::flush);
  }

  private void saveProgress() {
    parts.subscriptions().all().forEach(Subscription::saveQuietly);
  }

  public ClientSession connect() {
    return new ClientSession(new OutgoingReply(memory.readers, memory.pool));
  }

  /** The reply's memory is held until {@link OutgoingReply#finished}, or the next request. */
  public Reply handle(ClientSession connection, short type, ByteBuffer body) {
    connection.reply().finished();
    Reply reply =
        RequestType.isOurs(type)
            ? ours.handle(connection, type, body)
            : official.handle(connection, type, body);
    if (stopping) {
      saveProgress();
    }
    return reply;
  }

  public void disconnected(ClientSession connection) {
    connection.reply().finished();
    parts.leave(connection);
  }

  /**
   * Checks the attributes of CREATE TOPIC, and returns those to store.
   *
   * @throws IllegalArgumentException with the cause
   */
  public Map<String, String> checkNewTopic(String name, Map<String, String> typed) {
    TopicAttributes.requireKnownMode(typed);
    if (!TopicAttributes.isIncremental(typed)) {
      if (!parts.host().facts().iotdb().stockTopics()) {
        throw new IllegalArgumentException(Topics.STOCK_TOPICS_OFF);
      }
      return Map.copyOf(typed);
    }
    if (!problems.isEmpty()) {
      throw new IllegalArgumentException(String.join("; ", problems));
    }
    if (!parts.host().facts().iotdb().tableModel() && TopicAttributes.namesTables(typed)) {
      throw new IllegalArgumentException(
          "this IoTDB has no table model; select series with 'path'");
    }
    Limits.requireRoomForTopic(name, typed, parts.topics().incrementalCount());
    return new Topic(name, 0, typed, parts.host().syntax()).attributes();
  }

  public boolean isIncremental(String topic) {
    return parts.topics().isIncremental(topic);
  }

  public ClusterEvents events() {
    return events;
  }

  public HeldLoads loads() {
    return loads;
  }

  /** Never waits, so it goes by what was last heard. */
  public boolean isKnownToBeDown(int node) {
    return parts.cluster().isKnownToBeDown(node);
  }

  /**
   * The host has opened a region's WAL, and has written nothing to it yet. All its writers may be
   * waiting, so it is left to the control thread to ask the groups whether they want the region.
   */
  public RegionTap regionOpened(
      String database, int region, long fileVersion, Path file, Runnable wakeSerializer) {
    RegionTap tap =
        parts
            .regions()
            .opened(
                database, region, fileVersion, file, parts.subscriptions()::hasAny, wakeSerializer);
    if (attachScheduled.compareAndSet(false, true)) {
      control.execute(
          () -> {
            attachScheduled.set(false);
            parts.subscriptions().attachLogs();
          });
    }
    return tap;
  }

  public void regionDeleted(int region) {
    parts.regions().deleted(region);
  }

  /** Null unless some group reads the region. */
  public @Nullable RegionTap subscribedTap(int region) {
    RegionTap tap = parts.regions().tap(region);
    return tap != null && tap.log().isRetained() ? tap : null;
  }

  /** This DataNode is leaving the cluster, and its WAL with it. */
  public void awaitDrained() throws InterruptedException, IOException {
    new RemovalDrain(parts).awaitDrained();
  }

  /** Of every group, whoever owns it. */
  public Replies.Status status() {
    return status.of(subscription -> true);
  }

  /** What keeps the agent from serving, or from doing part of its work. */
  public List<String> problems() {
    List<String> all = new ArrayList<>(problems);
    all.addAll(threads.stuck());
    parts.regions().logs().stream()
        .map(RegionLog::storageFailure)
        .filter(Objects::nonNull)
        .findFirst()
        .ifPresent(all::add);
    return all;
  }

  public ReadCounters readCounters() {
    return memory.segments.counters();
  }

  public Replies.Resources resources() {
    Measured last = measured;
    if (last == null || parts.nowMs() - last.atMs >= RESOURCES_FRESH_MS) {
      last = new Measured(measureResources(), parts.nowMs());
      measured = last;
    }
    return last.resources;
  }

  private Replies.Resources measureResources() {
    Retention.Disk disk = retention.tightestDisk();
    return new Replies.Resources(
        retention.retainedBytes(),
        parts.settings().get(Setting.RETENTION_MAX_SIZE_IN_BYTES),
        disk.freeBytes(),
        disk.floorBytes(),
        memory.usedBytes(),
        memory.limitBytes);
  }

  private Replies.Hello hello() {
    Host.Facts facts = parts.host().facts();
    return new Replies.Hello(
        version,
        facts.clusterId(),
        facts.nodeId(),
        facts.timePrecision(),
        parts.cluster().nodes(),
        problems(),
        resources(),
        Feature.allNames(),
        facts.iotdb());
  }
}
