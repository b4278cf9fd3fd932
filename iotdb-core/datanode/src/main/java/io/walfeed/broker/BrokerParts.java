package io.walfeed.broker;

import io.walfeed.cluster.ClusterView;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.cluster.PeerCalls;
import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.endpoint.official.OfficialFraming;
import io.walfeed.failover.Failover;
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
import io.walfeed.log.RegionLogs;
import io.walfeed.log.SharedLogResources;
import io.walfeed.queue.QueueContext;
import java.io.IOException;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;

/** Makes the parts of the agent that keep its state, and gives each the others that it uses. */
final class BrokerParts {
  private static final int STORAGE_THREADS = 2;

  /** A call to a frozen DataNode keeps one of them for seconds. */
  private static final int CALLING_THREADS = 4;

  /** Lets the arrival times and checksums of several WAL batches go into one write. */
  private static final long STORAGE_DELAY_MS = 10;

  final HostAdapter host;
  final Settings settings;
  final Clocks clocks;
  final List<String> problems = new CopyOnWriteArrayList<>();
  final TaskScheduler unwatched;
  final WatchedScheduler threads;
  final Executor control;
  final NodeMemory memory;
  final RegionLogs regions;
  final TopicRegistry topics;
  final SubscriptionRegistry subscriptions;
  final ClusterView cluster;
  final GroupCoordinator groups;
  final TopicAlterations alterations;
  final RemovalDrain removals;
  final WalRetention retention;
  final StatusReporter status;
  final MetadataListener metadata;
  final PendingLoadNotices loadNotices;
  final Failover failover;
  final QueueContext queues;
  final AccessControl access;
  final PeerCalls calls;

  BrokerParts(HostAdapter host, Settings settings, Clocks clocks, TaskScheduler scheduler) {
    this.host = host;
    this.settings = settings;
    this.clocks = clocks;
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
                node.writesWaitForWal(),
                threads.pool("storage", STORAGE_THREADS, STORAGE_DELAY_MS)));
    recover(regions);

    topics = new TopicRegistry(host.syntax());
    ProgressStore store = new ProgressStore(node.systemDirectory().resolve("walfeed/progress"));
    queues = queueContext(settings, monotonic);
    subscriptions =
        new SubscriptionRegistry(regions, topics, store, queues, clocks.wall(), memory.batches);
    access = new AccessControl(host, node.nodeId(), topics, subscriptions, problems);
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
    calls = new PeerCalls(host, cluster, node.nodeId());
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
}
