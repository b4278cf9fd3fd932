package io.walfeed.broker;

import io.walfeed.cluster.PeerRequest;
import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.endpoint.ReplyMemory;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.failover.Failover;
import io.walfeed.filter.Selector;
import io.walfeed.group.MetadataListener;
import io.walfeed.group.TopicRegistry;
import io.walfeed.io.Clocks;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionTap;
import io.walfeed.log.StrayWal;
import io.walfeed.metrics.AgentHealth;
import io.walfeed.metrics.MetricsSnapshot;
import io.walfeed.protocol.Feature;
import io.walfeed.topic.TopicAttributes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The agent on one DataNode. It starts and stops the {@link BrokerParts}, and is the entry point
 * for the hooks in IoTDB. The number of threads does not depend on the number of groups.
 */
public final class Broker {
  private static final Logger LOG = LoggerFactory.getLogger(Broker.class);

  private static final long UNREGISTER_EVERY_MS = 2000;

  private final String version;
  private final BrokerParts parts;
  private final HealthCheck health;
  private final Endpoints endpoints;
  private final AtomicBoolean attachScheduled = new AtomicBoolean();
  private volatile boolean stopping;

  /** Finds the WAL that earlier runs retained. This must happen before IoTDB recovers its WAL. */
  public Broker(
      HostAdapter host, Settings settings, Clocks clocks, TaskScheduler scheduler, String version) {
    parts = new BrokerParts(host, settings, clocks, scheduler);
    health = new HealthCheck(parts, version);
    endpoints = new Endpoints(parts, health);
    this.version = version;
  }

  /** Call once IoTDB has opened its regions, and has announced every topic and group. */
  public void start() {
    if (open()) {
      PeriodicTasks tasks =
          new PeriodicTasks(
              parts.regions, parts.subscriptions, parts.memory, parts.clocks.monotonic());
      tasks.start(parts.threads, parts.retention::enforce, this::upkeep);
      // If a setting is mistyped, failover may be on by its default alone.
      if (parts.problems.isEmpty()) {
        parts.failover.start();
        parts.threads.repeat("failover", Failover.ROUND_MS, parts.failover::runRound);
      }
      // Not watched: it may wait long for the ConfigNode, and nothing depends on it.
      parts.unwatched.repeat("unregister", UNREGISTER_EVERY_MS, this::cleanUpConfigNode);
    }
    if (parts.problems.isEmpty()) {
      LOG.info("Walfeed {} serves incremental topics", version);
    } else {
      LOG.error(
          "Walfeed {} serves no incremental topic: {}", version, String.join("; ", parts.problems));
    }
  }

  private void cleanUpConfigNode() {
    parts.groups.unregisterDiscarded();
    parts.alterations.forgetDropped();
  }

  private void upkeep() {
    parts.loadNotices.reportOverdue();
    parts.subscriptions.retryFailedAttachments();
    parts.alterations.applyAnnounced();
    endpoints.expireProxies();
    // If a setting is mistyped, the expiry may be at its default, and so too short.
    if (parts.settings.problems().isEmpty()) {
      parts.groups.expireIdle(parts.settings.get(Setting.GROUP_IDLE_EXPIRY_IN_MS));
    }
  }

  /** Opens the saved groups. Returns false if that fails, in which case no WAL may be deleted. */
  private boolean open() {
    if (!parts.host.facts().problems().isEmpty()) {
      return false;
    }
    parts.regions.retireUnopened();
    parts.alterations.restore();
    try {
      parts.subscriptions.recover(parts.metadata.registeredAtStart(), parts.problems.isEmpty());
    } catch (IOException e) {
      parts.problems.add("cannot read the groups' progress: " + e);
      return false;
    }
    parts.metadata.start();
    return true;
  }

  /** From now on each request saves what it commits, as the process may end at any moment. */
  public void stop() {
    stopping = true;
    saveProgress();
    parts.regions.logs().forEach(RegionLog::flush);
  }

  private void saveProgress() {
    parts.subscriptions.all().forEach(subscription -> subscription.progress().saveQuietly());
  }

  public ClientConnection connect() {
    return endpoints.connect();
  }

  /** The reply counts against the budget until {@link ReplyMemory#release}, or the next request. */
  public RpcReply handle(ClientConnection connection, short type, ByteBuffer body) {
    RpcReply reply = endpoints.handle(connection, type, body);
    if (stopping && PeerRequest.of(type) == null) {
      saveProgress();
    }
    return reply;
  }

  public void disconnected(ClientConnection connection) {
    endpoints.disconnected(connection);
  }

  /** See {@link TopicRegistry#checkNew}. */
  public Map<String, String> checkNewTopic(String name, Map<String, String> typed) {
    Map<String, String> checked =
        parts.topics.checkNew(name, typed, parts.host.facts().release(), parts.problems);
    if (TopicAttributes.isIncremental(checked)
        && Selector.hasFilters(TopicAttributes.fromHost(checked))) {
      try {
        // An agent of the first release deletes the groups of a topic that it cannot parse.
        parts.cluster.requireOnAllNodes(Feature.TOPICS, "serve a topic with these filters");
      } catch (IOException e) {
        throw new IllegalArgumentException(e.getMessage(), e);
      }
    }
    return checked;
  }

  public boolean isIncremental(String topic) {
    return parts.topics.isIncremental(topic);
  }

  public MetadataListener metadata() {
    return parts.metadata;
  }

  public PendingLoadNotices loadNotices() {
    return parts.loadNotices;
  }

  /** Whether the changes of other DataNodes are kept for a takeover. */
  public boolean failsOver() {
    return parts.failover.isOn();
  }

  /** Never waits: it uses the cached list of DataNodes. */
  public boolean isKnownToBeDown(int node) {
    return parts.cluster.isKnownToBeDown(node);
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
        parts.regions.opened(
            database,
            region,
            fileVersion,
            lastIndex,
            file,
            parts.subscriptions::hasAny,
            wakeSerializer);
    if (attachScheduled.compareAndSet(false, true)) {
      parts.control.execute(
          () -> {
            attachScheduled.set(false);
            parts.subscriptions.attachLogs();
          });
    }
    return tap;
  }

  /** Ask before {@link #regionOpened}, and call that only if this is null. */
  public @Nullable StrayWal strayWal(int region) {
    return stopping ? parts.regions.openedAgain(region) : null;
  }

  public void regionDeleted(int region) {
    parts.regions.deleted(region);
  }

  /** Null unless some group reads the region. */
  public @Nullable RegionTap subscribedTap(int region) {
    RegionTap tap = parts.regions.tap(region);
    return tap != null && tap.log().isRetained() ? tap : null;
  }

  /** Waits for the groups to catch up, as this DataNode is being removed from the cluster. */
  public void awaitDrained() throws InterruptedException, IOException {
    parts.removals.awaitDrained(
        parts.host.facts().nodeId(), parts.settings.get(Setting.REMOVAL_WAIT_IN_MS));
  }

  /** Covers every group, whoever owns it. */
  public MetricsSnapshot metrics() {
    return new MetricsSnapshot(
        System.currentTimeMillis(),
        health.health(),
        parts.memory.segments.counters(),
        parts.failover.status().downNodes(),
        parts.status.report(subscription -> true));
  }

  AgentHealth health() {
    return health.health();
  }
}
