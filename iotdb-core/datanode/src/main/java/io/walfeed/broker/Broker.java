package io.walfeed.broker;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.queue.QueueContext;
import io.walfeed.topic.Topic;
import io.walfeed.topic.TopicAttributes;
import io.walfeed.wal.ReadCounters;
import io.walfeed.wal.RegionTap;
import io.walfeed.wal.Regions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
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

  private final Parts parts;
  private final String version;
  private final List<String> problems = new CopyOnWriteArrayList<>();
  private final NodeMemory memory;
  private final Retention retention;
  private final Housekeeper housekeeper;
  private final StatusReport status;
  private final OfficialEndpoint official;
  private final NativeEndpoint ours;
  private final ScheduledExecutorService configNodeCalls =
      Executors.newSingleThreadScheduledExecutor(threads("walfeed-cluster"));
  private List<Registration> registeredAtStart = List.of();
  private Set<String> groupsAtStart = Set.of();
  private volatile boolean started;
  private volatile boolean stopping;

  /** Finds what earlier runs retained. This must come before the host recovers its WAL. */
  public Broker(Host host, Settings settings, InstantSource clock, String version) {
    this.version = version;
    Host.Facts facts = host.facts();
    problems.addAll(facts.problems());
    problems.addAll(settings.problems());
    memory = new NodeMemory(settings, facts.walBufferBytes());
    Regions regions =
        new Regions(
            retentionRoots(facts.walRoots(), settings),
            memory.segments,
            memory.pending,
            clock,
            settings.get(Setting.FLUSH_DEADLINE_IN_MS));
    recover(regions);

    Topics topics = new Topics(host.syntax());
    ProgressStore store = new ProgressStore(facts.systemDirectory().resolve("walfeed/progress"));
    Subscriptions subscriptions =
        new Subscriptions(regions, topics, store, queueContext(settings, clock), memory.batches);
    Access access = new Access(host, subscriptions, problems);
    ClusterView cluster = new ClusterView(host, configNodeCalls);
    int autoWorkers = Math.max(2, Math.min(8, Runtime.getRuntime().availableProcessors() / 2));
    int workers = (int) settings.get(Setting.WORKER_THREADS, autoWorkers);
    Executor pool = Executors.newFixedThreadPool(workers, threads("walfeed-prefetch-%d"));
    parts =
        new Parts(
            host,
            settings,
            clock,
            regions,
            topics,
            subscriptions,
            new Groups(host, topics, subscriptions, access, cluster),
            access,
            cluster,
            new Poller(new Prefetcher(pool, workers)),
            memory.batchBytes(settings),
            Math.min(LARGEST_REPLY_BYTES, memory.limitBytes / 4));
    retention = new Retention(regions, subscriptions, settings, clock);
    housekeeper = new Housekeeper(parts, retention, memory);
    status = new StatusReport(parts);
    official = new OfficialEndpoint(parts);
    ours = new NativeEndpoint(parts, status, this::hello);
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

  private static ThreadFactory threads(String name) {
    return new ThreadFactoryBuilder().setNameFormat(name).setDaemon(true).build();
  }

  /** The host has opened its regions, and has announced every topic and group. */
  @SuppressWarnings("FutureReturnValueIgnored") // The chores catch what they throw.
  public void start() {
    if (open()) {
      Executors.newSingleThreadScheduledExecutor(threads("walfeed-housekeeper"))
          .scheduleWithFixedDelay(housekeeper::tick, 0, Housekeeper.TICK_MS, TimeUnit.MILLISECONDS);
      configNodeCalls.scheduleWithFixedDelay(
          parts.groups()::unregisterObsolete, 0, UNREGISTER_EVERY_MS, TimeUnit.MILLISECONDS);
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
      parts.subscriptions().recover(registeredAtStart);
    } catch (IOException e) {
      problems.add("cannot read the groups' progress: " + e);
      return false;
    }
    started = true;
    parts.groups().synced(registeredAtStart, groupsAtStart);
    return true;
  }

  /** From now on each request saves what it commits, as the process may end at any moment. */
  public void stop() {
    stopping = true;
    housekeeper.saveProgress();
  }

  public Reply handle(Connection connection, short type, ByteBuffer body) {
    connection.reclaim(memory.pool);
    Reply reply =
        RequestType.isOurs(type)
            ? ours.handle(connection, type, body)
            : official.handle(connection, type, body);
    if (stopping) {
      housekeeper.saveProgress();
    }
    return reply;
  }

  public void disconnected(Connection connection) {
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
      return Map.copyOf(typed);
    }
    if (!problems.isEmpty()) {
      throw new IllegalArgumentException(String.join("; ", problems));
    }
    return new Topic(name, 0, typed, parts.host().syntax()).attributes();
  }

  public boolean isIncremental(String topic) {
    return parts.topics().isIncremental(topic);
  }

  public void topicAnnounced(String name, long createdMs, Map<String, String> attributes) {
    parts.topics().put(name, createdMs, attributes);
    parts.groups().topicsChanged();
  }

  public void topicDropped(String name) {
    parts.topics().remove(name);
    parts.groups().topicsChanged();
  }

  public void registered(Registration registration) {
    if (started) {
      parts.groups().registered(registration);
    }
  }

  /** Takes the {@linkplain GroupKey#digest digest} of its key. */
  public void unregistered(String digest) {
    parts.groups().unregistered(digest);
  }

  public void groupsListed(List<Registration> registered, Set<String> groupsWithConsumers) {
    if (started) {
      parts.groups().synced(registered, groupsWithConsumers);
    } else {
      registeredAtStart = registered;
      groupsAtStart = groupsWithConsumers;
    }
  }

  public void groupChanged(
      String group, boolean hasConsumers, Function<String, Set<String>> subscribersOfTopic) {
    parts.groups().changed(group, hasConsumers, subscribersOfTopic);
  }

  /** The host has opened a region's WAL, and has written nothing to it yet. */
  public RegionTap regionOpened(
      String database, int region, long fileVersion, Path file, Runnable wakeSerializer) {
    RegionTap tap = parts.regions().opened(database, region, fileVersion, file, wakeSerializer);
    parts.subscriptions().attachLogs();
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
  public void awaitDrained() throws InterruptedException {
    new Departure(parts).awaitDrained();
  }

  /** Of every group, whoever owns it. */
  public Replies.Status status() {
    return status.of(subscription -> true);
  }

  /** What keeps the agent from serving. */
  public List<String> problems() {
    return List.copyOf(problems);
  }

  public ReadCounters readCounters() {
    return memory.segments.counters();
  }

  public Replies.Resources resources() {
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
        problems,
        resources(),
        List.of());
  }
}
