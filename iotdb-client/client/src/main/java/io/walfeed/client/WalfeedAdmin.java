package io.walfeed.client;

import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.common.HostPort;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import io.walfeed.protocol.StreamId;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Manages topics, and inspects, moves or deletes groups, whether their members are Walfeed's
 * consumers or IoTDB's. It is safe for several threads. Every method may throw {@link
 * WalfeedException}.
 */
public final class WalfeedAdmin implements AutoCloseable {
  /**
   * The groups that the user owns, or all of them for the administrator.
   *
   * @param missingNodes why each DataNode that is left out gave no answer
   */
  public record Status(List<GroupStatus> groups, Map<Integer, WalfeedException> missingNodes) {}

  /** One stream of a reset. */
  public record Move(RegionStream stream, String database, Position from, Position to) {}

  /**
   * How much a move skips or repeats.
   *
   * @param walBytes the uncompressed WAL in between that is retained, selected by the topic or not
   * @param time from the arrival of the first change in between to that of the first change after
   *     them, or else to now. Null if the DataNode has no record of that.
   */
  public record MoveSize(Move move, long walBytes, @Nullable Duration time) {}

  private final ClusterConnections cluster;

  WalfeedAdmin(ClusterConnections cluster) {
    this.cluster = cluster;
  }

  public static WalfeedAdmin connect(Source source) {
    return new WalfeedAdmin(ClusterConnections.discover(source, ClientRuntime.REAL));
  }

  /** Asks every registered DataNode how its agent is doing. */
  public List<NodeInfo> nodes() {
    return List.copyOf(cluster.onEach(cluster.refreshNodes(), this::node).answers().values());
  }

  private NodeInfo node(int id) {
    String address = HostPort.format(cluster.addressOf(id));
    try {
      Replies.Hello hello = cluster.hello(id);
      Replies.Resources used = hello.resources();
      NodeInfo.Agent agent =
          new NodeInfo.Agent(
              hello.agentVersion(),
              List.copyOf(hello.problems()),
              used.retainedBytes(),
              used.retentionCapBytes(),
              used.freeDiskBytes(),
              used.freeDiskFloorBytes(),
              used.memoryBytes(),
              used.memoryBudgetBytes());
      return new NodeInfo(id, address, cluster.statusOf(id), agent, null);
    } catch (WalfeedException e) {
      return new NodeInfo(id, address, cluster.statusOf(id), null, e);
    }
  }

  /** The release of IoTDB on each DataNode whose agent answers, by the DataNode's id. */
  public Map<Integer, IotdbRelease> releases() {
    FanOut.Results<IotdbRelease> results =
        cluster.onEach(cluster.nodes(), node -> new IotdbRelease(cluster.hello(node).iotdb()));
    if (results.answers().isEmpty()) {
      results.throwAnyFailure();
    }
    return Collections.unmodifiableMap(results.answers());
  }

  /** The names of the incremental topics that the user may read, in order. */
  public List<String> listTopics() {
    return List.copyOf(new TopicAdmin(cluster).list().keySet());
  }

  /**
   * Runs CREATE TOPIC in that model's dialect. The mode is {@code incremental} unless it is given.
   */
  public void createTopic(String topic, boolean tableModel, Map<String, String> attributes) {
    new TopicAdmin(cluster).create(topic, tableModel, attributes);
  }

  /**
   * Changes a topic's filters or retention for the writes that are acknowledged after it returns.
   * Groups keep their positions, and each stream gets a {@link Notice}. It needs every DataNode,
   * and the right to read all that the topic covers before and after.
   *
   * @param unset the attributes that go back to their defaults
   */
  public void alterTopic(String topic, Map<String, String> set, Collection<String> unset) {
    new TopicAdmin(cluster).alter(topic, set, unset);
  }

  /** Drops an incremental topic, and with it the progress of all its groups. */
  public void dropTopic(String topic) {
    TopicAdmin topics = new TopicAdmin(cluster);
    // The list also has topics that cannot be served. For any other, describing gives the cause.
    Boolean tableModel = topics.list().get(topic);
    topics.drop(topic, tableModel == null ? describe(topic).tableModel() : tableModel);
  }

  /**
   * How many series a tree topic selects at present, or how many tables a table topic does. It
   * lists them by query, so a tree topic also needs READ_SCHEMA.
   */
  public long countMatches(TopicInfo topic) {
    return new TopicAdmin(cluster).countMatches(new TopicSelection(topic, false));
  }

  /** The topic, and what is retained of each stream. */
  public TopicInfo describe(String topic) {
    return describe(topic, null);
  }

  /** The same, with the progress of a group if one is named. */
  public TopicInfo describe(String topic, @Nullable String group) {
    Requests.Describe request = new Requests.Describe(topic, group);
    FanOut.Results<Replies.Description> results =
        askAll(RequestType.DESCRIBE, request, Replies.Description.class);
    results.throwRefusal();
    List<Replies.Description> answers = List.copyOf(results.answers().values());
    // While a change is being applied, the DataNodes differ.
    Replies.Description first =
        Collections.max(answers, Comparator.comparing(TopicAdmin::revisionOf));
    return new TopicInfo(
        first.topic(),
        Instant.ofEpochMilli(first.createdMs()),
        first.tableModel(),
        Map.copyOf(first.attributes()),
        first.startTime(),
        first.endTime(),
        cluster.id(),
        switch (cluster.timePrecision()) {
          case "ns" -> TimeUnit.NANOSECONDS;
          case "us" -> TimeUnit.MICROSECONDS;
          default -> TimeUnit.MILLISECONDS;
        },
        answers.stream()
            .flatMap(answer -> answer.streams().stream())
            .map(WalfeedAdmin::range)
            .sorted(Comparator.comparing(TopicInfo.Range::stream))
            .toList(),
        Collections.unmodifiableSet(results.failures().keySet()));
  }

  private static TopicInfo.Range range(Replies.Stream stream) {
    LogPosition committed = stream.committed();
    return new TopicInfo.Range(
        RegionStream.of(stream.id()),
        stream.database(),
        position(stream.id(), stream.beginning()),
        position(stream.id(), stream.end()),
        committed == null
            ? null
            : new Position(RegionStream.of(stream.id()), committed, stream.epoch()),
        stream.retired());
  }

  /** What the group has committed over its life, streams that no longer exist included. */
  public GroupHistory history(String topic, String group) {
    List<GroupHistory.Stream> streams = new ArrayList<>();
    Map<Integer, Boolean> removed = new TreeMap<>();
    Set<Integer> unfinished = new TreeSet<>();
    Requests.Describe request = new Requests.Describe(topic, group);
    FanOut.Results<Optional<Replies.History>> results =
        cluster.onEach(cluster.refreshNodes(), node -> historyOn(node, request));
    results.throwRefusal();
    Set<Integer> missing = new TreeSet<>(results.failures().keySet());
    for (Map.Entry<Integer, Optional<Replies.History>> result : results.answers().entrySet()) {
      Replies.History answer = result.getValue().orElse(null);
      if (answer == null) {
        missing.add(result.getKey());
      } else {
        answer.streams().forEach(stream -> streams.add(past(stream)));
        answer
            .removedNodes()
            .forEach(left -> removed.merge(left.id(), left.drained(), Boolean::logicalOr));
        unfinished.addAll(Objects.requireNonNullElse(answer.unfinishedNodes(), List.of()));
      }
    }
    return new GroupHistory(
        List.copyOf(streams),
        Collections.unmodifiableMap(removed),
        Collections.unmodifiableSet(missing),
        Collections.unmodifiableSet(unfinished));
  }

  /** Empty if the node's agent is too old to know. */
  private Optional<Replies.History> historyOn(int node, Requests.Describe request) {
    return Feature.parse(cluster.hello(node).features()).contains(Feature.HISTORY)
        ? Optional.of(cluster.call(node, RequestType.HISTORY, request, Replies.History.class))
        : Optional.empty();
  }

  private static GroupHistory.Stream past(Replies.StreamHistory stream) {
    return new GroupHistory.Stream(
        RegionStream.of(stream.id()),
        stream.database(),
        position(stream.id(), stream.start()),
        position(stream.id(), stream.selectedEnd()),
        stream.gone());
  }

  /** How each group is doing, with or without members. */
  public Status status() {
    FanOut.Results<Replies.Status> results =
        askAll(RequestType.STATUS, new Requests.Empty(), Replies.Status.class);
    List<GroupStatus> groups =
        results.answers().values().stream()
            .flatMap(answer -> answer.groups().stream())
            .collect(Collectors.groupingBy(group -> List.of(group.topic(), group.group())))
            .values()
            .stream()
            .map(WalfeedAdmin::combine)
            .sorted(Comparator.comparing(GroupStatus::topic).thenComparing(GroupStatus::group))
            .toList();
    return new Status(groups, Collections.unmodifiableMap(results.failures()));
  }

  private static GroupStatus combine(List<Replies.Group> parts) {
    return new GroupStatus(
        parts.get(0).topic(),
        parts.get(0).group(),
        parts.stream().map(Replies.Group::owner).filter(Objects::nonNull).findFirst().orElse(null),
        parts.stream().flatMap(part -> part.members().stream()).distinct().sorted().toList(),
        parts.stream().map(Replies.Group::failure).filter(Objects::nonNull).findAny().orElse(null),
        parts.stream()
            .flatMap(part -> part.queues().stream())
            .map(WalfeedAdmin::progress)
            .sorted(Comparator.comparing(GroupStatus.Progress::stream))
            .toList());
  }

  private static GroupStatus.Progress progress(Replies.Queue queue) {
    GroupStatus.State state = GroupStatus.State.STALLED;
    String reason = queue.reason();
    if (queue.state() == null) {
      // An unknown state must not pass for a healthy one.
      reason =
          "the agent reports a state that this release does not know"
              + (reason == null ? "" : ": " + reason);
    } else {
      state = GroupStatus.State.valueOf(queue.state().name());
    }
    return new GroupStatus.Progress(
        RegionStream.of(queue.stream()),
        queue.database(),
        state,
        reason,
        position(queue.stream(), queue.committed()),
        position(queue.stream(), queue.end()),
        queue.lagBytes(),
        Duration.ofMillis(queue.lagMs()),
        queue.inFlight(),
        queue.redeliveries(),
        queue.retainedBytes(),
        Objects.requireNonNullElse(queue.origin(), queue.stream().node()));
  }

  /**
   * The members of the groups that {@link #status} shows, with where each runs. It leaves out the
   * DataNodes that are down or whose agent is too old, and fails only if that is all of them.
   */
  public List<GroupMember> members() {
    return new MemberAdmin(cluster).list();
  }

  /**
   * Puts a member of Walfeed's client out of its group, as when its program hangs. Its streams go
   * to the other members, from what was committed. Its polls throw an exception that {@linkplain
   * WalfeedException#isFenced is fenced} from then on.
   *
   * @param member its id
   * @return the DataNodes that are down, and so were not told
   */
  public Set<Integer> evict(String topic, String group, String member) {
    // Tells an unknown topic or group from an unknown member.
    if (status().groups().stream()
        .noneMatch(one -> one.topic().equals(topic) && one.group().equals(group))) {
      describe(topic, group);
    }
    return new MemberAdmin(cluster).evict(topic, group, member);
  }

  /** The DataNodes that are down and not yet removed, as the others see them. */
  public List<NodeOutage> outages() {
    return new OutageAdmin(cluster).list();
  }

  /**
   * Gives up a DataNode that is down for good; only the administrator may. Within seconds consumers
   * stop waiting for it, and its replicas take over if they have not yet. A group that has a stream
   * with no {@linkplain NodeOutage.Cover cover} is told of a gap. If the DataNode returns after
   * all, it is read again.
   */
  public void retire(int node) {
    new OutageAdmin(cluster).retire(node);
  }

  /** Says where {@link #reset} would move each stream, and moves none. */
  public List<Move> previewReset(String topic, String group, SeekTarget target) {
    return moves(preview(topic, group, target, nodesOf(target)));
  }

  /** As {@link #previewReset}, with how much each stream would skip or repeat. */
  public List<MoveSize> measureReset(String topic, String group, SeekTarget target) {
    return preview(topic, group, target, nodesOf(target)).stream()
        .map(this::sizeOf)
        .sorted(Comparator.comparing(size -> size.move().stream()))
        .toList();
  }

  private MoveSize sizeOf(Replies.Move move) {
    Replies.Distance distance = move.distance();
    if (distance == null) {
      throw WalfeedException.agentTooOld(
          HostPort.format(cluster.addressOf(move.stream().node())), "measure a reset");
    }
    Long ms = distance.ms();
    return new MoveSize(
        moves(List.of(move)).get(0), distance.bytes(), ms == null ? null : Duration.ofMillis(ms));
  }

  private List<Replies.Move> preview(
      String topic, String group, SeekTarget target, Collection<Integer> nodes) {
    FanOut.Results<List<Replies.Move>> results =
        cluster.onEach(nodes, node -> seek(node, target.request(topic, group, node, true)));
    results.throwAnyFailure();
    return results.answers().values().stream().flatMap(List::stream).toList();
  }

  /**
   * Moves a group, durably. Its members follow, and their earlier commits are ignored. Nothing
   * moves if a DataNode concerned is down, or if a stream does not retain the target.
   */
  public List<Move> reset(String topic, String group, SeekTarget target) {
    List<Replies.Move> moves = new ArrayList<>();
    move(topic, group, target, moves::add);
    return moves(moves);
  }

  /** Reports each move as it is made, since a later node can still fail. */
  void move(String topic, String group, SeekTarget target, Consumer<Replies.Move> moved) {
    Collection<Integer> nodes = nodesOf(target);
    if (nodes.size() > 1) {
      preview(topic, group, target, nodes);
    }
    List<Integer> done = new ArrayList<>();
    for (int node : nodes) {
      try {
        seek(node, target.request(topic, group, node, false)).forEach(moved);
        done.add(node);
      } catch (WalfeedException e) {
        if (done.isEmpty()) {
          throw e;
        }
        throw new WalfeedException(
            e.kind(), "the group moved only on DataNodes " + done + ": " + e.getMessage(), e);
      }
    }
  }

  List<Replies.Move> seek(int node, Requests.Seek request) {
    return cluster.call(node, RequestType.SEEK, request, Replies.Seek.class).moves();
  }

  private Collection<Integer> nodesOf(SeekTarget target) {
    return target.isEverywhere() ? cluster.refreshNodes() : target.nodes();
  }

  private static List<Move> moves(List<Replies.Move> moves) {
    return moves.stream()
        .map(
            move ->
                new Move(
                    RegionStream.of(move.stream()),
                    move.database(),
                    position(move.stream(), move.from()),
                    position(move.stream(), move.to())))
        .sorted(Comparator.comparing(Move::stream))
        .toList();
  }

  /** Forgets a group's progress in a topic, and frees what it retains. It must have no members. */
  public void deleteGroup(String topic, String group) {
    // A DataNode refuses only for members of its own, so ask them all first.
    Status status = status();
    for (GroupStatus found : status.groups()) {
      if (found.topic().equals(topic)
          && found.group().equals(group)
          && !found.members().isEmpty()) {
        throw new WalfeedException(
            Kind.REFUSED,
            "group %s still has members (%s); stop them first"
                .formatted(group, String.join(", ", found.members())));
      }
    }
    Set<Integer> missing = status.missingNodes().keySet();
    cluster.requireNoneFrozen(missing, "delete group " + group);
    cluster.call(
        cluster.nodes().stream().min(Comparator.comparing(missing::contains)).orElseThrow(),
        RequestType.DELETE_GROUP,
        new Requests.DeleteGroup(topic, group),
        Requests.Empty.class);
  }

  /** Returns at least one answer, or throws the most specific failure. */
  private <T> FanOut.Results<T> askAll(RequestType type, Object request, Class<T> reply) {
    FanOut.Results<T> results =
        cluster.onEach(cluster.refreshNodes(), node -> cluster.call(node, type, request, reply));
    if (results.answers().isEmpty()) {
      results.throwAnyFailure();
    }
    return results;
  }

  private static Position position(StreamId stream, LogPosition place) {
    return new Position(RegionStream.of(stream), place, Position.NO_EPOCH);
  }

  @Override
  public void close() {
    cluster.close();
  }
}
