package io.walfeed.failover;

import io.walfeed.cluster.ClusterView;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.io.CheckedFile;
import io.walfeed.io.Clocks;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The other DataNodes: which are silent, down or gone. It keeps a file for each. */
final class Peers {
  private static final Logger LOG = LoggerFactory.getLogger(Peers.class);
  private static final String SUFFIX = ".peer";

  /** How long to wait for every replica to say what it has of a DataNode that is gone. */
  private static final long LONGEST_AGREEMENT_MS = 10_000;

  private final Path directory;
  private final ClusterView cluster;
  private final int thisNode;
  private final Clocks clocks;
  private final long afterMs;
  private final Map<Integer, Peer> all = new ConcurrentSkipListMap<>();
  private final Map<Integer, Peer.Stored> saved = new HashMap<>();

  Peers(Path directory, ClusterView cluster, int thisNode, Clocks clocks, long afterMs) {
    this.directory = directory;
    this.cluster = cluster;
    this.thisNode = thisNode;
    this.clocks = clocks;
    this.afterMs = afterMs;
  }

  private long now() {
    return clocks.monotonic().millis();
  }

  long afterMs() {
    return afterMs;
  }

  Collection<Peer> all() {
    return all.values();
  }

  @Nullable Peer find(int node) {
    return all.get(node);
  }

  Peer of(int node) {
    return all.computeIfAbsent(node, id -> new Peer(id, now()));
  }

  /** It has missed a few reports, or has given none in this run. */
  boolean isSilent(Peer peer) {
    return now() - peer.heardMs >= afterMs / 2;
  }

  /** An operator can retire a DataNode before it counts as silent. */
  boolean isAway(Peer peer) {
    return peer.isGone() || isSilent(peer);
  }

  /** It has not been heard for the configured time, during which this DataNode was running. */
  boolean isUnreachable(Peer peer) {
    return now() - Math.max(peer.heardMs, peer.knownSinceMs) >= afterMs;
  }

  /** If the ConfigNode reaches it, consumers probably do too, and a takeover would only repeat. */
  boolean isDown(Peer peer) {
    return peer.isGone() || (isUnreachable(peer) && !cluster.isKnownToBeUp(peer.node));
  }

  /** Follows the ConfigNode's list, and what the others say. */
  void update() {
    boolean urgent = all().stream().anyMatch(peer -> peer.failure != null && !peer.left);
    Set<Integer> listed =
        cluster.cachedNodes(urgent).stream().map(DataNodeInfo::id).collect(Collectors.toSet());
    listed.stream().filter(node -> node != thisNode).forEach(this::of);
    for (Peer peer : all()) {
      boolean up = cluster.isKnownToBeUp(peer.node);
      if (!up || peer.upSinceMs == Peer.NEVER) {
        peer.upSinceMs = up ? now() : Peer.NEVER;
      }
      if (up) {
        peer.returned();
      } else if (!peer.isGone()) {
        if (listed.contains(thisNode) && !listed.contains(peer.node) && peer.failure != null) {
          peer.goneSinceMs = now();
        } else if (isUnreachable(peer)
            && others(peer).anyMatch(one -> one.gone.getOrDefault(peer.node, false))) {
          retire(peer);
        }
      }
    }
  }

  /** Call once each group has recorded what it has lost, since clients ask for that at once. */
  void markLeft() {
    for (Peer peer : all()) {
      if (peer.isGone()) {
        peer.left |= now() - peer.goneSinceMs >= LONGEST_AGREEMENT_MS || othersKnowItIsGone(peer);
      }
    }
  }

  /** The DataNodes that take part in failover and can be reached, apart from that one. */
  Stream<Peer> others(Peer than) {
    return all().stream()
        .filter(one -> one != than && one.failsOver && !one.isGone() && !isUnreachable(one));
  }

  private boolean othersKnowItIsGone(Peer peer) {
    return others(peer).allMatch(one -> one.gone.containsKey(peer.node));
  }

  void retire(Peer peer) {
    peer.retired = true;
    peer.goneSinceMs = peer.isGone() ? peer.goneSinceMs : now();
  }

  /**
   * The DataNodes that clients should wait for. One that is gone stays until it is known what the
   * replicas have of it, since a client that misses a DataNode asks at once whether it has a gap.
   */
  List<DataNodeInfo> listForClients(List<DataNodeInfo> registered) {
    Map<Integer, DataNodeInfo> nodes = new LinkedHashMap<>();
    registered.forEach(node -> nodes.put(node.id(), node));
    for (Peer peer : all()) {
      DataNodeInfo last = cluster.lastListed(peer.node);
      if (last != null && peer.left && !cluster.isKnownToBeUp(peer.node)) {
        nodes.remove(peer.node);
      } else if (last != null && isAwaited(peer)) {
        nodes.putIfAbsent(peer.node, last);
      }
    }
    return List.copyOf(nodes.values());
  }

  boolean isAwaited(Peer peer) {
    return afterMs > 0 && peer.failsOver && !peer.left;
  }

  void load() throws IOException {
    if (Files.exists(directory)) {
      try (DirectoryStream<Path> files = Files.newDirectoryStream(directory, "*" + SUFFIX)) {
        files.forEach(this::load);
      }
    }
  }

  private void load(Path file) {
    try {
      Peer.Stored stored = CheckedFile.read(file, Peer.Stored.class);
      saved.put(stored.node(), stored);
      all.put(stored.node(), new Peer(stored, now()));
    } catch (IOException e) {
      LOG.error(
          "Walfeed: {} is damaged, so that DataNode has no failover until it is heard again",
          file,
          e);
    }
  }

  /** Writes the files that have changed. One that fails is tried again by the next call. */
  void save() throws IOException {
    for (Peer peer : all()) {
      Peer.Stored before = saved.get(peer.node);
      long heardMs = before == null || isSilent(peer) ? peer.lastHeardWallMs : before.lastHeardMs();
      if (before == null
          ? peer.failsOver || peer.isGone()
          : !before.equals(peer.toStored(heardMs))) {
        Peer.Stored now = peer.toStored(peer.lastHeardWallMs);
        Files.createDirectories(directory);
        CheckedFile.replace(directory.resolve(peer.node + SUFFIX), now);
        saved.put(peer.node, now);
      }
    }
  }
}
