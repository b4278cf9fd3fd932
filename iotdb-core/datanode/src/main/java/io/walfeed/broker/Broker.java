package io.walfeed.broker;

import io.walfeed.cluster.ClusterView;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.cluster.PeerCalls;
import io.walfeed.cluster.PeerRequest;
import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.endpoint.BatchPoller;
import io.walfeed.endpoint.ClientSession;
import io.walfeed.endpoint.ReplyLimits;
import io.walfeed.endpoint.ReplyMemory;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.endpoint.official.OfficialEndpoint;
import io.walfeed.endpoint.official.OfficialFraming;
import io.walfeed.endpoint.official.OfficialPollHandler;
import io.walfeed.endpoint.official.OfficialSession;
import io.walfeed.endpoint.official.RelayClient;
import io.walfeed.endpoint.official.RelayServer;
import io.walfeed.endpoint.peer.PeerEndpoint;
import io.walfeed.endpoint.peer.PeerSession;
import io.walfeed.endpoint.walfeed.BatchCompressor;
import io.walfeed.endpoint.walfeed.ClaimHandler;
import io.walfeed.endpoint.walfeed.DescribeHandler;
import io.walfeed.endpoint.walfeed.GroupHandler;
import io.walfeed.endpoint.walfeed.MemberHandler;
import io.walfeed.endpoint.walfeed.OutageHandler;
import io.walfeed.endpoint.walfeed.SeekHandler;
import io.walfeed.endpoint.walfeed.StatusHandler;
import io.walfeed.endpoint.walfeed.TopicHandler;
import io.walfeed.endpoint.walfeed.WalfeedEndpoint;
import io.walfeed.endpoint.walfeed.WalfeedPollHandler;
import io.walfeed.endpoint.walfeed.WalfeedSession;
import io.walfeed.failover.Failover;
import io.walfeed.filter.Selector;
import io.walfeed.group.AccessControl;
import io.walfeed.group.AppliedRevisions;
import io.walfeed.group.GroupCoordinator;
import io.walfeed.group.MetadataListener;
import io.walfeed.group.ProgressStore;
import io.walfeed.group.RemovalDrain;
import io.walfeed.group.StatusReporter;
import io.walfeed.group.SubscriptionRegistry;
import io.walfeed.group.TopicAlterations;
import io.walfeed.group.TopicRegistry;
import io.walfeed.group.WalRetention;
import io.walfeed.io.Clocks;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionLogs;
import io.walfeed.log.RegionTap;
import io.walfeed.log.SharedLogResources;
import io.walfeed.log.StrayWal;
import io.walfeed.metrics.AgentHealth;
import io.walfeed.metrics.AgentHealth.ResourceUsage;
import io.walfeed.metrics.MetricsSnapshot;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.RequestType;
import io.walfeed.queue.Prefetcher;
import io.walfeed.queue.QueueContext;
import io.walfeed.queue.SharedBatches;
import io.walfeed.topic.TopicAttributes;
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
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The agent on one DataNode. It wires the other packages together, starts the threads, and is the
 * entry point for the hooks in IoTDB. The number of threads does not depend on the number of
 * groups.
 */
public final class Broker {
  private static final Logger LOG = LoggerFactory.getLogger(Broker.class);

  private static final long UNREGISTER_EVERY_MS = 2000;

  private static final int STORAGE_THREADS = 2;

  /** A call to a frozen DataNode keeps one of them for seconds. */
  private static final int CALLING_THREADS = 4;

  /** Lets the arrival times and checksums of several WAL batches go into one write. */
  private static final long STORAGE_DELAY_MS = 10;

  /** Measuring the usage looks at every file, and every client asks every few seconds. */
  private static final long USAGE_FRESH_MS = 500;

  private record MeasuredUsage(ResourceUsage usage, long atMs) {}

  private final HostAdapter host;
  private final Settings settings;
  private final Clocks clocks;
  private final String version;
  private final List<String> problems = new CopyOnWriteArrayList<>();
  private final TaskScheduler unwatched;
  private final WatchedScheduler threads;
  private final Executor control;
  private final NodeMemory memory;
  private final SharedBatches sharedBatches;
  private final RegionLogs regions;
  private final TopicRegistry topics;
  private final SubscriptionRegistry subscriptions;
  private final ClusterView cluster;
  private final GroupCoordinator groups;
  private final TopicAlterations alterations;
  private final RemovalDrain removals;
  private final WalRetention retention;
  private final StatusReporter status;
  private final MetadataListener metadata;
  private final PendingLoadNotices loadNotices;
  private final OfficialEndpoint official;
  private final WalfeedEndpoint walfeed;
  private final Failover failover;
  private final RelayServer relayServer;
  private final PeerEndpoint peers;
  private final AtomicBoolean attachScheduled = new AtomicBoolean();
  private volatile @Nullable MeasuredUsage measured;
  private volatile boolean stopping;

  /** Finds the WAL that earlier runs retained. This must happen before IoTDB recovers its WAL. */
  public Broker(
      HostAdapter host, Settings settings, Clocks clocks, TaskScheduler scheduler, String version) {
    this.host = host;
    this.settings = settings;
    this.clocks = clocks;
    this.version = version;
    InstantSource monotonic = clocks.monotonic();
    unwatched = scheduler;
    threads = new WatchedScheduler(scheduler, monotonic);
    control = threads.pool("control", 1, 0);
    NodeFacts node = host.facts();
    problems.addAll(node.problems());
    problems.addAll(settings.problems());
    memory = new NodeMemory(settings, node.walBufferBytes(), monotonic);

    regions =
        new RegionLogs(
            retentionRoots(node.walRoots(), settings),
            new SharedLogResources(
                memory.segments,
                memory.pending,
                clocks,
                settings.get(Setting.FLUSH_DEADLINE_IN_MS),
                threads.pool("storage", STORAGE_THREADS, STORAGE_DELAY_MS)));
    recover(regions);

    topics = new TopicRegistry(host.syntax());
    ProgressStore store = new ProgressStore(node.systemDirectory().resolve("walfeed/progress"));
    QueueContext queues = queueContext(settings, monotonic);
    sharedBatches = queues.batches();
    subscriptions =
        new SubscriptionRegistry(regions, topics, store, queues, clocks.wall(), memory.batches);
    AccessControl access = new AccessControl(host, node.nodeId(), topics, subscriptions, problems);
    cluster = new ClusterView(host, node.nodeId(), scheduler.pool("cluster", 1, 0), monotonic);
    groups =
        new GroupCoordinator(
            host, node.nodeId(), topics, subscriptions, access, cluster, memory.mostQueues());
    removals = new RemovalDrain(host, subscriptions, monotonic);
    retention = new WalRetention(regions, subscriptions, settings, clocks.wall());
    status = new StatusReporter(subscriptions, clocks);
    AppliedRevisions applied =
        new AppliedRevisions(node.systemDirectory().resolve("walfeed/topics"));
    alterations = new TopicAlterations(host, host, topics, subscriptions, access, cluster, applied);
    metadata = new MetadataListener(topics, groups, removals, alterations, control);
    loadNotices = new PendingLoadNotices(monotonic);
    PeerCalls calls = new PeerCalls(host, cluster, node.nodeId());
    failover =
        new Failover(
            node,
            settings,
            clocks,
            cluster,
            calls,
            threads.pool("reports", CALLING_THREADS, 0),
            regions,
            subscriptions,
            removals);

    int autoWorkers = Math.max(2, Math.min(8, Runtime.getRuntime().availableProcessors() / 2));
    int workers = (int) settings.get(Setting.WORKER_THREADS, autoWorkers);
    Prefetcher prefetcher = new Prefetcher(threads.pool("prefetch", workers, 0), workers);
    ReplyLimits limits = memory.replyLimits(settings, node.largestFrameBytes());
    BatchPoller poller = new BatchPoller(prefetcher, access, monotonic, limits, failover.gate());
    Executor messenger = threads.pool("relay", 2, 0);
    RelayClient relay =
        new RelayClient(node.nodeId(), cluster, calls, access, messenger, monotonic);
    relayServer = new RelayServer(node, subscriptions, poller, calls, messenger, monotonic);
    peers = new PeerEndpoint(calls, failover, relayServer, relay, memory.plainReplies, problems);
    long holdMs = settings.get(Setting.POLL_HOLD_IN_MS);
    OfficialPollHandler polls =
        new OfficialPollHandler(
            host, node, cluster, topics, access, poller, relay, monotonic, holdMs);
    official =
        new OfficialEndpoint(
            host, node, cluster, topics, subscriptions, groups, access, polls, relay);

    BooleanSupplier hasRoom = () -> memory.plainReplies.heldBytes() <= limits.replyBytes();
    walfeed =
        new WalfeedEndpoint(
            access,
            memory.plainReplies,
            new GroupHandler(node, topics, groups, access, monotonic),
            new WalfeedPollHandler(
                node,
                cluster,
                regions,
                access,
                poller,
                new BatchCompressor(memory.pool),
                clocks,
                queues),
            new SeekHandler(node, subscriptions, access, clocks.wall()),
            new ClaimHandler(node, subscriptions, access),
            new MemberHandler(subscriptions, access),
            new DescribeHandler(node, topics, subscriptions, access, failover.status()),
            new TopicHandler(topics, alterations, access, clocks.wall()),
            new StatusHandler(node, failover.status(), this::health, status, hasRoom),
            new OutageHandler(failover, access));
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

  private void recover(RegionLogs regions) {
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
        OfficialFraming.ROOM,
        new QueueContext.QueueLimits(
            (int) settings.get(Setting.BATCH_MAX_TABLET_COUNT),
            (int) settings.get(Setting.BATCH_MAX_WAL_ENTRIES),
            settings.get(Setting.BATCH_MAX_DELAY_IN_MS),
            settings.get(Setting.ACK_TIMEOUT_IN_MS),
            settings.get(Setting.IN_FLIGHT_MAX_SIZE_IN_BYTES)));
  }

  /** Call once IoTDB has opened its regions, and has announced every topic and group. */
  public void start() {
    if (open()) {
      PeriodicTasks tasks = new PeriodicTasks(regions, subscriptions, memory, clocks.monotonic());
      tasks.start(threads, retention::enforce, this::upkeep);
      // If a setting is mistyped, failover may be on by its default alone.
      if (problems.isEmpty()) {
        failover.start();
        threads.repeat("failover", Failover.ROUND_MS, failover::runRound);
      }
      // Not watched: it may wait long for the ConfigNode, and nothing depends on it.
      unwatched.repeat("unregister", UNREGISTER_EVERY_MS, this::cleanUpConfigNode);
    }
    if (problems.isEmpty()) {
      LOG.info("Walfeed {} serves incremental topics", version);
    } else {
      LOG.error("Walfeed {} serves no incremental topic: {}", version, String.join("; ", problems));
    }
  }

  private void cleanUpConfigNode() {
    groups.unregisterDiscarded();
    alterations.forgetDropped();
  }

  private void upkeep() {
    loadNotices.reportOverdue();
    subscriptions.retryFailedAttachments();
    alterations.applyAnnounced();
    relayServer.expireProxies(settings.get(Setting.ACK_TIMEOUT_IN_MS));
    // If a setting is mistyped, the expiry may be at its default, and so too short.
    if (settings.problems().isEmpty()) {
      groups.expireIdle(settings.get(Setting.GROUP_IDLE_EXPIRY_IN_MS));
    }
  }

  /** Opens the saved groups. Returns false if that fails, in which case no WAL may be deleted. */
  private boolean open() {
    if (!host.facts().problems().isEmpty()) {
      return false;
    }
    regions.retireUnopened();
    alterations.restore();
    try {
      subscriptions.recover(metadata.registeredAtStart(), problems.isEmpty());
    } catch (IOException e) {
      problems.add("cannot read the groups' progress: " + e);
      return false;
    }
    metadata.start();
    return true;
  }

  /** From now on each request saves what it commits, as the process may end at any moment. */
  public void stop() {
    stopping = true;
    saveProgress();
    regions.logs().forEach(RegionLog::flush);
  }

  private void saveProgress() {
    subscriptions.all().forEach(subscription -> subscription.progress().saveQuietly());
  }

  public ClientConnection connect() {
    ClientSession session =
        new ClientSession(subscriptions, new ReplyMemory(memory.slowClients, sharedBatches));
    return new ClientConnection(
        session,
        new OfficialSession(session),
        new WalfeedSession(session),
        new PeerSession(session));
  }

  /** The reply counts against the budget until {@link ReplyMemory#release}, or the next request. */
  public RpcReply handle(ClientConnection connection, short type, ByteBuffer body) {
    connection.replyMemory().release();
    PeerRequest ofPeer = PeerRequest.of(type);
    if (ofPeer != null) {
      return peers.handle(connection.peer(), ofPeer, body);
    }
    RpcReply reply =
        RequestType.isOurs(type)
            ? walfeed.handle(connection.walfeed(), type, body)
            : official.handle(connection.official(), type, body);
    if (stopping) {
      saveProgress();
    }
    return reply;
  }

  public void disconnected(ClientConnection connection) {
    connection.replyMemory().release();
    official.leaveGroup(connection.official());
    peers.disconnected(connection.peer());
  }

  /** See {@link TopicRegistry#checkNew}. */
  public Map<String, String> checkNewTopic(String name, Map<String, String> typed) {
    Map<String, String> checked = topics.checkNew(name, typed, host.facts().release(), problems);
    if (TopicAttributes.isIncremental(checked)
        && Selector.hasFilters(TopicAttributes.fromHost(checked))) {
      try {
        // An agent of the first release deletes the groups of a topic that it cannot parse.
        cluster.requireOnAllNodes(Feature.TOPICS, "serve a topic with these filters");
      } catch (IOException e) {
        throw new IllegalArgumentException(e.getMessage(), e);
      }
    }
    return checked;
  }

  public boolean isIncremental(String topic) {
    return topics.isIncremental(topic);
  }

  public MetadataListener metadata() {
    return metadata;
  }

  public PendingLoadNotices loadNotices() {
    return loadNotices;
  }

  /** Whether the changes of other DataNodes are kept for a takeover. */
  public boolean failsOver() {
    return failover.isOn();
  }

  /** Never waits: it uses the cached list of DataNodes. */
  public boolean isKnownToBeDown(int node) {
    return cluster.isKnownToBeDown(node);
  }

  /**
   * IoTDB has opened a region's WAL, and has written nothing to it yet. The region's writers may be
   * waiting for this call, so the control thread finds out later which groups read the region.
   */
  public RegionTap regionOpened(
      String database,
      int region,
      long fileVersion,
      long lastIndex,
      Path file,
      Runnable wakeSerializer) {
    RegionTap tap =
        regions.opened(
            database, region, fileVersion, lastIndex, file, subscriptions::hasAny, wakeSerializer);
    if (attachScheduled.compareAndSet(false, true)) {
      control.execute(
          () -> {
            attachScheduled.set(false);
            subscriptions.attachLogs();
          });
    }
    return tap;
  }

  /** Ask before {@link #regionOpened}, and call that only if this is null. */
  public @Nullable StrayWal strayWal(int region) {
    return stopping ? regions.openedAgain(region) : null;
  }

  public void regionDeleted(int region) {
    regions.deleted(region);
  }

  /** Null unless some group reads the region. */
  public @Nullable RegionTap subscribedTap(int region) {
    RegionTap tap = regions.tap(region);
    return tap != null && tap.log().isRetained() ? tap : null;
  }

  /** Waits for the groups to catch up, as this DataNode is being removed from the cluster. */
  public void awaitDrained() throws InterruptedException, IOException {
    removals.awaitDrained(host.facts().nodeId(), settings.get(Setting.REMOVAL_WAIT_IN_MS));
  }

  /** Covers every group, whoever owns it. */
  public MetricsSnapshot metrics() {
    return new MetricsSnapshot(
        System.currentTimeMillis(),
        health(),
        memory.segments.counters(),
        failover.status().downNodes(),
        status.report(subscription -> true));
  }

  AgentHealth health() {
    List<String> all = new ArrayList<>(problems);
    all.addAll(threads.stuck());
    all.addAll(failover.status().problems());
    regions.logs().stream()
        .map(RegionLog::storageFailure)
        .filter(Objects::nonNull)
        .findFirst()
        .ifPresent(all::add);
    return new AgentHealth(version, all, usage());
  }

  private ResourceUsage usage() {
    MeasuredUsage last = measured;
    if (last == null || clocks.monotonic().millis() - last.atMs >= USAGE_FRESH_MS) {
      WalRetention.DiskSpace disk = retention.tightestDisk();
      ResourceUsage usage =
          new ResourceUsage(
              retention.retainedBytes(),
              settings.get(Setting.RETENTION_MAX_SIZE_IN_BYTES),
              disk.freeBytes(),
              disk.floorBytes(),
              memory.usedBytes(),
              memory.limitBytes);
      last = new MeasuredUsage(usage, clocks.monotonic().millis());
      measured = last;
    }
    return last.usage;
  }
}
