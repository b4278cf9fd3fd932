package io.walfeed.broker;

import io.walfeed.protocol.Replies;
import io.walfeed.topic.PrefixSyntax;
import io.walfeed.topic.Syntax;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A DataNode and its ConfigNode, which outlive the broker. Root is logged in everywhere. */
public final class FakeHost implements Host {
  record Announced(long createdMs, Map<String, String> attributes) {}

  public final PrefixSyntax syntax = new PrefixSyntax();
  public final List<Replies.Node> nodes = new ArrayList<>();
  final Map<String, Announced> topics = new HashMap<>();
  final Map<GroupKey, Registration> registrations = new LinkedHashMap<>();
  final List<NodeRemoval> removals = new ArrayList<>();

  /** The type of each request that was passed on to IoTDB's own subscription. */
  final List<Short> passedOn = new ArrayList<>();

  private final Facts facts;
  private ClusterEvents events;

  FakeHost(Path folder, int nodeId) {
    nodes.add(new Replies.Node(nodeId, "127.0.0.1", 6666 + nodeId, "Running"));
    facts =
        new Facts(
            nodeId,
            1,
            "cluster",
            "ms",
            folder.resolve("system"),
            List.of(folder.resolve("wal")),
            1 << 20,
            List.of());
  }

  /** What the host does as the DataNode starts. */
  void announceAllTo(ClusterEvents started) {
    events = started;
    topics.forEach((name, topic) -> events.topicAnnounced(name, topic.createdMs, topic.attributes));
    removals.forEach(events::nodeRemoved);
    events.groupsListed(List.copyOf(registrations.values()), Set.of());
  }

  @Override
  public Facts facts() {
    return facts;
  }

  @Override
  public Syntax syntax() {
    return syntax;
  }

  @Override
  public @Nullable String currentUser() {
    return "root";
  }

  @Override
  public boolean isAdministrator(String user) {
    return true;
  }

  @Override
  public boolean mayRead(String user, String pathPattern) {
    return true;
  }

  @Override
  public Reply stock(short type, ByteBuffer body) {
    passedOn.add(type);
    return Reply.ok(List.of());
  }

  @Override
  public Set<String> subscribedTopics(String group, String consumer) {
    return topics.keySet();
  }

  @Override
  public List<Replies.Node> nodes() {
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
}
