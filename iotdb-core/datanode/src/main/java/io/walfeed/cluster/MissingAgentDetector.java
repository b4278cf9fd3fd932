package io.walfeed.cluster;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import io.walfeed.common.HostPort;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs an error for each DataNode without the agent, which IoTDB's own consumers cannot detect. */
final class MissingAgentDetector {
  private static final Logger LOG = LoggerFactory.getLogger(MissingAgentDetector.class);
  private static final long RECHECK_NANOS = TimeUnit.MINUTES.toNanos(1);
  private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(3);

  private final ClusterClient client;
  private final int thisNode;

  /** Has a thread only while it probes. Another DataNode can be slow to answer. */
  private final Executor prober =
      new ThreadPoolExecutor(
          0,
          1,
          1,
          TimeUnit.SECONDS,
          new ArrayBlockingQueue<>(1),
          new ThreadFactoryBuilder().setNameFormat("walfeed-peers").setDaemon(true).build(),
          new ThreadPoolExecutor.DiscardOldestPolicy());

  private final Map<Integer, Long> dueNanos = new HashMap<>();

  MissingAgentDetector(ClusterClient client, int thisNode) {
    this.client = client;
    this.thisNode = thisNode;
  }

  /** Never waits. */
  void check(List<DataNodeInfo> nodes) {
    if (nodes.size() > 1) {
      prober.execute(() -> nodes.forEach(this::check));
    }
  }

  private synchronized void check(DataNodeInfo node) {
    if (node.id() == thisNode || node.isDown()) {
      dueNanos.remove(node.id());
      return;
    }
    Long due = dueNanos.get(node.id());
    if (due != null && System.nanoTime() - due < 0) {
      return;
    }
    try {
      if (client.lacksAgent(node)) {
        LOG.error(
            "Walfeed: DataNode {} at {} runs without the Walfeed agent, so it serves incremental"
                + " topics as stock ones; run `walfeed install` there and restart it",
            node.id(),
            HostPort.format(node.host(), node.port()));
      }
      dueNanos.put(node.id(), System.nanoTime() + RECHECK_NANOS);
    } catch (PeerSettingsException e) {
      LOG.warn(
          "Walfeed: cannot ask DataNode {} at {} whether it has the agent: {}",
          node.id(),
          HostPort.format(node.host(), node.port()),
          e.getMessage());
      dueNanos.put(node.id(), System.nanoTime() + RECHECK_NANOS);
    } catch (IOException e) {
      LOG.debug("Walfeed: cannot ask DataNode {} for its agent", node.id(), e);
      dueNanos.put(node.id(), System.nanoTime() + RETRY_NANOS);
    }
  }
}
