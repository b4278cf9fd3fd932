package io.walfeed.broker;

import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.cluster.PeerChannel;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.endpoint.official.ConsumerDialect;
import io.walfeed.endpoint.official.HeartbeatForm;
import io.walfeed.group.GroupKey;
import io.walfeed.group.MetadataListener;
import io.walfeed.group.NodeRemoval;
import io.walfeed.group.Registration;
import io.walfeed.group.StoredRevision;
import io.walfeed.protocol.Feature;
import io.walfeed.topic.HostSyntax;
import io.walfeed.topic.PrefixSyntax;
import java.io.IOException;
import java.net.ConnectException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A DataNode and its ConfigNode, which outlive the broker. One user is logged in everywhere. */
public final class FakeHost implements HostAdapter {
  public interface Dialer {
    PeerChannel connect(int node) throws IOException;
  }

  public record Announced(long createdMs, Map<String, String> attributes) {}

  public final PrefixSyntax syntax = new PrefixSyntax();
  public final List<DataNodeInfo> nodes = new ArrayList<>();
  public final Map<String, Announced> topics = new HashMap<>();
  public final Map<GroupKey, Registration> registrations = new LinkedHashMap<>();
  public final List<StoredRevision> revisions = new ArrayList<>();

  /** What every other DataNode's agent has. */
  public Set<Feature> peerFeatures = EnumSet.allOf(Feature.class);

  /** If false, a revision is stored and this DataNode is not told, as when it dies just then. */
  public boolean announcesRevisions = true;

  final List<NodeRemoval> removals = new ArrayList<>();

  /** The type of each request that was passed on to IoTDB's own subscription. */
  public final List<Short> passedOn = new ArrayList<>();

  public NodeFacts.HostRelease iotdb = new NodeFacts.HostRelease("2.0.1-beta", true, true, true);

  public ConsumerDialect consumers = ConsumerDialect.LEGACY;

  /** It takes effect when a broker is created. */
  int largestFrameBytes = 512 << 20;

  /** It takes effect when a broker is created. */
  public boolean writesWaitForWal;

  public @Nullable String user = "root";
  public @Nullable String loginDialect = "tree";
  public @Nullable StoredLogin storedLogin;

  /** The body of the last request that was passed on. */
  public ByteBuffer lastPassedOn;

  /** By database. */
  public final Map<String, List<String>> tables = new HashMap<>();

  /**
   * What users other than root may read: paths, databases, and tables as {@code database.table}.
   */
  public final Set<String> granted = new HashSet<>();

  /** Connects to the other DataNodes. By default none answers. */
  public Dialer dialer =
      node -> {
        throw new ConnectException("Connection refused");
      };

  private final Path folder;
  private final int nodeId;
  private MetadataListener events;

  FakeHost(Path folder, int nodeId) {
    nodes.add(new DataNodeInfo(nodeId, "127.0.0.1", 6666 + nodeId, "Running"));
    this.folder = folder;
    this.nodeId = nodeId;
  }

  /** What the host does as the DataNode starts. */
  void announceAllTo(MetadataListener started) {
    events = started;
    topics.forEach((name, topic) -> events.topicAnnounced(name, topic.createdMs, topic.attributes));
    removals.forEach(events::nodeRemoved);
    revisions.forEach(events::revisionListed);
    events.groupsListed(List.copyOf(registrations.values()), Set.of());
  }

  @Override
  public NodeFacts facts() {
    return new NodeFacts(
        nodeId,
        1,
        "cluster",
        "ms",
        folder.resolve("system"),
        List.of(folder.resolve("wal")),
        1 << 20,
        writesWaitForWal,
        largestFrameBytes,
        iotdb,
        List.of());
  }

  @Override
  public ConsumerDialect dialect() {
    return consumers;
  }

  @Override
  public HeartbeatForm heartbeatForm() {
    return HeartbeatForm.TOPICS;
  }

  @Override
  public boolean lacksAgent(DataNodeInfo node) {
    return false;
  }

  @Override
  public HostSyntax syntax() {
    return syntax;
  }

  @Override
  public String currentAddress() {
    return "192.0.2.7";
  }

  @Override
  public @Nullable String currentUser() {
    return user;
  }

  @Override
  public boolean isAdministrator() {
    return "root".equals(user);
  }

  @Override
  public @Nullable String loginDialect() {
    return loginDialect;
  }

  @Override
  public boolean mayRead(String user, String pathPattern) {
    return granted.contains(pathPattern);
  }

  @Override
  public boolean maySelect(String user, String database, @Nullable String table) {
    return granted.contains(database) || granted.contains(database + "." + table);
  }

  @Override
  public List<String> tableDatabases() {
    return List.copyOf(tables.keySet());
  }

  @Override
  public List<String> tablesOf(String database) {
    return tables.get(database);
  }

  @Override
  public @Nullable StoredLogin storedLogin(String group) {
    return storedLogin;
  }

  @Override
  public RpcReply forward(short type, ByteBuffer body) {
    passedOn.add(type);
    lastPassedOn = body;
    return RpcReply.ok(List.of());
  }

  @Override
  public Set<String> subscribedTopics(String group, String consumer) {
    return topics.keySet();
  }

  @Override
  public List<DataNodeInfo> nodes() {
    return nodes;
  }

  @Override
  public void register(Registration registration) throws IOException {
    try {
      if (registrations.putIfAbsent(registration.key(), registration) == null) {
        events.registered(registration);
      }
    } catch (InterruptedException e) {
      throw new IOException(e);
    }
  }

  @Override
  public void unregister(GroupKey key) throws IOException {
    try {
      if (registrations.remove(key) != null) {
        events.unregistered(key.digest());
      }
    } catch (InterruptedException e) {
      throw new IOException(e);
    }
  }

  @Override
  public boolean hasTopic(String name, long createdMs) {
    return topics.containsKey(name) && topics.get(name).createdMs == createdMs;
  }

  @Override
  public void recordRemoval(NodeRemoval removal) {
    removals.add(removal);
    events.nodeRemoved(removal);
  }

  @Override
  public Set<Feature> featuresOf(DataNodeInfo node) {
    return peerFeatures;
  }

  @Override
  public StoredRevision recordRevision(StoredRevision revision) throws IOException {
    for (StoredRevision earlier : revisions) {
      if (earlier.topicDigest().equals(revision.topicDigest())
          && earlier.number() == revision.number()) {
        return earlier;
      }
    }
    revisions.add(revision);
    try {
      if (announcesRevisions) {
        events.topicAltered(revision);
      }
    } catch (InterruptedException e) {
      throw new IOException(e);
    }
    return revision;
  }

  @Override
  public void forgetRevision(StoredRevision revision) {
    revisions.remove(revision);
  }

  @Override
  public PeerChannel connect(DataNodeInfo node) throws IOException {
    return dialer.connect(node.id());
  }
}
