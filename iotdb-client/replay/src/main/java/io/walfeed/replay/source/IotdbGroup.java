package io.walfeed.replay.source;

import io.walfeed.client.GroupHistory;
import io.walfeed.client.GroupStatus;
import io.walfeed.client.IotdbRelease;
import io.walfeed.client.NodeInfo;
import io.walfeed.client.Position;
import io.walfeed.client.SeekTarget;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.TopicSelection;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.Positions;
import io.walfeed.replay.support.ClusterHealth;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.RetryableException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The replay's consumer group in IoTDB, through the client's consumer and admin. */
public final class IotdbGroup implements SourceGroup, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(IotdbGroup.class);
  private static final String MEMBER_NAME = "replay";
  private static final long FETCH_AHEAD_BYTES = 16 << 20;
  private static final int MEMBER_CHECKS = 12;
  private static final long MEMBER_CHECK_MS = 250;
  private static final int REMOVAL_CHECKS = 10;
  private static final long REMOVAL_CHECK_MS = 500;

  final WalfeedConsumer consumer;
  final ReplayConfig config;
  private final WalfeedAdmin admin;
  private final IotdbConnector connector;
  private final ClusterHealth health;
  private volatile boolean joined;

  public IotdbGroup(ReplayConfig config, IotdbConnector connector, ClusterHealth health) {
    this.config = config;
    this.connector = connector;
    this.health = health;
    admin = WalfeedAdmin.connect(config.source);
    WalfeedConsumer.Builder builder = WalfeedConsumer.builder(config.source).group(config.name);
    consumer = builder.name(MEMBER_NAME).fetchAheadBytes(FETCH_AHEAD_BYTES).build();
  }

  @Override
  public TopicInfo describe() {
    return admin.describe(config.topic);
  }

  /** What the topic selects at present. */
  public TopicSelection selection() {
    TopicInfo topic = describe();
    Collection<IotdbRelease> releases = topic.tableModel() ? admin.releases().values() : List.of();
    TopicSelection selection = IotdbConnector.translated(() -> TopicSelection.of(topic, releases));
    if (selection.hasValueFilter()) {
      throw new FatalException(
          ("topic %1$s has a value-filter, so an overwrite that no longer passes it would leave a stale"
                  + " row; replay another topic, or run: walfeed topic alter --topic %1$s --unset value-filter")
              .formatted(topic.name()));
    }
    return selection;
  }

  @Override
  public DataNodes nodes() {
    return health.update(DataNodes.of(admin.nodes()));
  }

  @Override
  public void requireReadAccess(TopicInfo topic) {
    try (IotdbReader reader = connector.openReader(nodes(), new TopicSelection(topic, false))) {
      reader.requireReadAccess();
    }
  }

  @Override
  public boolean exists() {
    return succeeds(
        () -> admin.describe(config.topic, config.name), WalfeedException.Kind.UNKNOWN_GROUP);
  }

  @Override
  public boolean acceptsSeek(Position position) {
    SeekTarget target = SeekTarget.positions(List.of(position));
    return succeeds(
        () -> admin.previewReset(config.topic, config.name, target),
        WalfeedException.Kind.OUT_OF_RANGE);
  }

  /** False if the request fails in the expected way. Any other failure is thrown. */
  private static boolean succeeds(Runnable request, WalfeedException.Kind expectedFailure) {
    try {
      request.run();
      return true;
    } catch (WalfeedException e) {
      if (e.kind() != expectedFailure) {
        throw e;
      }
      return false;
    }
  }

  private Stream<GroupStatus> status() {
    return admin.status().groups().stream()
        .filter(g -> g.topic().equals(config.topic) && g.group().equals(config.name));
  }

  /** The uncommitted WAL of the streams whose oldest write is older than that. */
  long backlogBytes(Duration age) {
    return status()
        .flatMap(group -> group.streams().stream())
        .filter(stream -> stream.lag().compareTo(age) > 0)
        .mapToLong(GroupStatus.Progress::lagBytes)
        .sum();
  }

  @Override
  public List<String> members() throws InterruptedException {
    for (int check = 1; ; check++) {
      List<String> members = status().flatMap(group -> group.members().stream()).toList();
      if (members.isEmpty() || check == MEMBER_CHECKS) {
        return members;
      }
      Thread.sleep(MEMBER_CHECK_MS);
    }
  }

  @Override
  public void evictReplays() {
    for (String member : status().flatMap(group -> group.members().stream()).toList()) {
      try {
        if (member.startsWith(MEMBER_NAME + "-")) {
          admin.evict(config.topic, config.name, member);
        }
      } catch (WalfeedException e) {
        // It has just left, or the agent is too old. Either way, the members are checked next.
        LOG.debug("Cannot evict {}", member, e);
      }
    }
  }

  @Override
  public GroupSnapshot join(Set<Integer> expectedNodes) throws InterruptedException {
    consumer.subscribe(config.topic);
    joined = true;
    for (int check = 1; ; check++) {
      List<NodeInfo> nodes = admin.nodes();
      health.update(DataNodes.of(nodes));
      TopicInfo topic = consumer.describe();
      GroupHistory history = admin.history(config.topic, config.name);
      if (!topic.missingNodes().containsAll(history.missingNodes())) {
        // The agent is too old to keep a history, or has just gone down. Asking again tells which.
        history = admin.history(config.topic, config.name);
        topic = consumer.describe();
      }
      GroupSnapshot snapshot = GroupSnapshot.of(nodes, topic, history);
      Set<Integer> vanished = new HashSet<>(expectedNodes);
      vanished.removeAll(snapshot.nodes());
      // A DataNode that has not heard from the ConfigNode lists only itself.
      if (!vanished.isEmpty() && nodes.stream().allMatch(n -> n.status().equals("Unknown"))) {
        throw new RetryableException(
            "cannot tell whether DataNodes " + vanished + " still exist", null);
      }
      if (snapshot.removedNodes().keySet().containsAll(vanished) || check == REMOVAL_CHECKS) {
        return snapshot;
      }
      Thread.sleep(REMOVAL_CHECK_MS);
    }
  }

  @Override
  public long seek(Position position) {
    try {
      consumer.seek(Positions.withoutEpoch(position));
    } catch (WalfeedException e) {
      boolean walJustDeleted = e.kind() == WalfeedException.Kind.OUT_OF_RANGE;
      throw walJustDeleted ? new RetryableException(e.getMessage(), e) : e;
    }
    Position now = consumer.positions().get(position.stream());
    if (now == null || now.epoch() < 0) {
      String stream = Positions.describe(position.stream());
      throw new RetryableException(stream + " went away while the replay started", null);
    }
    return now.epoch();
  }

  @Override
  public void acknowledge(Collection<Checkpoint> checkpoints) {
    // A position from a poll carries its epoch, which would make the commit depend on that.
    consumer.commit(
        checkpoints.stream().map(Checkpoint::position).map(Positions::withoutEpoch).toList());
  }

  @Override
  public Set<Integer> missingNodes() {
    try {
      return joined ? consumer.missingNodes() : Set.of();
    } catch (IllegalStateException closed) {
      return Set.of();
    }
  }

  @Override
  public boolean awaitsReplicas() {
    return !admin.history(config.topic, config.name).unfinishedNodes().isEmpty();
  }

  @Override
  public void close() {
    consumer.close();
    admin.close();
  }
}
