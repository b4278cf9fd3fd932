package io.walfeed.replay;

import io.walfeed.client.Change;
import io.walfeed.client.GroupHistory;
import io.walfeed.client.NodeInfo;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.SeekTarget;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The replay's side of the source: its group, and the thread that reads it. */
final class Feed implements SourceGroup, AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final long FETCH_AHEAD_BYTES = 16 << 20;
  private static final int MEMBER_CHECKS = 12;
  private static final long MEMBER_CHECK_MS = 250;
  private static final int DEPARTURE_CHECKS = 10;
  private static final long DEPARTURE_CHECK_MS = 500;
  private static final long ADMIT_WAIT_MS = 100;

  private final ReplayOptions options;
  private final WalfeedAdmin admin;
  private final WalfeedConsumer consumer;
  private final IotdbSessions sessions;
  private final ClusterHealth health;
  private volatile boolean joined;

  Feed(ReplayOptions options, IotdbSessions sessions, ClusterHealth health) {
    this.options = options;
    this.sessions = sessions;
    this.health = health;
    admin = WalfeedAdmin.connect(options.source);
    consumer =
        WalfeedConsumer.builder(options.source)
            .group(options.name)
            .name("replay")
            .fetchAheadBytes(FETCH_AHEAD_BYTES)
            .build();
  }

  static StreamId id(RegionStream stream) {
    return new StreamId(stream.node(), stream.region(), stream.incarnation());
  }

  static Identity identity(TopicInfo topic, String schema, boolean narrow) {
    Precision precision =
        switch (topic.timePrecision()) {
          case NANOSECONDS -> Precision.NS;
          case MICROSECONDS -> Precision.US;
          default -> Precision.MS;
        };
    return new Identity(
        topic.clusterId(), topic.name(), topic.created().toEpochMilli(), precision, schema, narrow);
  }

  @Override
  public TopicInfo describe() {
    return admin.describe(options.topic);
  }

  Selection selection() {
    TopicInfo topic = describe();
    return new Selection(topic, topic.tableModel() && AttributeNotice.areInFeed(admin));
  }

  @Override
  public DataNodes nodes() {
    return health.heard(DataNodes.of(admin.nodes()));
  }

  @Override
  public void requireFullView(TopicInfo topic) {
    try (IotdbReader reader = new IotdbReader(sessions, nodes(), new Selection(topic))) {
      reader.requireFullView();
    }
  }

  @Override
  public boolean exists() {
    try {
      admin.describe(options.topic, options.name);
      return true;
    } catch (WalfeedException e) {
      if (e.kind() != WalfeedException.Kind.UNKNOWN_GROUP) {
        throw e;
      }
      return false;
    }
  }

  @Override
  public List<String> members() throws InterruptedException {
    for (int check = 1; ; check++) {
      List<String> members =
          admin.status().groups().stream()
              .filter(g -> g.topic().equals(options.topic) && g.group().equals(options.name))
              .flatMap(group -> group.members().stream())
              .toList();
      if (members.isEmpty() || check == MEMBER_CHECKS) {
        return members;
      }
      Thread.sleep(MEMBER_CHECK_MS);
    }
  }

  @Override
  public Survey join(Set<Integer> expectedNodes) throws InterruptedException {
    consumer.subscribe(options.topic);
    joined = true;
    for (int check = 1; ; check++) {
      List<NodeInfo> nodes = admin.nodes();
      health.heard(DataNodes.of(nodes));
      TopicInfo topic = consumer.describe();
      GroupHistory history = admin.history(options.topic, options.name);
      if (!topic.missingNodes().containsAll(history.missingNodes())) {
        // Either the agent keeps no history, or it has just gone down, which this shows.
        history = admin.history(options.topic, options.name);
        topic = consumer.describe();
      }
      Survey survey = survey(nodes, topic, history);
      Set<Integer> unexplained = new HashSet<>(expectedNodes);
      unexplained.removeAll(survey.nodes());
      // A DataNode that has not heard from the ConfigNode lists only itself.
      if (!unexplained.isEmpty() && nodes.stream().allMatch(n -> n.status().equals("Unknown"))) {
        throw new StartOver("cannot tell whether DataNodes " + unexplained + " still exist", null);
      }
      unexplained.removeAll(survey.removedNodes().keySet());
      if (unexplained.isEmpty() || check == DEPARTURE_CHECKS) {
        return survey;
      }
      Thread.sleep(DEPARTURE_CHECK_MS);
    }
  }

  private static Survey survey(List<NodeInfo> nodes, TopicInfo topic, GroupHistory history) {
    Map<StreamId, Survey.Past> pasts = new HashMap<>();
    List<Survey.Gone> gone = new ArrayList<>();
    for (GroupHistory.Stream stream : history.streams()) {
      Survey.Past past = new Survey.Past(stream.start().place(), stream.selectedEnd().place());
      pasts.put(id(stream.stream()), past);
      if (stream.gone()) {
        gone.add(new Survey.Gone(id(stream.stream()), stream.database(), past));
      }
    }
    Set<Integer> registered = new HashSet<>(topic.missingNodes());
    nodes.forEach(node -> registered.add(node.id()));
    List<Survey.Standing> standings = new ArrayList<>();
    for (TopicInfo.Range range : topic.streams()) {
      StreamId stream = id(range.stream());
      Position committed = range.committed();
      registered.add(stream.node());
      if (committed != null && gone.stream().noneMatch(left -> left.stream().equals(stream))) {
        standings.add(
            new Survey.Standing(
                stream,
                range.database(),
                range.beginning().place(),
                range.end().place(),
                committed.place(),
                committed.epoch(),
                pasts.get(stream)));
      }
    }
    return new Survey(
        standings, gone, registered, Set.copyOf(topic.missingNodes()), history.removedNodes());
  }

  @Override
  public boolean acceptsSeek(StreamId stream, LogPosition position) {
    SeekTarget target = SeekTarget.positions(List.of(position(stream, new Mark(position, 0, 0))));
    try {
      admin.previewReset(options.topic, options.name, target);
      return true;
    } catch (WalfeedException e) {
      if (e.kind() != WalfeedException.Kind.OUT_OF_RANGE) {
        throw e;
      }
      return false;
    }
  }

  @Override
  public Mark seek(StreamId stream, Mark mark) {
    Position target = position(stream, mark);
    try {
      consumer.seek(target);
    } catch (WalfeedException e) {
      if (e.kind() == WalfeedException.Kind.OUT_OF_RANGE) {
        throw new StartOver(e.getMessage(), e);
      }
      throw e;
    }
    Position now = consumer.positions().get(target.stream());
    if (now == null || now.epoch() < 0) {
      throw new StartOver(Origin.describe(stream) + " went away while the replay started", null);
    }
    return new Mark(mark.position(), now.epoch(), mark.arrivalMs());
  }

  private static Position position(StreamId stream, Mark mark) {
    return Position.of(
        new RegionStream(stream.node(), stream.region(), stream.incarnation()), mark.position());
  }

  @Override
  public void acknowledge(Map<StreamId, Mark> marks) {
    List<Position> positions = new ArrayList<>();
    marks.forEach((stream, mark) -> positions.add(position(stream, mark)));
    consumer.commit(positions);
  }

  @Override
  public Set<Integer> missingNodes() {
    try {
      return joined ? consumer.missingNodes() : Set.of();
    } catch (IllegalStateException closed) {
      return Set.of();
    }
  }

  /** Feeds the pipeline until either ends, or until a DataNode that was missing no longer is. */
  void startReading(Pipeline pipeline, Map<StreamId, Mark> start, Set<Integer> uncheckedNodes) {
    Thread reader =
        new Thread(
            () -> {
              try {
                feed(pipeline, start, uncheckedNodes);
              } catch (InterruptedException | RuntimeException | Error e) {
                pipeline.fail(e);
              }
            },
            "replay-reader");
    reader.setDaemon(true);
    reader.start();
  }

  private void feed(Pipeline pipeline, Map<StreamId, Mark> start, Set<Integer> uncheckedNodes)
      throws InterruptedException {
    Changes changes = new Changes();
    Set<Integer> missing = uncheckedNodes;
    List<Work> work = List.of();
    int next = 0;
    while (next >= 0) {
      // Skips come again with each poll. Waiting on one would hide newer changes from the lag.
      if (next == work.size() || work.get(next) instanceof Work.Skip) {
        work = read(changes, start, missing);
        next = 0;
      }
      Set<Integer> missingNow = consumer.missingNodes();
      NodeReturned.check(missing, missingNow);
      missing = missingNow;
      next = pipeline.admit(work, next, ADMIT_WAIT_MS);
    }
  }

  private List<Work> read(Changes changes, Map<StreamId, Mark> start, Set<Integer> missing) {
    List<Change> polled = consumer.poll(POLL);
    Collection<Position> positions = consumer.positions().values();
    // Before the epochs are compared: those of a DataNode that was missing are not known.
    NodeReturned.check(missing, consumer.missingNodes());
    List<Work> work = new ArrayList<>();
    for (Change change : polled) {
      checkEpoch(change.position(), start);
      work.add(changes.toWork(change));
    }
    for (Position position : positions) {
      checkEpoch(position, start);
      work.add(new Work.Skip(id(position.stream()), position.place()));
    }
    return work;
  }

  private void checkEpoch(Position position, Map<StreamId, Mark> start) {
    Mark mark = start.get(id(position.stream()));
    if (position.epoch() != (mark == null ? 0 : mark.epoch())) {
      throw new StartOver("group " + options.name + " was moved in " + position.stream(), null);
    }
  }

  @Override
  public void close() {
    consumer.close();
    admin.close();
  }
}
